package runs

import (
	"context"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Finish ends a run that has no step left, or was cancelled between two steps. Its checkouts must be gone.
func Finish(ctx context.Context, s *lifecycle.Scope, at Position) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		finish(tx, at)
		return nil
	})
}

func finish(tx *lifecycle.Tx, at Position) {
	run := at.Run
	if run.Cancelled() && (at.Step != nil || len(run.Deferred) > 0) {
		dropUnstarted(tx, run)
		endCancelled(tx, run)
	} else {
		conclude(tx, run)
	}
}

// StopForShutdown ends a run before its next step. Its checkouts must be gone.
func StopForShutdown(ctx context.Context, s *lifecycle.Scope, at Position) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		at.Step.Stopped = record.StoppedByShutdown
		tx.Request().LastRun = at.Run.ID
		conclude(tx, at.Run)
		return nil
	})
}

// TakeOver handles a run whose host has let its claim expire.
func TakeOver(ctx context.Context, s *lifecycle.Scope, at Position, host string) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		if at.Step == nil || at.Step.Phase != record.Started {
			// No engine is running, so any replica can continue.
			at.Run.Host = host
			return nil
		}
		endAsUnknown(tx, at)
		return nil
	})
}

// endAsUnknown ends a run whose engine may be running on a host that does not answer.
func endAsUnknown(tx *lifecycle.Tx, at Position) {
	at.Step.Become(record.Unknown)
	at.Step.Unfinished = unfinishedHooks(at.Plan, "")
	inventory.AfterStep(tx, at.Run, at.Step, at.Plan)
	if tx.Repo.Agent == "" {
		tx.Records.Wake(lifecycle.OrphanQueue(at.Run.Host), at.Run.Key())
	}
	conclude(tx, at.Run)
}

// afterLateOutcome handles a step whose outcome became known after its root was released. It outdates the plans
// that were made since, because the engine may have been running all that time.
func afterLateOutcome(tx *lifecycle.Tx, at Position) {
	root := tx.Request().Root(at.Step.Root)
	if root != nil && root.Run == at.Run.ID {
		return
	}
	missing.AfterStep(tx, at.Run, at.Step)
	locks.Touch(tx, at.Plan.Locks...)
	if at.Step.ErroredState != "" {
		locks.MarkUnsaved(tx, at.Step.Root, at.Plan.Locks)
	}
	if root != nil && (!tx.Request().Ended() || !root.WasApplied()) {
		root.Invalidate()
	}
}

// conclude commits a run's outcome together with all that follows from it.
func conclude(tx *lifecycle.Tx, run *record.Run) {
	releaseRoots(tx, run)
	phase := record.Succeeded
	if i := slices.IndexFunc(run.Steps, func(s *record.Step) bool { return s.Phase != record.Succeeded }); i >= 0 {
		phase = run.Steps[i].Phase
	}
	if phase == record.Queued {
		phase = record.Interrupted
	}
	if phase != record.Succeeded && run.Phase == record.Started {
		// Another run of the request may have started since. It must not hide this failure.
		tx.Request().LastRun = run.ID
	}
	if phase != record.Succeeded || run.Phase != record.Started || len(run.Deferred) == 0 {
		announce(tx, run, phase)
		return
	}
	// The deferred roots are planned again, and are applied only if their plans are the same as before.
	run.Become(record.Queued)
	run.Roots = run.Deferred
	locks.Dequeue(tx, run)
	locks.ReleaseIfEnded(tx)
	tx.Records.Wake(lifecycle.RunQueue, run.Key())
	tx.WakeRequest()
}

// dropUnstarted releases a run's roots, and moves the steps that have not begun to the list of deferred roots.
func dropUnstarted(tx *lifecycle.Tx, run *record.Run) {
	releaseRoots(tx, run)
	var unstarted []string
	run.Steps = slices.DeleteFunc(run.Steps, func(step *record.Step) bool {
		if step.Phase == record.Queued {
			unstarted = append(unstarted, step.Root)
		}
		return step.Phase == record.Queued
	})
	run.Deferred = append(unstarted, run.Deferred...)
}

// releaseRoots gives back the roots and the locks of a run, in the states that follow from its steps.
func releaseRoots(tx *lifecycle.Tx, run *record.Run) {
	r := tx.Request()
	var unknown []string
	for _, step := range run.Steps {
		applied := tx.Records.Plan(step.Plan)
		// Even an apply that fails can have written the outputs.
		if step.Phase != record.Queued && len(applied.Review.Outputs) > 0 {
			r.NewOutputs = sets.Add(r.NewOutputs, step.Root)
		}
		root := r.Root(step.Root)
		if root == nil || root.Run != run.ID {
			continue
		}
		if step.Phase != record.Queued {
			missing.AfterStep(tx, run, step)
		}
		if len(step.Unfinished) > 0 {
			root.Unfinished = step.Unfinished
		}
		if step.Phase == record.Unknown {
			// The root stays reserved, because its engine may still be running in the checkout.
			unknown = applied.Locks
			continue
		}
		releaseRoot(tx, root, step, applied)
	}
	// This comes last, since other steps may share these locks.
	locks.MarkUnknown(tx, unknown)
}

func releaseRoot(tx *lifecycle.Tx, root *record.Root, step *record.Step, applied *record.Plan) {
	locks.EndApply(tx, applied.Locks)
	if step.Phase == record.Queued {
		root.Unreserve()
		return
	}
	if step.ErroredState != "" {
		locks.MarkUnsaved(tx, root.Path, applied.Locks)
	}
	tx.Records.DropBundle(step.Plan)
	partial := root.Partial()
	// A /plan that came meanwhile has set its own options, and the summary keeps showing a rollback that failed.
	if !root.Invalidated() && applied.Kind != record.Rollback {
		root.PlanOptions = optionsAfter(step, root.PlanOptions)
	}
	switch {
	case step.Phase != record.Succeeded:
		root.Invalidate()
		root.Unreserve()
	case step.Check.Unsettled():
		root.MarkApplied(record.Unsettled)
	default:
		root.MarkApplied(record.Settled)
	}
	if partial {
		// Only a full plan shows what is left to apply.
		root.Invalidate()
	}
	if applied.Kind == record.Rollback && step.Phase == record.Succeeded {
		plans.RolledBack(tx, root, applied.Locks)
	}
	for _, other := range tx.Request().Roots {
		if slices.Contains(other.After, step.Root) {
			other.Invalidate()
		}
	}
}

// optionsAfter returns the plan options that remain after a step. After a failure, a resource that was to be
// forgotten must not be planned as a destroy again. Forgetting twice is harmless.
func optionsAfter(step *record.Step, options record.PlanOptions) record.PlanOptions {
	if step.Phase == record.Succeeded {
		return record.PlanOptions{}
	}
	return record.PlanOptions{Forget: options.Forget}
}
