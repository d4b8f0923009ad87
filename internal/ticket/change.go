package ticket

import (
	"context"
	"time"
)

// Changes is the system that keeps change tickets. Every call is idempotent, but calls for one change must not overlap.
// Errors say whether to retry, as package retry describes. System.Log writes to a change's log.
type Changes interface {
	// OpenChange returns the change that planwarden opened with this marker, at whatever stage it is.
	// It creates the change if there is none.
	OpenChange(ctx context.Context, change Change) (Receipt, error)
	// ReadChange reports whether a change is approved, and for which dates. Call it just before each apply starts. It
	// checks the time zone only while the dates allow an apply, and returns ErrWrongZone if the zone is wrong.
	ReadChange(ctx context.Context, change Receipt) (ChangeState, error)
	// AdvanceChange moves an approved change to a later status. It never validates or approves a change. A warning says
	// what a person must do instead.
	AdvanceChange(ctx context.Context, change Receipt, to Progress) (warning string, err error)
	// TieIncident makes a change the parent of an incident, or warns why it can't.
	TieIncident(ctx context.Context, incident, change Receipt) (warning string, err error)
}

// Change is a request for approval. All its text is plain and untrusted.
type Change struct {
	// Marker, Title, Sections and Link are those of a Ticket.
	Marker   string    `json:"marker"`
	Title    string    `json:"title"`
	Sections []Section `json:"sections,omitempty"`
	Link     string    `json:"link,omitempty"`
	// Impact and Fallback go into iTop's fields for them, and also start the description,
	// since iTop hides those fields until the change is planned. The field keeps 255 bytes of Impact.
	Impact    string `json:"impact,omitempty"`
	Fallback  string `json:"fallback,omitempty"`
	Outage    bool   `json:"outage,omitempty"`
	Emergency bool   `json:"emergency,omitempty"`
	// Start and End, unless zero, are proposed to the person who plans the change.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Guests are the names of the machines to link. Those that the CMDB lacks are left out.
	Guests []string `json:"guests,omitempty"`
}

// Stage is how far a change has come.
type Stage string

// The stages.
const (
	// Pending is the stage of every change that is at none of the stages below.
	Pending Stage = "pending"
	// Approved is a change that a person approved, and that is not closed. It may be implemented already.
	Approved Stage = "approved"
	// Rejected may become Pending again, when someone reopens the change.
	Rejected Stage = "rejected"
	Closed   Stage = "closed"
	// Gone is a change that was deleted, or that the account may no longer see.
	Gone Stage = "gone"
)

// ChangeState is what a change allows.
type ChangeState struct {
	Stage Stage `json:"stage"`
	// Status is iTop's own word, such as "plannedscheduled".
	Status string `json:"status,omitempty"`
	// Start and End are zero unless Stage is Approved. Then Start is before End, and an apply may start
	// from Start until just before End.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Approver is the login of the user who approved the change, if Stage is Approved.
	Approver string `json:"approver,omitempty"`
	// Reason is set when planwarden accepts less than iTop shows: an approval that does not count, or dates that are
	// wider than Start and End. It says in plain text what happened, and what to do.
	Reason string `json:"reason,omitempty"`
}

// Progress is a step that an apply takes a change to.
type Progress string

// The steps. iTop's simple model has no status for Implemented, so a change stays approved there.
const (
	Implemented Progress = "implemented"
	// Finished closes the change.
	Finished Progress = "finished"
)
