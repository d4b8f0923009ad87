package notify

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

// A Telegram group takes 20 messages a minute.
var telegram = service{
	request:  telegramRequest,
	pause:    3 * time.Second,
	accepted: telegramAccepted,
	explain:  explainTelegram,
}

type telegramBody struct {
	Chat      string          `json:"chat_id"`
	Topic     int             `json:"message_thread_id,omitempty"`
	Text      string          `json:"text"`
	ParseMode string          `json:"parse_mode"`
	Preview   telegramPreview `json:"link_preview_options"`
}

type telegramPreview struct {
	Disabled bool `json:"is_disabled"`
}

type telegramAnswer struct {
	OK         bool
	Parameters struct {
		RetryAfter float64 `json:"retry_after"`
		MovedTo    int64   `json:"migrate_to_chat_id"`
	}
}

func telegramRequest(chat config.Chat, m Message) (*http.Request, error) {
	room, topic, _ := strings.Cut(chat.Room, "/")
	body := telegramBody{Chat: room, Text: joinLines(m.html()), ParseMode: "HTML"}
	body.Preview.Disabled = true
	body.Topic, _ = strconv.Atoi(topic) // zero without a topic
	return newRequest(http.MethodPost, chat.URL+"/bot"+chat.Token+"/sendMessage", body)
}

func telegramAccepted(answer []byte) bool { return decoded[telegramAnswer](answer).OK }

func explainTelegram(status int, answer []byte) explanation {
	parameters := decoded[telegramAnswer](answer).Parameters
	switch {
	case parameters.MovedTo != 0:
		return explanation{remedy: fmt.Sprintf("the group has a new ID: set the chat's room to %d", parameters.MovedTo)}
	case status == http.StatusUnauthorized, status == http.StatusNotFound:
		return explanation{remedy: "set the chat's token to the one that @BotFather shows for the bot"}
	}
	return explanation{wait: seconds(parameters.RetryAfter), remedy: "check the chat's room, " +
		"and that the bot is in it and may post; a person must write to the bot first"}
}
