package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// rightTime decides on the windows, the freezes and the change ticket, given the refusals of f.change.
// It returns a wait for an /apply --in-window that these would refuse only for now. If both results are
// nil, the apply may start now.
func (f Facts) rightTime(roots []Root, changeRefusals []record.Refusal) (*record.Wait, []record.Refusal) {
	refusals := slices.Concat(changeRefusals, f.timing(roots))
	if len(refusals) == 0 || !f.Run.AwaitsOpening() {
		return nil, refusals
	}

	from := f.Now
	for _, refusal := range changeRefusals {
		switch refusal.Kind {
		case record.RefuseChangeEarly:
			from = refusal.Change.State.Start.Time
		case record.RefuseChangeUnapproved, record.RefuseChangeUnread:
			return &record.Wait{Kind: record.WaitChange, Change: refusal.Change, Cause: refusal.Cause}, nil
		case record.RefuseNoChange:
			if !f.Run.Scheduled() {
				return &record.Wait{Kind: record.WaitChange}, nil // This command opens the ticket.
			}
			return nil, []record.Refusal{{Kind: record.RefuseChangeEnded}}
		default:
			return nil, changeRefusals
		}
	}

	wait := &record.Wait{Kind: record.WaitWindow, At: record.Local(scheduleOf(f.Repo, f.Freezes, roots).next(from))}
	if wait.At.Time.IsZero() && !f.Run.Scheduled() {
		return nil, f.endlessFreeze(roots)
	}
	if f.usesChange(roots) {
		wait.Change = f.changeRef()
		if !wait.At.Time.IsZero() && !wait.At.Time.Before(wait.Change.State.End.Time) {
			timing := &record.Timing{Next: &record.NextStart{At: wait.At}}
			return nil, []record.Refusal{{Kind: record.RefuseChangeMissesWindow, Change: wait.Change, Timing: timing}}
		}
		if wait.At.Time.Equal(from) && from.After(f.Now) {
			wait.At = wait.Change.State.Start
		}
	}
	return wait, nil
}

// endlessFreeze refuses an /apply --in-window that would have to wait for a freeze without an end.
func (f Facts) endlessFreeze(roots []Root) []record.Refusal {
	s := scheduleOf(f.Repo, f.Freezes, roots)
	i := slices.IndexFunc(s.freezes, func(f freeze) bool { return f.End.IsZero() })
	timing := &record.Timing{Freeze: new(s.active(s.freezes[i])), Next: &record.NextStart{}}
	return []record.Refusal{{Kind: record.RefuseFrozen, Timing: timing}}
}

// Opening decides whether the time of a scheduled run has come. It needs no facts from the forge, because the
// other gates count only at that time. If the verdict passes, the run must be put through all gates.
func Opening(f Facts) Verdict {
	f.Roots = Selectable(f.Roots)
	chosen, _ := f.choose() // The function Overtaken ends a run that has nothing to choose.
	planning := slices.ContainsFunc(chosen, Root.AwaitsPlan)
	if (planning || f.Request.Obstacle != nil) && f.stillAwaits(f.Run.Wait) {
		// Only current plans show which windows apply. The last wait is kept until they are ready.
		return Verdict{Wait: f.Run.Wait}
	}
	if planning {
		return Verdict{}
	}
	wait, refusals := f.rightTime(chosen, f.change(chosen))
	return Verdict{Wait: wait, Refusals: refusals}
}

// stillAwaits reports whether what a scheduled run was last waiting for has yet to happen.
func (f Facts) stillAwaits(wait *record.Wait) bool {
	switch {
	case !wait.ForOpening():
		return false
	case wait.Kind == record.WaitChange:
		decided := []record.ChangeStage{record.StageApproved, record.StageRejected}
		return f.Change != nil && !slices.Contains(decided, f.Change.State.Stage)
	case wait.At.Time.IsZero():
		return scheduleOf(f.Repo, f.Freezes, nil).next(f.Now).IsZero()
	}
	return wait.At.Time.After(f.Now)
}

// Overtaken returns why a scheduled run can never apply what it was asked to.
func Overtaken(run *record.Run, request *record.Request, roots []Root) []record.Refusal {
	switch {
	case request.Closed():
		return record.Refuse(record.RefuseClosed)
	case request.Facts.Head != run.Schedule.Head:
		return []record.Refusal{{Kind: record.RefusePushed, Subject: request.Facts.Head}}
	case request.Obstacle != nil:
		return nil // The obstacle may go away, and the roots have not been updated since it appeared.
	}
	chosen, refusals := Facts{Run: run, Request: request, Roots: Selectable(roots)}.choose()
	differing := uncovered(run.Offer, sets.Filter(chosen, func(r Root) bool { return !r.AwaitsPlan() }))
	if len(differing) > 0 {
		return []record.Refusal{{Kind: record.RefusePlanDiffers, Roots: differing}}
	}
	return refusals
}

// NextWindow returns the next period in which the windows and freezes allow an apply of some roots to start. Both
// times are zero if no window applies, or if a freeze without an end comes first.
func NextWindow(repo config.Repo, freezes []record.Freeze, roots []Root, now time.Time) (start, end time.Time) {
	s := scheduleOf(repo, freezes, roots)
	if len(s.windows) == 0 {
		return start, end
	}
	start = s.next(now)
	if start.IsZero() {
		return start, end
	}
	// Windows that together cover the whole week have no end, so the search needs a limit.
	const longest = 7 * 24 * time.Hour
	end = start.Truncate(time.Minute)
	for s.next(end).Equal(end) && end.Sub(start) < longest {
		end = end.Add(time.Minute)
	}
	return start, end
}
