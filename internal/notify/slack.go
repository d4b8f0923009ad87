package notify

import (
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

var slack = service{request: slackRequest, pause: time.Second, accepted: notHTML, explain: explainHook}

type slackBody struct {
	// Text is what notifications show.
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
	// Parse "none" keeps Slack from finding mentions in Text.
	Parse string `json:"parse"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

// Slack reads <!channel> nowhere in plain text, but whatever relays the message might.
var slackPlain = strings.NewReplacer("<!", "<"+zeroWidthSpace+"!", "<@", "<"+zeroWidthSpace+"@")

// slackRequest puts untrusted text in plain_text objects, since Slack's markup has no escape.
func slackRequest(chat config.Chat, m Message) (*http.Request, error) {
	body := slackBody{Text: htmlEscaper.Replace(breakLinks(m.title())), Parse: "none"}
	plain := func(s string) string { return slackPlain.Replace(breakLinks(s)) }
	links := m.linkLine(func(l link) string { return "<" + htmlEscaper.Replace(l.url+"|"+l.label) + ">" })
	for _, text := range []slackText{
		{Type: "plain_text", Text: plain(m.title())},
		{Type: "plain_text", Text: m.text(linesLimit, plain)},
		{Type: "mrkdwn", Text: links, Verbatim: true},
	} {
		if text.Text != "" {
			body.Blocks = append(body.Blocks, slackBlock{Type: "section", Text: text})
		}
	}
	return newRequest(http.MethodPost, chat.URL, body)
}
