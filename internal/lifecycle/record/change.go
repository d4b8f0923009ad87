package record

import (
	"fmt"
	"slices"
	"time"
)

// ChangePhase is planwarden's own state of a change ticket. ChangeStage is its state in the ticket system.
type ChangePhase string

// The phases of a change ticket. ChangeTransitions lists the moves between them.
const (
	// ChangeAwaitsPlans means that a /change waits for plans that are still being made.
	ChangeAwaitsPlans ChangePhase = "awaits-plans"
	// ChangeCurrent is the one phase in which an approval counts.
	ChangeCurrent ChangePhase = "current"
	// ChangeApplied means that all its plans were applied.
	ChangeApplied ChangePhase = "applied"
	// ChangeOutdated means that the request's plans are no longer the ones that it describes.
	ChangeOutdated ChangePhase = "outdated"
	// ChangeReplaced means that someone asked for another ticket for the same plans, or declared an emergency.
	ChangeReplaced ChangePhase = "replaced"
	// ChangeAbandoned means that the request was closed, or that its repository no longer has change tickets.
	ChangeAbandoned ChangePhase = "abandoned"
	// ChangeWithdrawn means that a person closed or deleted the ticket before its plans were applied.
	ChangeWithdrawn ChangePhase = "withdrawn"
	// ChangeUnfinished means that the last apply did not succeed, and that no further apply can use the ticket.
	ChangeUnfinished ChangePhase = "unfinished"
)

// ChangeTransitions are the allowed transitions of a change ticket.
var ChangeTransitions = Transitions[ChangePhase]{
	ChangeAwaitsPlans: {ChangeCurrent, ChangeAbandoned},
	ChangeCurrent: {
		ChangeApplied, ChangeOutdated, ChangeReplaced, ChangeAbandoned, ChangeWithdrawn, ChangeUnfinished,
	},
	// The real outcome of a run can become known late.
	ChangeUnfinished: {ChangeApplied},
}

// ChangeTicket is the change ticket for some plans of one request. The record exists before the ticket is opened.
type ChangeTicket struct {
	Ref Ref `json:"ref"`
	// Command is the /change or the /apply that asked for the ticket. Its ID is also the ID of the change.
	Command TicketCommand `json:"command"`
	ByApply bool          `json:"by_apply,omitempty"`
	// Emergency is the reason of the emergency that the ticket records. Such a ticket never allows an apply.
	Emergency string `json:"emergency,omitempty"`
	// NoBackup is true when the /apply asked to skip the backups, which the ticket then says.
	NoBackup bool        `json:"no_backup,omitempty"`
	Phase    ChangePhase `json:"phase"`
	// Head is the request's head commit at the time that the plans were chosen.
	Head  string        `json:"head,omitempty"`
	Plans []CoveredPlan `json:"plans,omitempty"`

	// Receipt and Opened are zero until the ticket exists. State is its state when it was last read.
	Receipt TicketReceipt `json:"receipt,omitzero"`
	Opened  time.Time     `json:"opened,omitzero"`
	State   ChangeState   `json:"state,omitzero"`
	// Followed is true from when the ticket is wanted until we stop reading its state.
	Followed bool `json:"followed,omitempty"`

	// Told names every log entry that was sent or is pending, so that no entry is added twice.
	Told UpdateNames `json:"told,omitempty"`
	// Log, Advance and Untied are the pending updates to the ticket: log entries (oldest first), a change of its
	// status, and the IDs of incidents to link to it. Trouble is the error that delays them.
	Log     []ChangeEntry  `json:"log,omitempty"`
	Advance ChangeProgress `json:"advance,omitempty"`
	Untied  []int64        `json:"untied,omitempty"`
	Trouble string         `json:"trouble,omitempty"`
	// Progress is how far the applies have come. Warning says which part of that a person must enter in the ticket.
	Progress ChangeProgress `json:"progress,omitempty"`
	Warning  string         `json:"warning,omitempty"`
}

// CoveredPlan is one root's plan in a change ticket. It covers any plan with the same digest and no additional
// program, until such a plan was applied.
type CoveredPlan struct {
	Root   string `json:"root"`
	Plan   string `json:"plan"`
	Digest string `json:"digest"`
	// Programs are those of the plan. No digest covers them.
	Programs []string `json:"programs,omitempty"`
	Applied  bool     `json:"applied,omitempty"`
}

// Cover returns what a change ticket keeps of a plan.
func Cover(p *Plan) CoveredPlan {
	return CoveredPlan{Root: p.Root, Plan: p.ID, Digest: p.Digest, Programs: p.Programs}
}

