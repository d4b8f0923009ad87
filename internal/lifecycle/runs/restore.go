package runs

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// SaveSnapshot commits the encrypted copy of a root's state that a run keeps before it destroys something there.
func SaveSnapshot(ctx context.Context, s *lifecycle.Scope, id int64, root string, sealed []byte) error {
	return changePending(ctx, s, id, func(tx *lifecycle.Tx, run *record.Run) {
		tx.Records.SetSnapshot(run.Key(), root, sealed)
	})
}

// AcquireRestore queues a restore for the locks of its states. It returns a setback until it has them all.
func AcquireRestore(ctx context.Context, s *lifecycle.Scope, id int64) (*Setback, error) {
	return whilePending(ctx, s, id, func(tx *lifecycle.Tx, run *record.Run) *Setback {
		var names []string
		for _, guest := range run.Restore.Guests {
			names = append(names, guest.Lost.Locks...)
		}
		if back := queueFor(tx, run, names); back != nil {
			return back
		}
		if run.Phase == record.Queued {
			if refusals := restoreRefusals(tx, run); len(refusals) > 0 {
				return &Setback{Refusals: refusals}
			}
			for _, guest := range run.Restore.Guests {
				guest.Superseded = tx.Records.Superseded(guest.Lost)
			}
		}
		run.Become(record.Preparing)
		run.Wait = nil
		outbox.ReplyToRun(tx, run)
		return nil
	})
}

// restoreRefusals lists why a restore that has its locks cannot continue. The hold of an unmerged request is not a
// reason: a restore puts back one resource, and leaves the rest of the state as it is.
func restoreRefusals(tx *lifecycle.Tx, run *record.Run) (refusals []record.Refusal) {
	for _, guest := range run.Restore.Guests {
		lost := guest.Lost
		var hold *record.Hold
		for _, name := range lost.Locks {
			hold = record.MoreSerious(hold, tx.Records.Lock(name).Hold())
		}
		lostAgain := func(m record.Missing) bool { return m.Address == lost.Address && !m.Same(lost) }
		switch {
		case lost.Cause == "" && slices.ContainsFunc(tx.Records.MissingUnder(lost.Locks), lostAgain):
			// The apply that this restore waited for took a newer backup.
			return record.Refuse(record.RefuseEarlierFailure)
		case hold != nil && hold.Kind == record.HoldUnsaved && hold.By == tx.Ref:
			return []record.Refusal{{Kind: record.RefuseUnsaved, Root: lost.Root}}
		case hold != nil && hold.Kind != record.HoldUnmerged:
			return []record.Refusal{{Kind: record.RefuseHeld, Root: lost.Root, Hold: hold}}
		case lost.Cause != "" && !slices.ContainsFunc(tx.Records.MissingUnder(lost.Locks), lost.Same):
			refusals = append(refusals, record.Refusal{Kind: record.RefuseNoLongerMissing, Subject: lost.Address})
		}
	}
	return refusals
}

// ClearRestore commits what was found in the place of each guest, and puts the restore through its gate. It
// returns a setback if a guest in the way may not be displaced.
func ClearRestore(
	ctx context.Context, s *lifecycle.Scope, examined *record.Run, approvals []record.Approval,
) (*Setback, error) {
	return whilePending(ctx, s, examined.ID, func(tx *lifecycle.Tx, run *record.Run) *Setback {
		restore := run.Restore
		for i, guest := range examined.Restore.Guests {
			restore.Guests[i].Site = guest.Site
			if guest.Stage == record.RestoreFailed {
				restore.Guests[i].RestoreProgress = guest.RestoreProgress
			}
		}
		// Only the guest that the first check found is ever displaced, so one confirmation is enough.
		if restore.Cleared {
			return nil
		}
		restore.Fingerprint = gate.RestoreFingerprint(restore)
		restore.Approvals = nil
		for _, approval := range approvals {
			restore.Approvals = append(restore.Approvals, approval.ID)
		}
		approvers, refusals := gate.Restore(gate.RestoreFacts{
			Run: run, Required: gate.ApprovalsToOverwrite(tx.Repo, restore), Approvals: approvals,
			Earlier: refusedBefore(tx, run),
		})
		if len(refusals) > 0 {
			return &Setback{Refusals: refusals}
		}
		restore.Cleared = restore.Fingerprint != ""
		run.Approvers = append(run.Approvers, approvers...)
		for _, approver := range approvers {
			auditApproval(tx, run, approver.Login, "of the restore "+restore.Fingerprint)
		}
		return nil
	})
}

