package notify

import (
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

var mattermost = service{request: mattermostRequest, pause: time.Second, accepted: notHTML, explain: explainHook}

type mattermostBody struct {
	Text string `json:"text"`
}

// Mattermost rewrites <!channel> and <url|label> before it looks for code.
var mattermostCode = strings.NewReplacer("<", "<"+zeroWidthSpace, "@", "@"+zeroWidthSpace)

func mattermostRequest(chat config.Chat, m Message) (*http.Request, error) {
	lines := m.text(linesLimit, mattermostCode.Replace)
	if lines != "" {
		lines = markdown.Fence("text", lines)
	}
	links := m.linkLine(func(l link) string { return markdown.Link(breakMentions(l.label), l.url) })
	text := joinLines("#### "+markdown.Text(m.title()), lines, links)
	return newRequest(http.MethodPost, chat.URL, mattermostBody{Text: text})
}
