package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// quietWait is how long a run may wait before its reply says so.
	quietWait = 5 * time.Second
	// recheck is how often a waiting run checks the gates again without being woken.
	recheck = 15 * time.Second
	// MergeRecheck replaces recheck while the forge works out whether the request can be merged.
	MergeRecheck = 2 * time.Second
	// mostReplans limits the new plans for a state that keeps changing.
	mostReplans = 3
)

// Setback is why a run does not start now: it waits, or it is refused.
type Setback struct {
	Wait     *record.Wait
	Refusals []record.Refusal
	// Replan lists the roots that need a new plan.
	Replan []string
	// Pause is set after an error. No wake-up starts another attempt before the pause has ended.
	Pause time.Duration
}

// Preparation is what a run that has its locks is about to apply.
type Preparation struct {
	Run   record.Run
	Plans []*record.Plan
	// Source is the request's code, and Target is its target branch.
	Source record.Source
	Target string
	// If Setback is not nil, the other fields are empty.
	Setback *Setback
}

// facts combines the facts from the forge with the records. Both must be about the same head commit.
func facts(tx *lifecycle.Tx, run *record.Run, asked gate.ForgeFacts) (gate.Facts, error) {
	r := tx.Request()
	if r.Facts.Head != asked.Head || r.Facts.State != asked.State {
		return gate.Facts{}, lifecycle.ErrOvertaken
	}
	if read := asked.ChangeRead; read.ID != 0 && read.Trouble == "" {
		changes.Note(tx, tx.Records.Change(tx.Ref, read.ID), read.State)
	}
	f := storedFacts(tx, run)
	f.ForgeFacts = asked
	f.Pushers = append(slices.Clip(asked.Pushers), *tx.Records.Pusher(tx.Ref, r.Facts.Head))
	return f, nil
}

// storedFacts returns the facts for the gates that come from the records alone.
func storedFacts(tx *lifecycle.Tx, run *record.Run) gate.Facts {
	r := tx.Request()
	now := tx.Now()
	f := gate.Facts{
		Run: run, Request: r, Roots: plans.Roots(tx), Repo: tx.Repo, Now: now, Change: changes.Current(tx),
		Freezes: tx.Records.FreezesOn(tx.Ref.Forge, tx.Path, now), Reverter: tx.Records.Reverter(r),
	}
	if r.LastRun != 0 {
		f.Last = tx.Run(r.LastRun)
	}
	for i, root := range f.Roots {
		f.Roots[i].Contended = locks.Ahead(tx, run, root.Locks) != nil
	}
	return f
}

// checkGates puts a run that has not started through the gates, and opens the change ticket that it lacks.
func checkGates(tx *lifecycle.Tx, run *record.Run, asked gate.ForgeFacts) (gate.Verdict, error) {
	if !run.Pending() {
		return gate.Verdict{}, lifecycle.ErrOvertaken
	}
	r := tx.Request()
	summary := tx.Effect(record.SummaryEffect)
	if summary.Pending() && (!r.IsShown(r.Offer) || summary.Unconfirmed != nil) {
		// Until the summary is written, we cannot know which plans it showed at which time.
		return gate.Verdict{Wait: &record.Wait{Kind: record.WaitSummary}}, nil
	}
	f, err := facts(tx, run, asked)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict := gate.Apply(f)
	if verdict.OpenChange {
		changes.OpenFor(tx, run)
		for i, refusal := range verdict.Refusals {
			if refusal.Kind == record.RefuseNoChange && tx.Request().Change == run.ID {
				verdict.Refusals[i].Change = &record.ChangeRef{ID: run.ID}
			}
		}
	}
	if verdict.Wait.ForOpening() && !run.Scheduled() {
		// Only in this transaction is the request's head known to be the one that passed the gates.
		schedule(tx, run, verdict.Wait)
	}
	return verdict, nil
}

// Acquire puts a run through the gates, and queues it for its roots' locks. Once it has
// them all, it reserves the roots. It is safe to redo.
func Acquire(ctx context.Context, s *lifecycle.Scope, id int64, asked gate.ForgeFacts) (Preparation, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (Preparation, error) {
		run := tx.Run(id)
		verdict, err := checkGates(tx, run, asked)
		if err != nil || !verdict.Passed() {
			return Preparation{Setback: &Setback{Wait: verdict.Wait, Refusals: verdict.Refusals}}, err
		}
		if run.AwaitsOpening() {
			run.Schedule.Opened = tx.Now()
			tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews))
		}
		var names []string
		for _, root := range verdict.Roots {
			names = append(names, root.Locks...)
		}
		if back := queueFor(tx, run, names); back != nil {
			return Preparation{Setback: back}, nil
		}

		run.Become(record.Preparing)
		run.Wait = nil
		// An earlier try may have chosen other roots.
		for _, root := range reserved(tx, run) {
			root.Unreserve()
		}
		prepared := Preparation{Run: *run, Source: tx.Request().Source, Target: tx.Request().Facts.Target}
		for _, root := range verdict.Roots {
			root.Reserve(run.ID)
			prepared.Plans = append(prepared.Plans, root.Planned)
		}
		return prepared, nil
	})
}

