package chat

import (
	"encoding/json"
	"fmt"
	"net/http"
)

const (
	telegramToken = "123456:AAexample-t0ken_ofthebot"
	telegramRoom  = "-1001234567890"
	// MovedRoom is the ID that the Telegram group had before it became a supergroup.
	MovedRoom = "-1234567"
)

func serveTelegram(w http.ResponseWriter, r *http.Request, m *Message) bool {
	var body struct {
		Chat  string `json:"chat_id"`
		Topic int    `json:"message_thread_id"`
		Mode  string `json:"parse_mode"`
		Text  string
	}
	err := json.Unmarshal(m.Body, &body)
	page, wellFormed := readHTML(body.Text, "b", "a", "pre", "code")
	const refusal = `{"ok":false,"error_code":400,"description":"Bad Request: %s"%s}`
	switch {
	case r.PathValue("bot") != "bot"+telegramToken:
		answer(w, http.StatusUnauthorized, `{"ok":false,"error_code":401,"description":"Unauthorized"}`)
	case body.Chat == MovedRoom:
		answer(w, http.StatusBadRequest, refusal, "group chat was upgraded to a supergroup chat",
			`,"parameters":{"migrate_to_chat_id":`+telegramRoom+`}`)
	case err != nil || body.Chat != telegramRoom:
		answer(w, http.StatusBadRequest, refusal, "chat not found", "")
	case body.Mode != "HTML" || !wellFormed:
		answer(w, http.StatusBadRequest, refusal, "can't parse entities", "")
	case page.text == "" || characters(page.text) > 4096:
		answer(w, http.StatusBadRequest, refusal, "message is empty or too long", "")
	default:
		answer(w, http.StatusOK, `{"ok":true,"result":{"message_id":1}}`)
		page.show(m)
		m.Room = fmt.Sprintf("%s/%d", body.Chat, body.Topic)
		m.Pings = mention.MatchString(page.prose)
		return true
	}
	return false
}
