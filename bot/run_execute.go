package bot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// position is where a started run stands.
type position struct {
	run  *record.Run
	step *record.Step
	plan *record.Plan
	// target is the request's target branch.
	target string
}

// execute applies a started run's roots one after another, and stops at the
// first failure. Each move is committed, so that a restart goes on from there.
func (st *stage) execute(ctx context.Context, key string) error {
	st.applying.Add(1)
	defer st.applying.Add(-1)
	defer st.leave()
	for {
		at, err := read(ctx, st.scope, func(c change) position { return c.position(key) })
		if err != nil {
			return err
		}
		switch run := at.run; {
		case run.Phase != record.Started && run.Phase != record.Unknown:
			return nil
		case run.Host != st.host && run.Phase == record.Unknown:
			return nil
		case run.Host != st.host:
			err = st.commit(ctx, func(c change) error { c.takeOver(c.tx.Run(key)); return nil })
		case at.step == nil:
			err = st.finish(ctx, at, nil)
		case at.step.Phase == record.Queued && run.Cancelled():
			err = st.finish(ctx, at, nil)
		case at.step.Phase == record.Queued && st.overdue.Load():
			err = st.finish(ctx, at, func(step *record.Step) { step.Stopped = engine.StoppedByShutdown })
		case at.step.Phase == record.Queued:
			err = st.launch(ctx, at)
		case at.step.Phase == record.Succeeded:
			err = st.check(ctx, at)
		case run.Phase == record.Started && st.neverSpawned(at):
			err = st.moveQuietly(ctx, at, func(_ change, now position) { now.step.Phase = record.Queued })
		default:
			err = st.follow(ctx, at)
		}
		if err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func (c change) position(key string) position {
	at := position{run: c.tx.Run(key), target: c.request.Facts.Target}
	if at.step = at.run.Current(); at.step != nil {
		at.plan = c.tx.Plan(at.step.Plan)
	}
	return at
}

// move commits a change to the run, unless someone else has moved it since at was read.
func (st *stage) move(ctx context.Context, at position, do func(change, position)) error {
	return st.moveQuietly(ctx, at, func(c change, now position) {
		do(c, now)
		if now.run.Phase == record.Started {
			c.replyTo(now.run)
		}
	})
}

// moveQuietly is move without an edit of the reply.
func (st *stage) moveQuietly(ctx context.Context, at position, do func(change, position)) error {
	return st.commit(ctx, func(c change) error {
		now := c.position(at.run.Key())
		sameStep := at.step == nil && now.step == nil || at.step != nil && now.step != nil && at.step.Root == now.step.Root && at.step.Phase == now.step.Phase
		// Staging a root can take minutes, and a /cancel meanwhile must keep its engine from starting.
		cancelled := sameStep && now.step != nil && now.step.Phase == record.Queued && now.run.Cancelled() != at.run.Cancelled()
		if !sameStep || cancelled || now.run.Phase != at.run.Phase || now.run.Host != st.host {
			return errOvertaken
		}
		do(c, now)
		return nil
	})
}

// runDir keeps a step's log, exit code and errored state.
func (st *stage) runDir(at position) string {
	return filepath.Join(st.runsDir(), fmt.Sprintf("%d-%s", at.run.ID, hashing.Sum(at.run.Key(), at.step.Root)[:12]))
}

// neverSpawned reports whether a started step is one whose commit was made, though its
// answer was lost. It is committed anew, since such a commit may yet be lost in a failover.
func (st *stage) neverSpawned(at position) bool {
	_, known := st.unspawned.Load(st.runDir(at))
	return known && at.step.Phase == record.Started
}

// launch starts the engine on a step, at most once: the step is committed as started first.
func (st *stage) launch(ctx context.Context, at position) error {
	dir := st.runDir(at)
	co, err := st.checkoutAt(ctx, at)
	if st.task.awaitsFetch(err) || errors.Is(err, errStore) {
		return err
	}
	if err == nil {
		err = st.lapsedBackups(at)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		st.unspawned.Store(dir, true)
		if err := st.move(ctx, at, change.beginStep); err != nil {
			return err
		}
		st.unspawned.Delete(dir)
		at.step.Phase = record.Started
		st.log.Info("applying", "root", at.step.Root, "log", engine.LogPath(dir))
		if err = co.StartApply(dir); err == nil {
			return nil
		}
	}
	cause := st.diagnose(co, err)
	return st.finish(ctx, at, func(step *record.Step) { step.Phase, step.Ledger.Errors = record.Failed, cause })
}

// finish ends the run, after giving its current step an outcome unless that is nil.
func (st *stage) finish(ctx context.Context, at position, outcome func(*record.Step)) error {
	st.clear()
	// These are the trees of an earlier process. A root that was released may be in use again.
	busy, err := read(ctx, st.scope, func(c change) []string { return c.busyRoots(at.run) })
	if err != nil {
		return err
	}
	for _, root := range busy {
		st.warnUnremoved(st.planner.Discard(ctx, st.ref.Key(), root))
	}
	return st.move(ctx, at, func(c change, now position) {
		if outcome != nil {
			outcome(now.step)
		}
		if now.run.Phase == record.Unknown {
			c.learnLate(now)
		}
		c.conclude(now.run)
	})
}

// beginStep commits a step as started, together with the hold on its root.
func (c change) beginStep(at position) {
	at.step.Phase = record.Started
	c.tx.NoteRoot(at.run, at.step.Root)
	c.request.Changed = setMember(c.request.Changed, at.step.Root, true)
	if c.request.AppliedFrom == nil {
		c.request.AppliedFrom = map[string]record.Source{}
	}
	c.request.AppliedFrom[at.step.Root] = at.plan.CodeIn(at.run.Source)
	c.hold(at.plan.Locks, false)
}
