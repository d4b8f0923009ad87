package notify

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

var matrix = service{request: matrixRequest, pause: time.Second, accepted: matrixAccepted, explain: explainMatrix}

type matrixBody struct {
	Type   string `json:"msgtype"`
	Plain  string `json:"body"`
	Format string `json:"format"`
	HTML   string `json:"formatted_body"`
	// Mentions is empty, and its presence turns off the push rules that search the text for names.
	Mentions struct{} `json:"m.mentions"`
}

type matrixAnswer struct {
	EventID      string  `json:"event_id"`
	RetryAfterMS float64 `json:"retry_after_ms"`
}

// matrixRequest sends m.text, since a default push rule silences m.notice.
func matrixRequest(chat config.Chat, m Message) (*http.Request, error) {
	title, lines, links := m.html()
	body := matrixBody{Type: "m.text", Format: "org.matrix.custom.html"}
	body.HTML = "<p>" + title + "</p>" + lines + wrap("<p>", links, "</p>")
	body.Plain = joinLines(
		breakAll(m.title()),
		m.text(linesLimit, func(s string) string { return breakMentions(breakLinks(s)) }),
		m.linkLine(func(l link) string { return breakAll(l.label) + ": " + l.url }),
	)
	// A repeated transaction ID posts nothing. Older servers scope the ID to the token alone, so it includes the room.
	transaction := sha256.Sum256([]byte(cmp.Or(m.ID, rand.Text()) + "\n" + chat.Room))
	address := fmt.Sprintf("%s/_matrix/client/v3/rooms/%s/send/m.room.message/%x",
		chat.URL, url.PathEscape(chat.Room), transaction[:16])
	request, err := newRequest(http.MethodPut, address, body)
	if err == nil {
		request.Header.Set("Authorization", "Bearer "+chat.Token)
	}
	return request, err
}

func matrixAccepted(answer []byte) bool { return decoded[matrixAnswer](answer).EventID != "" }

func explainMatrix(status int, answer []byte) explanation {
	switch status {
	case http.StatusUnauthorized:
		return explanation{remedy: "set the chat's token to a current access token; logging out revokes a token"}
	case http.StatusForbidden:
		return explanation{remedy: "check the chat's room, and that the token's account has joined it and may post"}
	}
	wait := seconds(decoded[matrixAnswer](answer).RetryAfterMS / 1000)
	return explanation{wait: wait, remedy: "check the chat's room, " +
		"and that its url is the address of the homeserver, not of a web client"}
}
