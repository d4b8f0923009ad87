// Package notify sends messages to chat services and signed JSON webhooks.
// Each kind of chat has its own file, and an entry in the services map.
package notify

import (
	"net/http"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

// Event is what a message is about. A chat's `on` lists these.
type Event string

// The events.
const (
	DestructivePlan Event = "destructive-plan"
	Applied         Event = "applied"
	Failed          Event = "failed"
	Drift           Event = "drift"
	Ticket          Event = "ticket"
	Emergency       Event = "emergency"
	Token           Event = "token"
	Agent           Event = "agent"
)

// Message is one notification. All its text is plain and untrusted.
type Message struct {
	// ID is the same on every try, so that a webhook can drop a repeat.
	ID    string   `json:"id"`
	Event Event    `json:"event"`
	Title string   `json:"title"`
	Lines []string `json:"lines,omitempty"`
	// Repo, Number and URL identify the merge request. In a message without a merge request, Number is 0 and URL may
	// link to an issue in Repo.
	Repo      string    `json:"repo,omitempty"`
	Number    int64     `json:"number,omitempty"`
	URL       string    `json:"url,omitempty"`
	TicketURL string    `json:"ticket_url,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	// Sigil goes before Number in a link: "!" on GitLab. The default is "#".
	Sigil string `json:"-"`
	// Routine marks a message that can wait, although its Event is an urgent one. Webhooks do not get this field.
	Routine bool `json:"routine,omitempty"`
}

// urgent reports whether someone should look at once.
func (m Message) urgent() bool {
	return !m.Routine && (m.Event == Failed || m.Event == Ticket || m.Event == Emergency)
}

var services = map[string]service{
	config.Slack:      slack,
	config.Mattermost: mattermost,
	config.Teams:      teams,
	config.Discord:    discord,
	config.Telegram:   telegram,
	config.Matrix:     matrix,
	config.Ntfy:       ntfy,
	config.Webhook:    webhook,
}

// service holds everything that is specific to one kind of chat.
type service struct {
	// request builds the HTTP request. It shortens the message to the service's limits, and escapes its text.
	request func(config.Chat, Message) (*http.Request, error)
	// pause is the least time between two messages to one chat.
	pause time.Duration
	// accepted, if set, reports whether a successful answer is from this service, and not from some other web
	// server.
	accepted func(answer []byte) bool
	// explain interprets an answer with an error status.
	explain func(status int, answer []byte) explanation
}

// explanation is what a service's refusal means.
type explanation struct {
	// remedy says what to do. It is shown only for an error that a retry cannot fix.
	remedy string
	// wait is the delay that the service asks for, other than in a Retry-After header.
	wait time.Duration
	// disable is true when the address must not be called again.
	disable bool
}
