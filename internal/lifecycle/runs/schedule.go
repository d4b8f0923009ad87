package runs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

const (
	// longestSleep is how often a scheduled run checks the time without being woken.
	longestSleep = 10 * time.Minute
	// changeRecheck is how soon a scheduled run retries a ticket system that did not answer.
	changeRecheck = time.Minute
)

// schedule leaves an /apply --in-window waiting for its time, without a lock. At the first call, the run has just
// passed every other gate, and is bound to the request's head commit.
func schedule(tx *lifecycle.Tx, run *record.Run, wait *record.Wait) {
	if !run.Scheduled() {
		run.Schedule.Head = tx.Request().Facts.Head
		audit(tx, run, record.EventScheduled, record.Audit{Detail: "commit " + run.Schedule.Head})
		tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews))
	}
	if wait.Kind == record.WaitChange || wait.Change != nil {
		run.Schedule.UnderChange = true
	}
	// The first error is kept, so that the reply is not edited at each attempt.
	stillUnread := wait.Cause != "" && run.Wait.ForOpening() && run.Wait.Cause != ""
	if !stillUnread && !wait.Same(run.Wait) {
		run.Wait = wait
		outbox.ReplyToRun(tx, run)
	}
	run.Failing = time.Time{}
	run.Checking = time.Time{}

	again := tx.Now().Add(longestSleep)
	if wait.Cause != "" {
		again = tx.Now().Add(changeRecheck)
	}
	if at := wait.At.Time; !at.IsZero() && at.Before(again) {
		again = at
	}
	tx.Records.WakeAt(lifecycle.RunQueue, run.Key(), again)
}

// AwaitOpening reports whether the time of a scheduled run has come, according to the records alone. If not, it
// leaves the run waiting, or refuses the run if its time can never come.
func AwaitOpening(ctx context.Context, s *lifecycle.Scope, id int64) (due bool, err error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (bool, error) {
		run := tx.Run(id)
		if !run.Scheduled() || !run.AwaitsOpening() {
			return run.Pending(), nil
		}
		f := storedFacts(tx, run)
		if f.Change != nil {
			f.ChangeRead = gate.ChangeReading{ID: f.Change.ID(), State: f.Change.State}
		}
		verdict := gate.Opening(f)
		switch {
		case len(verdict.Refusals) > 0:
			refuse(tx, run, verdict.Refusals)
		case verdict.Wait != nil:
			schedule(tx, run, verdict.Wait)
		}
		return verdict.Passed(), nil
	})
}

// EndOvertaken ends the scheduled runs that have not started, and whose commit or plans are gone.
func EndOvertaken(tx *lifecycle.Tx) {
	r := tx.Request()
	for _, id := range slices.Clone(r.Runs) {
		run := tx.Run(id)
		if !run.Scheduled() {
			continue
		}
		if refusals := gate.Overtaken(run, r, plans.Roots(tx)); len(refusals) > 0 {
			unreserve(tx, run)
			refuse(tx, run, refusals)
		}
	}
}

// AlreadyWaiting refuses an /apply --in-window for roots that an earlier one waits for. An empty list means all roots.
func AlreadyWaiting(tx *lifecycle.Tx, roots []string) []record.Refusal {
	for _, id := range tx.Request().Runs {
		other := tx.Run(id)
		shared := slices.ContainsFunc(roots, func(root string) bool { return slices.Contains(other.Roots, root) })
		if other.Scheduled() && (shared || len(roots) == 0 || len(other.Roots) == 0) {
			return []record.Refusal{{Kind: record.RefuseAlreadyWaiting, User: other.Actor.Login}}
		}
	}
	return nil
}

// announceUnstarted tells chat that a scheduled run has ended without an apply, because its author is not watching.
func announceUnstarted(tx *lifecycle.Tx, run *record.Run) {
	if run.Schedule != nil && run.Schedule.Head != "" && len(run.Steps) == 0 {
		news := record.News{Event: record.ChatFailed, Run: run.ID, Phase: run.Phase}
		outbox.Announce(tx, fmt.Sprintf("run:%d:%s", run.ID, run.Phase), news)
	}
}
