package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/plan"
)

// Refusal is one unmet condition of a command. Its kind says which other fields are set.
type Refusal struct {
	Kind RefusalKind `json:"kind,omitempty"`

	Root  string   `json:"root,omitempty"`
	Roots []string `json:"roots,omitempty"`
	// User is a login.
	User string `json:"user,omitempty"`
	// Subject is the word, address, commit or branch that the refusal is about.
	Subject string `json:"subject,omitempty"`
	// Names are users, rules, files or guests.
	Names []string `json:"names,omitempty"`
	// Cause is an error's text, without secrets.
	Cause string `json:"cause,omitempty"`
	// Command is the name of the command that was mistyped.
	Command string `json:"command,omitempty"`
	// Fingerprint is the fingerprint that would confirm the plan.
	Fingerprint string `json:"fingerprint,omitempty"`
	Limit       int    `json:"limit,omitempty"`
	// OtherRoots is true when the request has other roots, which could be applied alone.
	OtherRoots bool              `json:"other_roots,omitempty"`
	Other      Ref               `json:"other,omitzero"`
	Errors     []plan.Diagnostic `json:"errors,omitempty"`

	Obstacle  *Obstacle          `json:"obstacle,omitempty"`
	Hold      *Hold              `json:"hold,omitempty"`
	Approvals *ApprovalShortfall `json:"approvals,omitempty"`
	Timing    *Timing            `json:"timing,omitempty"`
	Backup    *BackupFault       `json:"backup,omitempty"`
	Change    *ChangeRef         `json:"change,omitempty"`
	// Findings are the findings that a /waive could name.
	Findings []FindingName `json:"findings,omitempty"`

	// Reason and Remedy are the Markdown of a refusal from format 1, which has no kind.
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// Refuse returns one refusal of a kind that needs no other field.
func Refuse(kind RefusalKind) []Refusal { return []Refusal{{Kind: kind}} }

// ApprovalShortfall says why a plan has too few approvals.
type ApprovalShortfall struct {
	Required int               `json:"required"`
	Given    int               `json:"given"`
	Ignored  []IgnoredApproval `json:"ignored,omitempty"`
	// Merged is true when the request is merged, so that the forge may accept no more approvals.
	Merged bool `json:"merged,omitempty"`
}

// IgnoredApproval is an approval that does not count.
type IgnoredApproval struct {
	User string       `json:"user"`
	Flaw ApprovalFlaw `json:"flaw"`
	// Roots are the roots whose plans were shown only after the approval.
	Roots []string `json:"roots,omitempty"`
}

// ApprovalFlaw is why an approval does not count.
type ApprovalFlaw string

// The flaws of an approval.
const (
	ByAuthor         ApprovalFlaw = "by-author"
	ByPusher         ApprovalFlaw = "by-pusher"
	ByReverter       ApprovalFlaw = "by-reverter"
	ByBot            ApprovalFlaw = "by-bot"
	ByReader         ApprovalFlaw = "by-reader"
	OfEarlierCommit  ApprovalFlaw = "of-earlier-commit"
	BeforePlan       ApprovalFlaw = "before-plan"
	BeforeCommitPlan ApprovalFlaw = "before-commit-plan"
)

// Outdated reports whether the same person could approve again.
func (f ApprovalFlaw) Outdated() bool {
	return f == OfEarlierCommit || f == BeforePlan || f == BeforeCommitPlan
}

// Timing says why an apply cannot start now.
type Timing struct {
	Freeze *ActiveFreeze `json:"freeze,omitempty"`
	// Windows are the maintenance windows, as written in the configuration. If they apply only to disruptive
	// plans, Disrupted lists the addresses that make this plan disruptive.
	Windows   []string `json:"windows,omitempty"`
	Disrupted []string `json:"disrupted,omitempty"`
	// Overtaken is true when the apply was still allowed at the time of the command.
	Overtaken bool `json:"overtaken,omitempty"`
	// Next is set on the last of a command's refusals about time.
	Next *NextStart `json:"next,omitempty"`
}

// ActiveFreeze is a freeze in force.
type ActiveFreeze struct {
	Reason string `json:"reason,omitempty"`
	// StoreLost is true for the freeze that follows a loss of records.
	StoreLost bool `json:"store_lost,omitempty"`
	// Until is zero for a freeze without an end.
	Until LocalTime `json:"until,omitzero"`
}

// NextStart says when an apply can start, and which alternatives need no waiting.
type NextStart struct {
	// At is zero when a freeze without an end comes first.
	At LocalTime `json:"at,omitzero"`
	// Window is true when a window opens at that time, and SkipsFreeze when an earlier one is frozen.
	Window      bool `json:"window,omitempty"`
	SkipsFreeze bool `json:"skips_freeze,omitempty"`

	// EmergencyRefused is true for an emergency apply that a freeze stopped.
	EmergencyRefused bool `json:"emergency_refused,omitempty"`
	// HarmlessRoot is true when one of the roots could be applied alone now.
	HarmlessRoot     bool `json:"harmless_root,omitempty"`
	EmergencyAllowed bool `json:"emergency_allowed,omitempty"`
}

// LocalTime is a time with the name of its zone. JSON alone would keep only the zone's offset.
type LocalTime struct {
	Time time.Time `json:"time"`
	Zone string    `json:"zone"`
}

// Local returns a time with the name of its zone. The zero time gives the zero value.
func Local(t time.Time) LocalTime {
	if t.IsZero() {
		return LocalTime{}
	}
	return LocalTime{Time: t, Zone: t.Location().String()}
}
