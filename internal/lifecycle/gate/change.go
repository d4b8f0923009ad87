package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// ChangeReading is the ticket system's answer about a change ticket.
type ChangeReading struct {
	// ID is the ID of the change, or 0 if no change was read.
	ID    int64
	State record.ChangeState
	// Trouble, unless empty, is why there is no answer.
	Trouble string
}

// NeedingChange returns the roots whose plans need an approved change ticket: those that the configuration names,
// and those that the current ticket covers. current may be nil.
func NeedingChange(repo config.Repo, current *record.ChangeTicket, roots []Root) []Root {
	settings := repo.Changes()
	if settings == nil {
		return nil
	}
	return sets.Filter(roots, func(r Root) bool {
		if r.Planned == nil || r.Failed() || r.Done() {
			return false
		}
		inCurrent := current != nil && current.Unapplied(r.Path) != nil
		return settings.For == config.ChangesForAll || r.Disruptive() || inCurrent
	})
}

// PromisesBackups reports whether a plan loses guests that planwarden backs up first.
func PromisesBackups(repo config.Repo, p *record.Plan) bool {
	cluster := repo.ForRoot(p.Ownership.Or(p.Root)).Proxmox
	return cluster != nil && cluster.BackupStorage != "" && len(p.Guests.Losses) > 0
}

// usesChange reports whether the run needs an approved change ticket for some roots. An emergency apply does
// not: it opens its own ticket.
func (f Facts) usesChange(roots []Root) bool {
	return f.Run.Emergency == "" && len(NeedingChange(f.Repo, f.Change, roots)) > 0
}

// changeRef returns the current change as it was just read, or nil if there is none.
func (f Facts) changeRef() *record.ChangeRef {
	if f.Change == nil {
		return nil
	}
	ref := &record.ChangeRef{ID: f.Change.ID(), Receipt: f.Change.Receipt}
	if f.ChangeRead.ID == ref.ID {
		ref.State = f.ChangeRead.State
	}
	return ref
}

// change refuses plans that have no approval in the ticket system that is valid now.
func (f Facts) change(roots []Root) []record.Refusal {
	if !f.usesChange(roots) {
		if len(roots) > 0 && f.Run.Scheduled() && f.Run.Schedule.UnderChange {
			// The plans no longer need a ticket. But the run waited for an approval, and the end
			// of the ticket is not one.
			return record.Refuse(record.RefuseChangeEnded)
		}
		return nil
	}
	needing := NeedingChange(f.Repo, f.Change, roots)
	refusal := record.Refusal{Change: f.changeRef()}
	uncovered := func(r Root) bool { return !f.Change.Covers(r.Planned) }
	backedUp := func(r Root) bool { return PromisesBackups(f.Repo, r.Planned) }
	if f.Change == nil || slices.ContainsFunc(needing, uncovered) {
		return []record.Refusal{{Kind: record.RefuseNoChange, Roots: Paths(needing)}}
	}
	switch state := refusal.Change.State; {
	case f.Run.NoBackup && !f.Change.NoBackup && slices.ContainsFunc(needing, backedUp):
		refusal.Kind = record.RefuseChangeBackups
	case f.ChangeRead.ID == f.Change.ID() && f.ChangeRead.Trouble != "":
		refusal.Kind = record.RefuseChangeUnread
		refusal.Cause = f.ChangeRead.Trouble
	case state.Stage == record.StageRejected:
		refusal.Kind = record.RefuseChangeRejected
	case state.Stage != record.StageApproved:
		refusal.Kind = record.RefuseChangeUnapproved
	case state.Lapsed(f.Now):
		refusal.Kind = record.RefuseChangeLapsed
	case f.Now.Before(state.Start.Time):
		refusal.Kind = record.RefuseChangeEarly
	default:
		return nil
	}
	return []record.Refusal{refusal}
}
