package record

import "github.com/planwarden/planwarden/internal/forge"

// ReplyKind is the subject of a comment of ours, other than the summary.
type ReplyKind string

// The kinds of reply, each with the fields of Reply that it sets.
const (
	ReplyHelp              ReplyKind = "help"
	ReplyRefused           ReplyKind = "refused"              // Command, Refusals
	ReplyRun               ReplyKind = "run"                  // Run
	ReplyCancelled         ReplyKind = "cancelled"            // Stopped
	ReplyReleased          ReplyKind = "released"             // Roots
	ReplyReleasedByAPI     ReplyKind = "released-by-api"      // Roots
	ReplyRollingBack       ReplyKind = "rolling-back"         // Roots, Target
	ReplyNothingToRollBack ReplyKind = "nothing-to-roll-back" // Roots, Target
	ReplyForgetting        ReplyKind = "forgetting"           // Roots, Addresses
	ReplyImporting         ReplyKind = "importing"            // Roots, Addresses
	ReplyDismissed         ReplyKind = "dismissed"            // Dismissal
	ReplyNotMerged         ReplyKind = "not-merged"           // Cause
	ReplyDropped           ReplyKind = "dropped"              // User
	ReplyCallout           ReplyKind = "callout"              // Callout
	ReplyRevertOpened      ReplyKind = "revert-opened"        // Revert
	ReplyRevertExists      ReplyKind = "revert-exists"        // Revert
	ReplyRevertDelayed     ReplyKind = "revert-delayed"       // Cause
	ReplyTicket            ReplyKind = "ticket"               // Ticket
	ReplyLogPending        ReplyKind = "log-pending"          // Ticket
	ReplyLogged            ReplyKind = "logged"               // Ticket
	ReplyChange            ReplyKind = "change"               // Change
	ReplyChangeExists      ReplyKind = "change-exists"        // Change
	ReplyWaived            ReplyKind = "waived"               // Roots, Waiver
	// ReplyText is a comment from format 1, with its Markdown in Text.
	ReplyText ReplyKind = "text"
)

// Reply holds the facts of a comment. A reply about a run or a ticket describes its state at the time of delivery.
type Reply struct {
	Kind     ReplyKind `json:"kind"`
	Command  string    `json:"command,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	// Run, Ticket and Change are IDs within the request.
	Run       int64    `json:"run,omitempty"`
	Ticket    int64    `json:"ticket,omitempty"`
	Change    int64    `json:"change,omitempty"`
	Roots     []string `json:"roots,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	// Target is the request's target branch.
	Target    string         `json:"target,omitempty"`
	User      string         `json:"user,omitempty"`
	Cause     string         `json:"cause,omitempty"`
	Stopped   *Stopped       `json:"stopped,omitempty"`
	Dismissal *Dismissal     `json:"dismissal,omitempty"`
	Waiver    *Waiver        `json:"waiver,omitempty"`
	Callout   *Callout       `json:"callout,omitempty"`
	Revert    *forge.Request `json:"revert,omitempty"`
	Text      string         `json:"text,omitempty"`
}

// Stopped lists what a /cancel has stopped, or asked to stop.
type Stopped struct {
	// Waiting, Running and Unknown count runs. Restoring counts the restores that have begun.
	Restoring int `json:"restoring,omitempty"`
	Waiting   int `json:"waiting,omitempty"`
	Running   int `json:"running,omitempty"`
	Unknown   int `json:"unknown,omitempty"`
	// Plans are the roots whose plans were being made.
	Plans []string `json:"plans,omitempty"`
}

// CalloutKind is the way in which a request ended while its code and the infrastructure differ.
type CalloutKind string

// The kinds of callout.
const (
	ClosedAfterApply CalloutKind = "closed-after-apply"
	MergedUnplanned  CalloutKind = "merged-unplanned"
	MergedUnapplied  CalloutKind = "merged-unapplied"
)

// Callout is a warning that the target branch and the infrastructure differ in some roots.
type Callout struct {
	Kind   CalloutKind `json:"kind"`
	Roots  []string    `json:"roots,omitempty"`
	Target string      `json:"target"`
	// Restored has the labels of the guests that a closed request destroyed, and that have been restored.
	Restored []string `json:"restored,omitempty"`
}
