package bot

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

func (c change) run(id int64) *record.Run { return c.tx.Run(record.RunKey(c.ref, id)) }

func (c change) enqueue(asked record.Run) {
	run := c.run(asked.ID)
	*run = asked
	run.Ref, run.Offer, run.Received, run.Phase = c.ref, c.request.Offer, time.Now(), record.Queued
	c.tx.NoteRun(run)
	c.request.Runs = append(c.request.Runs, run.ID)
	c.tx.Wake(runQueue, run.Key())
}

// wakeRuns wakes the request's runs that have not started.
func (c change) wakeRuns() {
	for _, id := range c.request.Runs {
		if run := c.run(id); run.Pending() {
			c.tx.Wake(runQueue, run.Key())
		}
	}
}

func (c change) applyRunning() bool {
	return slices.ContainsFunc(c.request.Runs, func(id int64) bool { return c.run(id).Phase == record.Started })
}

// wakeRun takes a run as far as it can go.
func (s *scope) wakeRun(ctx context.Context, t task) (time.Duration, error) {
	run, err := read(ctx, s, func(c change) *record.Run { return c.tx.Run(t.Key) })
	if err != nil {
		return 0, err
	}
	s.log = s.log.With("run", run.ID)
	st := &stage{scope: s, task: t, checkouts: map[string]*planner.Checkout{}}
	switch wait := time.Until(run.NotBefore); {
	case !run.Pending():
		st.stopBackups(ctx, t.Key)
		return 0, retry.Always(st.execute(ctx, t.Key))
	case wait > 0 || s.stopping.Load():
		return max(wait, time.Second), nil
	case run.Repair != nil:
		return 0, st.repair(ctx, run)
	}
	return 0, st.apply(ctx, run)
}

// apply prepares a pending run, and then either starts and executes it or sets it back.
func (st *stage) apply(ctx context.Context, run *record.Run) error {
	key := st.task.Key
	pending, stop := st.while(ctx, func(c change) bool { return c.tx.Run(key).Pending() })
	back, err := st.prepare(pending, key)
	cancelled := pending.Err() != nil
	if stop(); cancelled {
		st.clear()
		return ctx.Err()
	}
	if back == nil && err == nil {
		if err = st.start(ctx, key); err == nil {
			return retry.Always(st.execute(ctx, key))
		}
	}
	st.clear()
	if err != nil && ctx.Err() == nil {
		back = st.stumble(run, err)
	} else if err != nil {
		return err
	}
	return st.commit(ctx, func(c change) error { c.setBack(c.tx.Run(key), back); return nil })
}

func (c change) busyRoots(run *record.Run) (paths []string) {
	for _, root := range c.request.Roots {
		if root.Busy == run.ID {
			paths = append(paths, root.Path)
		}
	}
	return paths
}

// freeRoots gives back the checkouts of a run that has not started on them.
func (c change) freeRoots(run *record.Run) {
	for _, path := range c.busyRoots(run) {
		c.request.Root(path).Busy = 0
		c.tx.Wake(requestQueue, c.ref.Key())
	}
}

// refuseRun ends a run. One that has applied some roots has succeeded as far as it went.
func (c change) refuseRun(run *record.Run, refusals []record.Refusal) {
	run.Refusals = c.hide(refusals)
	if len(run.Steps) == 0 {
		c.endRun(run, record.Refused, message.Reasons(refusals))
		return
	}
	c.audit(run.Actor, run.ID, string(record.Refused), message.Reasons(refusals))
	for _, root := range c.roots() {
		if root.Done() {
			run.Deferred = setMember(run.Deferred, root.Path, false)
		}
	}
	c.announce(run, record.Succeeded)
}

// withdraw ends a run that has not started, without a word to a forge that we may not have.
func (c change) withdraw(run *record.Run, why string) {
	run.Phase, run.Waiting, run.Ended = record.Cancelled, "", time.Now()
	c.line(run, nil)
	c.request.Runs = setMember(c.request.Runs, run.ID, false)
	for _, path := range c.busyRoots(run) {
		c.request.Root(path).Busy = 0
	}
	c.audit(run.Actor, run.ID, string(record.Cancelled), why)
}

// endRun commits a run's last phase together with its reply, and lets the next in line go.
func (c change) endRun(run *record.Run, phase record.Phase, detail string) {
	run.Phase, run.Waiting, run.Ended, run.EndHead = phase, "", time.Now(), c.request.Facts.Head
	if len(run.Backups.List) > 0 {
		c.tx.Wake(runQueue, run.Key()) // Some may still have to be stopped.
	}
	c.line(run, nil)
	c.request.Runs = setMember(c.request.Runs, run.ID, false)
	c.audit(run.Actor, run.ID, string(phase), detail)
	c.tx.Then(func() { c.opts.Metrics.RunEnded(run) })
	c.replyTo(run)
	c.tx.Wake(requestQueue, c.ref.Key())
}

// replyTo wants a run's reply as it should read now. The link to its page comes
// under the heading, where no shortening can take it.
func (c change) replyTo(run *record.Run) {
	body := message.Run(run)
	if page := c.page("runs", run.Key()); page != "" && len(run.Steps) > 0 {
		body = strings.Replace(body, "\n\n", "\n\n"+markdown.Link("The whole ledger and the log", page)+"\n\n", 1)
	}
	c.reply(run.ID, body)
}