// queueFor puts a run in the queues of some locks. It returns a setback until the run is first in each.
func queueFor(tx *lifecycle.Tx, run *record.Run, names []string) *Setback {
	ahead := locks.Enqueue(tx, run, slices.Compact(slices.Sorted(slices.Values(names))))
	if ahead == nil {
		return nil
	}
	return &Setback{Wait: waitFor(ahead)}
}

// TooOld reports whether a plan must be made again before a run applies it. A plan that was made for
// this run is never too old.
func TooOld(p *record.Plan, run *record.Run, maxAge time.Duration, now time.Time) bool {
	return p.Made.Before(run.Due()) && now.Sub(p.Made) > maxAge
}

// AfterStalePlans returns the setback of a run whose plans of some roots no longer fit their states.
func AfterStalePlans(run *record.Run, roots []string) *Setback {
	if run.Replans >= mostReplans {
		return &Setback{Refusals: []record.Refusal{{Kind: record.RefuseStateMoves, Roots: roots}}, Replan: roots}
	}
	return &Setback{Wait: &record.Wait{Kind: record.WaitFreshPlan, Roots: roots}, Replan: roots}
}

// AfterError turns an error into a pause. An error that lasts becomes a refusal, because the command's author is
// no longer watching, and others may be waiting for the locks.
func AfterError(s *lifecycle.Scope, run *record.Run, err error) *Setback {
	if errors.Is(err, lifecycle.ErrOvertaken) {
		return &Setback{Wait: &record.Wait{Kind: record.WaitRecheck}, Pause: 200 * time.Millisecond}
	}
	now := s.Now()
	cause := s.Hide(err.Error())
	failing := now.Sub(cmp.Or(run.Failing, now))
	if failing > lifecycle.MaxCommandAge || retry.IsFinal(err) && failing > quietWait {
		return &Setback{Refusals: []record.Refusal{{Kind: record.RefuseError, Cause: cause}}}
	}
	pause := max(retry.Wait(err), min(time.Second+failing, recheck))
	return &Setback{Wait: &record.Wait{Kind: record.WaitError, Cause: cause}, Pause: pause}
}

// SetBack leaves a run waiting, with its place in the queues, or refuses it. Its checkouts must be gone.
func SetBack(ctx context.Context, s *lifecycle.Scope, id int64, back *Setback) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		run := tx.Run(id)
		if run.Phase == record.Started {
			// The commit that started the run succeeded, but the store's answer was lost.
			tx.Records.Wake(lifecycle.RunQueue, run.Key())
		}
		if !run.Pending() {
			return nil
		}
		for _, root := range reserved(tx, run) {
			if slices.Contains(back.Replan, root.Path) {
				root.Invalidate()
			}
		}
		unreserve(tx, run)
		switch {
		case len(back.Refusals) > 0:
			refuse(tx, run, back.Refusals)
		case back.Wait.ForOpening():
			schedule(tx, run, back.Wait)
		default:
			wait(tx, run, back)
		}
		return nil
	})
}

func wait(tx *lifecycle.Tx, run *record.Run, back *Setback) {
	if len(back.Replan) > 0 {
		run.Replans++
	}
	noteWait(tx, run, back)
	run.Wait = back.Wait
	run.NotBefore = tx.Now().Add(back.Pause)

	again := quietWait
	if back.Wait.Kind == record.WaitLock || back.Wait.Kind == record.WaitAgent || tx.Now().Sub(run.Due()) >= quietWait {
		outbox.ReplyToRun(tx, run)
		again = recheck
	}
	if back.Wait.Kind == record.WaitMergeability || back.Wait.Kind == record.WaitAgent {
		again = MergeRecheck
	}
	tx.Records.WakeAt(lifecycle.RunQueue, run.Key(), tx.Now().Add(cmp.Or(back.Pause, again)))
}

// noteWait records when the waits that have a time limit began.
func noteWait(tx *lifecycle.Tx, run *record.Run, back *Setback) {
	run.Failing = tx.Since(run.Failing, back.Pause > 0)
	run.Checking = tx.Since(run.Checking, back.Wait.Kind == record.WaitMergeability)
}

// waitFor returns the wait for a run that is ahead in a lock's queue.
func waitFor(ahead *record.Run) *record.Wait {
	return &record.Wait{Kind: record.WaitLock, Other: ahead.Ref, User: ahead.Actor.Login, Restore: ahead.Restore != nil}
}
