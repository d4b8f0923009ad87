// Package notify sends messages to chat services and signed JSON webhooks.
// Each kind has a file, and a line in services.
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
	// Repo, Number and URL are the merge request's. Where there is none, Number
	// is 0 and URL is that of an issue in Repo, if any.
	Repo      string    `json:"repo,omitempty"`
	Number    int64     `json:"number,omitempty"`
	URL       string    `json:"url,omitempty"`
	TicketURL string    `json:"ticket_url,omitempty"`
	Time      time.Time `json:"time,omitzero"`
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

// service is all that sets one kind of chat apart.
type service struct {
	// request writes a message so that it fits, and so that its text stays text.
	request func(config.Chat, Message) (*http.Request, error)
	// pause is the least time between two messages to one chat.
	pause time.Duration
	// accepted, unless nil, tells the service's own success from that of some other server.
	accepted func(answer []byte) bool
	// explain reads an answer that is no success.
	explain func(status int, answer []byte) explanation
}

// explanation is what a service's refusal means.
type explanation struct {
	// remedy matters for a refusal that a retry cannot overcome.
	remedy string
	// wait is what the service asks for by other means than Retry-After.
	wait time.Duration
	// disable is true when the address must not be called again.
	disable bool
}
