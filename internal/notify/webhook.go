package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// webhookVersion changes when a field of the webhook's body is removed, or changes its meaning.
const webhookVersion = 1

var webhook = service{request: webhookRequest, pause: time.Second, explain: explainWebhook}

type webhookBody struct {
	Version int `json:"version"`
	Message
}

func webhookRequest(chat config.Chat, m Message) (*http.Request, error) {
	m.Routine = false
	body, err := json.Marshal(webhookBody{Version: webhookVersion, Message: m})
	if err != nil {
		return nil, fmt.Errorf("encode the message: %w", err)
	}
	request, err := rawRequest(http.MethodPost, chat.URL, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Planwarden-Event", string(m.Event))
	request.Header.Set("X-Planwarden-Delivery", markdown.Line(m.ID))
	if chat.Secret != "" {
		mac := hmac.New(sha256.New, []byte(chat.Secret))
		mac.Write(body)
		request.Header.Set("X-Planwarden-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	return request, nil
}

func explainWebhook(int, []byte) explanation {
	return explanation{remedy: "check the chat's url, and that the receiver has the same secret"}
}