// ChangeStage is where the ticket system has a change.
type ChangeStage string

// The stages. A ticket that has not been read yet has none.
const (
	StagePending  ChangeStage = "pending"
	StageApproved ChangeStage = "approved"
	StageRejected ChangeStage = "rejected"
	// StageClosed is also used for a ticket that was deleted, or is in a system that is no longer configured.
	StageClosed ChangeStage = "closed"
)

// ChangeState is the state of a change ticket, as it was read from the ticket system at one time.
type ChangeState struct {
	Stage ChangeStage `json:"stage,omitempty"`
	// Status is the ticket system's own name for the status.
	Status string `json:"status,omitempty"`
	// Start and End are its planned dates. They are zero unless it is approved.
	Start    LocalTime `json:"start,omitzero"`
	End      LocalTime `json:"end,omitzero"`
	Approver string    `json:"approver,omitempty"`
	// Reason, unless empty, says in plain sentences why the ticket shows an approval or dates that do not count.
	Reason string `json:"reason,omitempty"`
}

// Equal reports whether two states are the same.
func (s ChangeState) Equal(other ChangeState) bool {
	sameDates := s.Start.Time.Equal(other.Start.Time) && s.End.Time.Equal(other.End.Time)
	sameWords := s.Status == other.Status && s.Approver == other.Approver && s.Reason == other.Reason
	return s.Stage == other.Stage && sameDates && sameWords
}

// Lapsed reports whether the change is approved, and its planned end has passed.
func (s ChangeState) Lapsed(now time.Time) bool {
	return s.Stage == StageApproved && !now.Before(s.End.Time)
}

// ChangeProgress is how far the applies of a change have come. It is empty before the first.
type ChangeProgress string

// The kinds of progress.
const (
	// ProgressImplemented follows an apply that failed, or that left some plans for later.
	ProgressImplemented ChangeProgress = "implemented"
	ProgressFinished    ChangeProgress = "finished"
)

// ChangeEntry is an entry for a change ticket's log. It has a run, a command or a phase.
type ChangeEntry struct {
	Marker string `json:"marker"`
	// Run is the ID of a run, and Outcome the phase that it had reached.
	Run     int64          `json:"run,omitempty"`
	Outcome Phase          `json:"outcome,omitempty"`
	Command *TicketCommand `json:"command,omitempty"`
	// Ended is the phase in which the change's approval stopped counting.
	Ended ChangePhase `json:"ended,omitempty"`
}

// ChangeKey is a change's key in the store and in its queue.
func ChangeKey(ref Ref, id int64) string { return fmt.Sprintf("%s:%d", ref.Key(), id) }

// Change returns one of a request's changes. Its ID is 0 if there is none.
func (tx *Tx) Change(ref Ref, id int64) *ChangeTicket {
	return mutable[ChangeTicket](tx, ChangePrefix+ChangeKey(ref, id))
}

// CurrentChange returns the change whose approval would count for a request's plans, or nil.
func (tx *Tx) CurrentChange(r *Request) *ChangeTicket {
	if r.Change == 0 {
		return nil
	}
	if c := tx.Change(r.Ref, r.Change); c.Phase == ChangeCurrent {
		return c
	}
	return nil
}

// ID returns the ID of the comment that asked for the change.
func (c *ChangeTicket) ID() int64 { return c.Command.ID }

// Become moves the change to a phase.
func (c *ChangeTicket) Become(phase ChangePhase) {
	ChangeTransitions.move("the change "+ChangeKey(c.Ref, c.ID()), &c.Phase, phase)
}

// Unapplied returns the change's plan of a root, or nil if it has none or that was applied.
func (c *ChangeTicket) Unapplied(root string) *CoveredPlan {
	i := slices.IndexFunc(c.Plans, func(p CoveredPlan) bool { return p.Root == root && !p.Applied })
	if i < 0 {
		return nil
	}
	return &c.Plans[i]
}

// Covers reports whether the change describes a plan, and the plan of that root has not been applied yet.
func (c *ChangeTicket) Covers(p *Plan) bool {
	covered := c.Unapplied(p.Root)
	if covered == nil || covered.Digest != p.Digest {
		return false
	}
	further := func(program string) bool { return !slices.Contains(covered.Programs, program) }
	return !slices.ContainsFunc(p.Programs, further)
}

// ChangeRef is what a refusal, a wait or a run knows of a change ticket.
type ChangeRef struct {
	ID int64 `json:"id"`
	// Receipt is zero if the ticket did not exist yet.
	Receipt TicketReceipt `json:"receipt,omitzero"`
	State   ChangeState   `json:"state,omitzero"`
}
