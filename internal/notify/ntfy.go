package notify

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

var ntfy = service{request: ntfyRequest, pause: time.Second, accepted: ntfyAccepted, explain: explainNtfy}

const (
	ntfyHighPriority = 4
	ntfyDailyLimit   = 42908
	// ntfy does not say how long to wait. By default it allows one more message after each ntfyRefill.
	ntfyRefill    = 5 * time.Second
	ntfyDailyWait = 15 * time.Minute
)

type ntfyBody struct {
	Topic    string       `json:"topic"`
	Title    string       `json:"title,omitempty"`
	Message  string       `json:"message"`
	Priority int          `json:"priority,omitempty"`
	Click    string       `json:"click,omitempty"`
	Actions  []ntfyAction `json:"actions,omitempty"`
}

type ntfyAction struct {
	Action string `json:"action"`
	Label  string `json:"label"`
	URL    string `json:"url"`
}

type ntfyAnswer struct {
	ID   string
	Code int
}

// ntfyRequest posts to the server's base URL, because a topic's URL would publish the JSON as the message text.
func ntfyRequest(chat config.Chat, m Message) (*http.Request, error) {
	address, err := url.Parse(chat.URL)
	if err != nil {
		return nil, errAddress
	}
	// ntfy passes these on as headers, and decodes =?UTF-8?…?= in them.
	plain := func(s string) string { return strings.ReplaceAll(breakLinks(s), "=?", "="+zeroWidthSpace+"?") }
	body := ntfyBody{Title: plain(m.title()), Message: m.text(linesLimit, breakLinks)}
	address.Path, body.Topic = path.Split(address.Path)
	if body.Message == "" {
		// An empty message would read "triggered".
		body.Message = body.Title
		body.Title = ""
	}
	if m.urgent() {
		body.Priority = ntfyHighPriority
	}
	for _, l := range m.links() {
		body.Actions = append(body.Actions, ntfyAction{Action: "view", Label: plain(l.label), URL: l.url})
		body.Click = body.Actions[0].URL
	}
	request, err := newRequest(http.MethodPost, address.String(), body)
	if err == nil && chat.Token != "" {
		request.Header.Set("Authorization", "Bearer "+chat.Token)
	}
	return request, err
}

func ntfyAccepted(answer []byte) bool { return decoded[ntfyAnswer](answer).ID != "" }

func explainNtfy(status int, answer []byte) explanation {
	switch {
	case decoded[ntfyAnswer](answer).Code == ntfyDailyLimit:
		return explanation{wait: ntfyDailyWait}
	case status == http.StatusTooManyRequests:
		return explanation{wait: ntfyRefill}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return explanation{remedy: "set the chat's token to the token of a user who may write to the topic"}
	}
	return explanation{remedy: "check that the chat's url is a topic URL, such as https://ntfy.example.com/infra"}
}
