package notify

import (
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

var teams = service{request: teamsRequest, pause: time.Second, accepted: notHTML, explain: explainTeams}

type teamsBody struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string    `json:"contentType"`
	Content     teamsCard `json:"content"`
}

type teamsCard struct {
	Type    string        `json:"type"`
	Version string        `json:"version"`
	Body    []teamsBlock  `json:"body"`
	Actions []teamsAction `json:"actions,omitempty"`
}

type teamsBlock struct {
	Type    string     `json:"type"`
	Inlines []teamsRun `json:"inlines"`
}

type teamsRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Color  string `json:"color,omitempty"`
}

type teamsAction struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

// teamsLines keeps a card within 28 KB, since each line costs a block.
const teamsLines = 50

// A card expands {{DATE(…)}}, and <at> starts a mention.
var teamsPlain = strings.NewReplacer("{", "{"+zeroWidthSpace, "<", "<"+zeroWidthSpace)

// teamsRequest puts untrusted text in TextRuns, the one element that renders no Markdown.
func teamsRequest(chat config.Chat, m Message) (*http.Request, error) {
	plain := func(s string) string { return teamsPlain.Replace(breakLinks(s)) }
	runs := []teamsRun{{Text: plain(m.title()), Weight: "Bolder"}}
	if m.urgent() {
		runs[0].Color = "Attention"
	}
	for _, line := range strings.SplitN(m.text(linesLimit, plain), "\n", teamsLines) {
		runs = append(runs, teamsRun{Text: line})
	}
	card := teamsCard{Type: "AdaptiveCard", Version: "1.2"}
	for _, run := range runs {
		run.Type = "TextRun"
		if run.Text != "" {
			card.Body = append(card.Body, teamsBlock{Type: "RichTextBlock", Inlines: []teamsRun{run}})
		}
	}
	for _, l := range m.links() {
		card.Actions = append(card.Actions, teamsAction{Type: "Action.OpenUrl", Title: plain(l.label), URL: l.url})
	}
	attachment := teamsAttachment{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}
	body := teamsBody{Type: "message", Attachments: []teamsAttachment{attachment}}
	return newRequest(http.MethodPost, chat.URL, body)
}

func explainTeams(status int, _ []byte) explanation {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return explanation{remedy: "copy the workflow's whole address into the chat's url, with its sig, " +
			"and let anyone trigger the workflow"}
	}
	return explanation{remedy: "check that the chat's url is a workflow URL, " +
		"and that the workflow is on and still has its owner"}
}
