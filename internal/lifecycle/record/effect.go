package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/notify"
)

// Effect is something that we want another service to have. Its key is derived
// from what it is about, so wanting it twice changes nothing.
type Effect struct {
	Want Want `json:"want"`
	// Revision counts the changes of Want, and Done is the last that needs no more tries.
	Revision int64   `json:"revision"`
	Done     int64   `json:"done"`
	Receipt  Receipt `json:"receipt"`
	// Sent is true once the service may have it, though we have no receipt.
	Sent bool `json:"sent,omitempty"`
	// Earlier is the summary's latest look at the request's approvals.
	Earlier *Approvals `json:"earlier,omitempty"`
	// NotBefore is set when the service asked us to wait.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Trouble is the last try's error.
	Trouble string `json:"trouble,omitempty"`
}

// Approvals are those that a request had at a time on our clock.
type Approvals struct {
	IDs []string  `json:"ids,omitempty"`
	At  time.Time `json:"at"`
}

// Want is the latest that is wanted of an effect. Exactly one of its kinds is set.
type Want struct {
	Comment  *Comment  `json:"comment,omitempty"`
	Reaction int64     `json:"reaction,omitempty"`
	Statuses *Statuses `json:"statuses,omitempty"`
	Ticket   *Ticket   `json:"ticket,omitempty"`
	Chat     *Chat     `json:"chat,omitempty"`
	Label    *Label    `json:"label,omitempty"`
	Revert   *Revert   `json:"revert,omitempty"`
	// Merge is the head to merge.
	Merge string `json:"merge,omitempty"`

	// After names the request's effects that a final status, or a merge, follows.
	After []string `json:"after,omitempty"`
}

// Label is a label that the request should have, or not.
type Label struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
}

// Comment is one of our comments. Its marker ends its body.
type Comment struct {
	Marker string `json:"marker"`
	Body   string `json:"body"`
	// Offer is set for the summary.
	Offer *Offer `json:"offer,omitempty"`
}

// Statuses are our statuses on one commit.
type Statuses struct {
	Commit string         `json:"commit"`
	List   []forge.Status `json:"list"`
	// Pipeline is the GitLab pipeline that the request shows, and that they must be on.
	Pipeline int64 `json:"pipeline,omitempty"`
}

// Chat is a message to one destination, which is named by a hash since its URL is a secret.
type Chat struct {
	To      string         `json:"to"`
	Message notify.Message `json:"message"`
}

// Receipt is what the service is known to have.
type Receipt struct {
	CommentID int64  `json:"comment_id,omitempty"`
	URL       string `json:"url,omitempty"`
	// BodyHash is of the comment as the forge stored it.
	BodyHash string `json:"body_hash,omitempty"`
	// Statuses are the last that were set, by name.
	Statuses map[string]forge.Status `json:"statuses,omitempty"`
}

// Effect returns the effect with a key, which starts with its request's.
func (tx *Tx) Effect(key string) *Effect { return mutable[Effect](tx, effectPrefix+key) }

// Pending reports whether the effect still has to be delivered.
func (e *Effect) Pending() bool { return e.Done != e.Revision }
