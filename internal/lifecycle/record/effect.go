package record

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// Effect is an entry of the outbox: something that we want another service to have. Its key
// is derived from what it is about, so wanting it twice changes nothing.
type Effect struct {
	Want Want `json:"wanted"`
	// Revision counts the times that Want was set. Done is the last revision that needs no more attempts.
	Revision int64   `json:"revision"`
	Done     int64   `json:"done"`
	Receipt  Receipt `json:"receipt"`

	// Sent is true once the service may have the comment, though we have no receipt.
	Sent bool `json:"sent,omitempty"`
	// Writing is the hash of the text that is being sent to the forge, until there is a receipt. Writes counts
	// the texts that were sent.
	Writing string `json:"writing,omitempty"`
	Writes  int64  `json:"writes,omitempty"`
	// Unconfirmed is the showing to record if that text arrives. It is set only if the text shows other
	// plans than the last text did.
	Unconfirmed *Showing `json:"unconfirmed,omitempty"`
	// Earlier holds the request's approvals as they were last read before the summary is written.
	Earlier *Approvals `json:"earlier,omitempty"`

	// NotBefore is set when the service asked us to wait.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Trouble is the error of the last attempt.
	Trouble string `json:"trouble,omitempty"`
}

// Approvals are the approvals that a request had at a time on our clock.
type Approvals struct {
	IDs []string  `json:"ids,omitempty"`
	At  time.Time `json:"at"`
}

// Want is the desired state of an effect. Exactly one of its fields is set, apart from After.
type Want struct {
	Summary  *Summary    `json:"summary,omitempty"`
	Statuses *Statuses   `json:"statuses,omitempty"`
	Reply    *Reply      `json:"reply,omitempty"`
	Ticket   *TicketWork `json:"ticket,omitempty"`
	Chat     *Chat       `json:"chat,omitempty"`
	Label    *Label      `json:"label,omitempty"`
	Revert   *Revert     `json:"revert,omitempty"`
	// Lines asks for the comments on changed lines. It is the digest of the view that they describe.
	Lines string `json:"lines,omitempty"`
	// Reaction is the ID of the comment to react to.
	Reaction int64 `json:"reaction,omitempty"`
	// Merge is the head commit to merge.
	Merge string `json:"merge,omitempty"`
	// DriftIssue asks that the repository's drift issue be updated from its DriftReport.
	DriftIssue bool `json:"drift_issue,omitempty"`

	// Change is the ID of a change whose ticket must be opened, and must get the pending updates in its record.
	Change int64 `json:"change,omitempty"`
	// CMDB asks that the repository's pending updates of guests be sent to the CMDB.
	CMDB bool `json:"cmdb,omitempty"`
	// After names the request's effects that must be delivered before a final status or a merge.
	After []string `json:"after,omitempty"`
}

// Summary asks that the request's summary comment show the request's view.
type Summary struct {
	// View is the digest of that view, and Offer the plans that it shows.
	View  string `json:"view"`
	Offer Offer  `json:"offer"`
}

// Statuses asks that a commit have our statuses. Once the commit is no longer
// the head of a live request, those that are pending are abandoned.
type Statuses struct {
	Commit string `json:"commit"`
	// View is the digest of the view that the statuses describe.
	View string `json:"view,omitempty"`
	// Pipeline is the GitLab pipeline that the request shows. The statuses must be set on it.
	Pipeline int64 `json:"pipeline,omitempty"`
}

// TicketWork asks that a ticket be opened, and get the pending updates in its record.
type TicketWork struct {
	ID int64 `json:"case"`
	// Text is the text of a ticket that format 1 had not opened yet.
	Text json.RawMessage `json:"ticket,omitempty"`
}

// Label is a label that the request should have, or not.
type Label struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
}

// Receipt is what the service is known to have.
type Receipt struct {
	CommentID int64  `json:"comment_id,omitempty"`
	URL       string `json:"url,omitempty"`
	// TextHash is the hash of the comment as we sent it, and BodyHash its hash as the forge stored it.
	TextHash string `json:"text_hash,omitempty"`
	BodyHash string `json:"body_hash,omitempty"`
	// Statuses are the statuses that were last set, by name.
	Statuses map[string]forge.Status `json:"statuses,omitempty"`
}

// UnknownText is in Effect.Writing when the forge may have any text, so that the comment must be written again.
const UnknownText = "unknown"

// BodyHash returns the hash of a comment's text, which is the same after a forge has stored it.
func BodyHash(body string) string { return hashing.Sum(forge.Normalized(body)) }

// Effect returns the effect with a key, which starts with its request's.
func (tx *Tx) Effect(key string) *Effect { return mutable[Effect](tx, EffectPrefix+key) }

// Pending reports whether the effect still has to be delivered.
func (e *Effect) Pending() bool { return e.Done != e.Revision }

// The names of effects. An effect's key is its request's key, a colon and its name.
// A comment's name is also in its marker.
const (
	SummaryEffect    = "summary"
	LinesEffect      = "line"
	LabelEffect      = "label"
	RevertEffect     = "revert"
	DriftIssueEffect = "drift-issue"
	CMDBEffect       = "cmdb"
)

// ReplyEffect names the one answer to a command.
func ReplyEffect(comment int64) string { return fmt.Sprint("reply:", comment) }

// StatusesEffect names our statuses on a commit.
func StatusesEffect(commit string) string { return "statuses:" + commit }

// TicketEffect names the work on a ticket.
func TicketEffect(id int64) string { return fmt.Sprint("ticket:", id) }

// ChangeEffect names the work on a change's ticket.
func ChangeEffect(id int64) string { return fmt.Sprint("change:", id) }

// ForTicketSystem reports whether the effect goes to the ticket system.
func (w Want) ForTicketSystem() bool { return w.Ticket != nil || w.Change != 0 || w.CMDB }

// Same reports whether two wants would be stored alike.
func (w Want) Same(other Want) bool { return sameWhenStored(w, other) }
