package runs

import (
	"context"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/plan"
)

// RepairRefusals lists why a state may not be repaired now. A repair never waits, because it may be the wrong
// thing to do once another apply has ended.
func RepairRefusals(tx *lifecycle.Tx, run *record.Run, names []string) []record.Refusal {
	root := run.Repair.Root
	if ahead := locks.Ahead(tx, run, names); ahead != nil {
		return []record.Refusal{{Kind: record.RefuseStateInUse, Root: root, Other: ahead.Ref, User: ahead.Actor.Login}}
	}
	for _, name := range names {
		switch hold := tx.Records.Lock(name).HoldAgainst(tx.Ref); {
		case hold == nil || record.IsGroupLock(name):
		case hold.Kind == record.HoldUnknown:
			return []record.Refusal{{Kind: record.RefuseHeld, Root: root, Hold: hold}}
		case !run.Repair.Untaints():
			// A state's lock may have to be freed before anything else can be done.
		case hold.By != tx.Ref:
			return []record.Refusal{{Kind: record.RefuseRepairElsewhere, Root: root, Other: hold.By}}
		default:
			return []record.Refusal{{Kind: record.RefuseUnsaved, Root: root}}
		}
	}
	return nil
}

// BeginRepair takes the locks of a repair's root and of its state, or refuses the run. It reports whether to go on.
func BeginRepair(ctx context.Context, s *lifecycle.Scope, id int64, stateLock string) (bool, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (bool, error) {
		run := tx.Run(id)
		if !run.Pending() {
			return false, nil
		}
		path := run.Repair.Root
		names := []string{record.RootLock(tx.Ref, path), stateLock}
		refusals := RepairRefusals(tx, run, names)
		for _, root := range plans.Roots(tx) {
			if root.Path == path && root.Planned != nil && !root.Failed() && !slices.Contains(root.Locks, stateLock) {
				refusals = append(refusals, record.Refusal{Kind: record.RefuseOtherState, Root: path})
			}
		}
		if len(refusals) > 0 {
			refuse(tx, run, refusals)
			return false, nil
		}
		locks.Enqueue(tx, run, names)
		run.Become(record.Preparing)
		run.Started = tx.Now()
		tx.Records.NoteRoot(run, path)
		return true, nil
	})
}

// EndRepair commits a repair's outcome. It has failed if there are errors.
func EndRepair(ctx context.Context, s *lifecycle.Scope, id int64, errors []plan.Diagnostic) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		run := tx.Run(id)
		if !run.Pending() {
			return nil
		}
		run.Repair.Errors = errors
		if len(errors) > 0 {
			run.Become(record.Failed)
		} else {
			run.Become(record.Succeeded)
			tx.Request().Rechecked = tx.Now()
			acceptUntainted(tx, run)
		}
		// Even a repair that failed may have changed the state.
		locks.Touch(tx, run.Locks...)
		if root := tx.Request().Root(run.Repair.Root); root != nil && len(errors) == 0 {
			root.Invalidate()
		}
		end(tx, run, record.Audit{Repair: run.Repair})
		tickets.LogRun(tx, run)
		return nil
	})
}

// acceptUntainted treats an /untaint as a statement that an incomplete replacement is good enough, so that the
// resource is no longer missing.
func acceptUntainted(tx *lifecycle.Tx, run *record.Run) {
	for _, m := range tx.Records.MissingUnder(run.Locks) {
		if run.Repair.Untaints() && m.Address == run.Repair.Subject && m.Cause != record.Mistaken {
			missing.Clear(tx, m)
		}
	}
}