// refusedBefore lists the request's restores that were refused with a run's fingerprint, oldest first.
func refusedBefore(tx *lifecycle.Tx, run *record.Run) (refused []*record.Run) {
	for _, id := range tx.Request().Restores {
		earlier := tx.Run(id)
		if earlier.Phase == record.Refused && earlier.Restore.Fingerprint == run.Restore.Fingerprint {
			refused = append(refused, earlier)
		}
	}
	return refused
}

// BeginGuest commits that the restore of a guest begins, and reports whether it may continue. After a
// /cancel, no further guest begins.
func BeginGuest(ctx context.Context, s *lifecycle.Scope, id int64, index int) (bool, error) {
	return whilePending(ctx, s, id, func(tx *lifecycle.Tx, run *record.Run) bool {
		guest := run.Restore.Guests[index]
		if guest.Stage != record.RestoreWaiting {
			return !guest.Over()
		}
		if run.Cancelled() {
			return false
		}
		if run.Started.IsZero() {
			run.Started = tx.Now()
			audit(tx, run, string(record.Started), record.Audit{Restore: auditRestore(run)})
		}
		guest.Stage = record.RestoringArchive
		run.Wait = nil
		run.Failing = time.Time{}
		tx.Records.NoteRoot(run, guest.Lost.Root)
		locks.Touch(tx, guest.Lost.Locks...)
		outbox.ReplyToRun(tx, run)
		return true
	})
}

// SaveGuest commits how far the restore of a guest has come. Once it is done, the guest is no longer missing.
func SaveGuest(ctx context.Context, s *lifecycle.Scope, id int64, index int, progress record.RestoreProgress) error {
	return changePending(ctx, s, id, func(tx *lifecycle.Tx, run *record.Run) {
		guest := run.Restore.Guests[index]
		guest.RestoreProgress = progress
		if !progress.RestoredBy.IsZero() {
			tx.Records.NoteRestore(guest.Lost, progress.RestoredBy)
		}
		if progress.Stage == record.RestoreDone {
			missing.Restored(tx, guest.Lost)
			inventory.AfterRestore(tx, guest.Lost)
		}
		outbox.ReplyToRun(tx, run)
	})
}

// EndRestore commits a restore's outcome.
func EndRestore(ctx context.Context, s *lifecycle.Scope, id int64) error {
	return changePending(ctx, s, id, concludeRestore)
}

// concludeRestore ends a restore that may have changed something, and has its roots planned again.
func concludeRestore(tx *lifecycle.Tx, run *record.Run) {
	phase := record.Succeeded
	unfinished := func(g *record.GuestRestore) bool { return g.Stage != record.RestoreDone }
	if slices.ContainsFunc(run.Restore.Guests, unfinished) {
		phase = record.Failed
	}
	run.Become(phase)
	replanRestored(tx, run)
	endAndTell(tx, run, record.Audit{Restore: auditRestore(run)})
}

// replanRestored outdates the plans of the states that a restore may have changed.
func replanRestored(tx *lifecycle.Tx, run *record.Run) {
	locks.Touch(tx, run.Locks...)
	r := tx.Request()
	r.Rechecked = tx.Now()
	for _, root := range plans.Roots(tx) {
		restored := slices.ContainsFunc(root.Locks, func(name string) bool { return slices.Contains(run.Locks, name) })
		// A new plan of a merged change would offer to destroy the guest that was just restored.
		if restored && (!r.Ended() || !root.Done()) {
			root.Invalidate()
			// The new plan may equal the plan that lost the guest. The approval of that plan must not count again.
			r.ForgetShowings()
		}
	}
}

func auditRestore(run *record.Run) (guests []record.AuditGuest) {
	for _, guest := range run.Restore.Guests {
		lost := guest.Lost
		guests = append(guests, record.AuditGuest{Label: lost.Label, Archive: lost.Archive, Stage: guest.Stage})
	}
	return guests
}
