package runs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Turn is what a host knows when it is about to begin a step.
type Turn struct {
	Facts gate.ForgeFacts
	// Resumed is true when the run was prepared in an earlier job, so that it may have been idle.
	Resumed bool
}

// BeginStep puts a root through the gates, and commits its step as started together with its locks.
// The engine may be spawned only after that. It returns a setback if the step does not begin.
func BeginStep(ctx context.Context, s *lifecycle.Scope, at Position, turn Turn) (back *Setback, err error) {
	err = move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		f, err := facts(tx, at.Run, turn.Facts)
		if err != nil {
			return err
		}
		verdict := gate.Step(f, at.Step)
		if verdict.Passed() && turn.Resumed && backupsLapsed(tx, at.Run, at.Step) {
			verdict.Refusals = []record.Refusal{{Kind: record.RefuseOldBackups, Root: at.Step.Root}}
		}
		back = nil
		if !verdict.Passed() {
			back = &Setback{Wait: verdict.Wait, Refusals: verdict.Refusals}
			return nil
		}
		beginStep(tx, at)
		return nil
	})
	return back, err
}

func beginStep(tx *lifecycle.Tx, at Position) {
	r := tx.Request()
	at.Step.Become(record.Started)
	at.Run.Failing = time.Time{}
	at.Run.Checking = time.Time{}
	tx.Records.NoteRoot(at.Run, at.Step.Root)
	r.LastRun = at.Run.ID
	r.Changed = sets.Add(r.Changed, at.Step.Root)
	if r.AppliedFrom == nil {
		r.AppliedFrom = map[string]record.Source{}
	}
	if r.AppliedAs == nil {
		r.AppliedAs = map[string]config.Ownership{}
	}
	r.AppliedFrom[at.Step.Root] = at.Plan.CodeIn(at.Run.Source)
	r.AppliedAs[at.Step.Root] = r.Root(at.Step.Root).Ownership
	r.Root(at.Step.Root).AppliedHooks = at.Plan.Review.Hooks
	locks.BeginApply(tx, at.Plan.Locks)
	outbox.ReplyToRun(tx, at.Run)
	tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews))
}

// HoldBack commits that a step waits, or that it and the steps after it are refused.
// Before a refusal, the run's checkouts must be gone.
func HoldBack(ctx context.Context, s *lifecycle.Scope, at Position, back *Setback) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		if len(back.Refusals) == 0 {
			noteWait(tx, at.Run, back)
			return nil
		}
		if slices.Contains(back.Replan, at.Step.Root) {
			tx.Request().Root(at.Step.Root).Invalidate()
		}
		dropUnstarted(tx, at.Run)
		refuse(tx, at.Run, back.Refusals)
		return nil
	})
}

// Requeue undoes the start of a step whose engine was never spawned. The step is then committed as started again,
// because a commit whose answer was lost can itself be lost in a failover.
func Requeue(ctx context.Context, s *lifecycle.Scope, at Position) error {
	return move(ctx, s, at, func(_ *lifecycle.Tx, at Position) error {
		at.Step.Become(record.Queued)
		return nil
	})
}

// SaveProgress copies a running step's ledger and log to the store, from which another replica
// can write the ticket. With show, the run's reply is brought up to date too.
func SaveProgress(ctx context.Context, s *lifecycle.Scope, at Position, progress record.Progress, show bool) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		at.Step.Ledger = progress.Ledger
		tx.Records.SetLog(at.Run.Key(), at.Step.Root, progress.Log)
		if show && at.Run.Phase == record.Started {
			outbox.ReplyToRun(tx, at.Run)
		}
		return nil
	})
}

// GoesOn reports whether the run goes on after its step has had an outcome.
func (at Position) GoesOn(outcome record.Outcome) bool {
	return at.Run.Phase == record.Started && succeeded(outcome)
}

func succeeded(outcome record.Outcome) bool {
	return outcome.Spawned && outcome.Exited && outcome.ExitCode == 0
}

// EndStep commits a step's outcome. Unless the run goes on, it ends, and its checkouts must be gone.
func EndStep(ctx context.Context, s *lifecycle.Scope, at Position, outcome record.Outcome) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		endStep(at.Step, at.Plan, outcome)
		tx.Records.SetLog(at.Run.Key(), at.Step.Root, outcome.Log)
		inventory.AfterStep(tx, at.Run, at.Step, at.Plan)
		if at.Step.Phase == record.Succeeded {
			changes.AfterStep(tx, at.Run, at.Plan)
		}
		if at.GoesOn(outcome) {
			outbox.ReplyToRun(tx, at.Run)
			return nil
		}
		if at.Run.Phase == record.Unknown {
			afterLateOutcome(tx, at)
		}
		conclude(tx, at.Run)
		return nil
	})
}

// endStep updates a step from the outcome of its engine.
func endStep(step *record.Step, p *record.Plan, outcome record.Outcome) {
	ledger := outcome.Ledger
	ledger.Entries = slices.Clone(ledger.Entries)
	if !outcome.Exited && ledger.CatchUp(step.Ledger) {
		outcome.Spawned = true
	}
	switch {
	case !outcome.Spawned && outcome.Stopped == "":
		step.Become(record.Failed)
		if len(ledger.Errors) == 0 {
			ledger.Errors = []plan.Diagnostic{{Summary: "planwarden stopped just before it started the engine"}}
		}
	case succeeded(outcome):
		step.Become(record.Succeeded)
	case !outcome.Exited || outcome.Stopped != "":
		step.Become(record.Interrupted)
		step.Stopped = outcome.Stopped
		// A power cut can lose the end of the log, so a change that the log lacks may have begun.
		step.Died = outcome.Spawned && !outcome.Exited && outcome.Hook == "" && !ledger.Complete
	default:
		step.Become(record.Failed)
		if len(ledger.Errors) == 0 {
			cause := fmt.Sprintf("the engine ended with exit code %d and gave no reason", outcome.ExitCode)
			ledger.Errors = []plan.Diagnostic{{Summary: cause}}
		}
	}
	step.Ledger = ledger
	step.ErroredState = outcome.ErroredState
	step.StateLock = outcome.StateLock
	step.LockUnchecked = outcome.LockUnchecked
	step.Unfinished = nil
	if outcome.Spawned && step.Phase != record.Succeeded {
		step.Unfinished = unfinishedHooks(p, outcome.Hook)
	}
}

// unfinishedHooks names the after_apply hooks that did not finish when an apply stopped at the hook stoppedAt, or
// in the engine if that is "". An apply that stopped before the engine has no unfinished hooks.
func unfinishedHooks(p *record.Plan, stoppedAt string) (names []string) {
	reached := stoppedAt == ""
	for _, hook := range p.Review.Hooks {
		if hook.When != config.AfterApply || hook.Dropped {
			continue
		}
		reached = reached || hook.Name == stoppedAt
		if reached {
			names = append(names, hook.Name)
		}
	}
	return names
}

// SaveCheck commits what the plan after a step's apply has found.
func SaveCheck(ctx context.Context, s *lifecycle.Scope, at Position, check record.Check) error {
	return move(ctx, s, at, func(tx *lifecycle.Tx, at Position) error {
		found := inventory.Reading{Root: at.Step.Root, Locks: at.Plan.Locks, Began: tx.Now(), Found: check.Inventory}
		inventory.AfterApply(tx, found)
		at.Step.Check = new(check)
		at.Step.Check.Inventory = nil
		outbox.ReplyToRun(tx, at.Run)
		return nil
	})
}
