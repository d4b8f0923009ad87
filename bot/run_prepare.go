package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// quietWait is how long a run may wait for a plan before it says so.
	quietWait = 5 * time.Second
	// recheck is how often a waiting run looks again without being woken.
	recheck = 15 * time.Second
	// mostReplans ends the chase after a state that never stands still.
	mostReplans = 3
)

// setback is why a run does not start now: it waits, or it is refused.
type setback struct {
	wait     string
	refusals []record.Refusal
	// loud is set for a wait that is announced at once.
	loud bool
	// replan lists the roots whose plans are no good.
	replan []string
	// checking is set while the forge works out mergeability.
	checking bool
	// pause is set after an error: no wake-up starts another try sooner.
	pause time.Duration
}

// stumble turns an error into a pause, and one that lasts into a refusal:
// whoever asked is no longer watching, and others may be waiting in line.
func (s *scope) stumble(run *record.Run, err error) *setback {
	if errors.Is(err, errOvertaken) {
		return &setback{wait: "a new look at the plans", pause: 200 * time.Millisecond}
	}
	s.log.Warn("cannot prepare an apply", "error", err)
	failing := time.Since(cmp.Or(run.Failing, time.Now()))
	if failing > lateness || retry.IsFinal(err) && failing > quietWait {
		return &setback{refusals: []record.Refusal{message.Trouble(s.explain(err))}}
	}
	return &setback{wait: message.Retrying(s.explain(err)), pause: max(retry.Wait(err), min(time.Second+failing, recheck))}
}

// prepare takes a run through the gates, the lock, fresh trees and the gates
// again. All of it is safe to redo. With no setback and no error, the run is ready.
func (st *stage) prepare(ctx context.Context, key string) (*setback, error) {
	first, err := st.judge(ctx, key)
	if back := first.setback(); back != nil || err != nil {
		return back, err
	}
	var back *setback
	var run record.Run
	err = st.commit(ctx, func(c change) (err error) {
		back, err = c.acquire(c.tx.Run(key), first.Roots)
		run = *c.tx.Run(key)
		return err
	})
	if back != nil || err != nil {
		return back, err
	}
	if back, err := st.fill(ctx, &run, first); back != nil || err != nil {
		return back, err
	}
	if back, err := st.backUp(ctx, key, first.Roots); back != nil || err != nil {
		return back, err
	}
	if st.ready, err = st.judge(ctx, key); err != nil {
		return nil, err
	}
	if back := st.ready.setback(); back != nil {
		return back, nil
	}
	if !slices.EqualFunc(first.Roots, st.ready.Roots, func(a, b gate.Root) bool { return a.Plan == b.Plan }) {
		return nil, errOvertaken
	}
	return nil, nil
}

func (j judgement) setback() *setback {
	if j.Wait == "" && len(j.Refusals) == 0 {
		return nil
	}
	return &setback{wait: j.Wait, refusals: j.Refusals, checking: j.Checking}
}

// acquire queues a run for the roots' locks. Once it has them all, it takes the roots' checkouts too.
func (c change) acquire(run *record.Run, roots []gate.Root) (*setback, error) {
	var locks []string
	for _, root := range roots {
		if !c.wants(root.Root) || !run.Pending() {
			return nil, errOvertaken
		}
		locks = append(locks, root.Planned.Locks...)
	}
	slices.Sort(locks)
	if ahead := c.line(run, slices.Compact(locks)); ahead != nil {
		return &setback{wait: message.Ahead(ahead, c.tx.Request(ahead.Ref).Facts, c.forge.Dialect()), loud: true}, nil
	}
	run.Phase, run.Waiting = record.Preparing, ""
	for _, root := range roots {
		c.request.Root(root.Path).Busy = run.ID
	}
	return nil, nil
}

// setBack leaves a run waiting, in its place in line, or refuses it.
func (c change) setBack(run *record.Run, back *setback) {
	if run.Phase == record.Started {
		// The commit that started it was made, though its answer was lost.
		c.tx.Wake(runQueue, run.Key())
	}
	if !run.Pending() {
		return
	}
	for _, root := range c.request.Roots {
		if slices.Contains(back.replan, root.Path) {
			root.Inputs = ""
		}
	}
	c.freeRoots(run)
	if len(back.refusals) > 0 {
		c.refuseRun(run, back.refusals)
		return
	}
	if len(back.replan) > 0 {
		run.Replans++
	}
	run.Waiting, run.NotBefore = back.wait, time.Now().Add(back.pause)
	run.Failing, run.Checking = since(run.Failing, back.pause > 0), since(run.Checking, back.checking)
	again := recheck
	if back.loud || time.Since(run.Received) >= quietWait {
		c.replyTo(run)
	} else {
		again = quietWait
	}
	if back.checking {
		again = 2 * time.Second
	}
	c.tx.WakeAt(runQueue, run.Key(), time.Now().Add(cmp.Or(back.pause, again)))
}
