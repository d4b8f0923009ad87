package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

const (
	// glance is how often a running engine's log is copied to the store, and its run read for a /cancel.
	glance = 500 * time.Millisecond
	// progressInterval keeps a long apply's edits within GitHub's 500 writes an hour.
	progressInterval = 15 * time.Second
	// storeWait and lockWait bound what a silent store, or a silent backend, can delay.
	storeWait, lockWait = 5 * time.Second, 30 * time.Second
)

// follow waits for a step's engine, which this process need not have started, and commits its outcome.
func (st *stage) follow(ctx context.Context, at position) error {
	dir := st.runDir(at)
	secrets, err := st.secretsOf(ctx, at.plan)
	if err != nil {
		return err
	}
	exit, err := st.await(ctx, at, secrets)
	if err != nil {
		return err
	}
	ledger, err := finalLedger(dir, at.plan, exit, secrets)
	if err != nil {
		return err
	}
	if !exit.Known && ledger.CatchUp(at.step.Ledger) {
		exit.Started = true
	}
	log := transcript(dir, secrets)
	// The logs are redacted before the commit, since nothing comes back to them after it.
	unkept := keepLedger(dir, ledger)
	if unkept == nil {
		st.scrub(dir, secrets)
	}
	ended := endOf(*at.step, at.plan, exit, ledger)
	ended.ErroredState = engine.ErroredState(dir)
	if exit.Started && !exit.Known && exit.Hook == "" {
		ended.StateLock, ended.LockUnchecked = st.staleLock(ctx, at)
	}
	if err := st.moveQuietly(ctx, at, func(c change, _ position) { c.tx.SetLog(at.run.Key(), ended.Root, log) }); err != nil {
		return err
	}
	if ended.Phase == record.Succeeded && at.run.Phase == record.Started {
		err = st.move(ctx, at, func(_ change, now position) { *now.step = ended })
	} else {
		err = st.finish(ctx, at, func(step *record.Step) { *step = ended })
	}
	if err == nil && unkept != nil {
		st.scrub(dir, secrets)
	}
	return err
}

// endOf returns a step as its engine's exit leaves it.
func endOf(step record.Step, p *record.Plan, exit engine.Exit, ledger plan.Ledger) record.Step {
	step.Phase, step.Unfinished = record.Failed, nil
	switch {
	case !exit.Started && exit.Stopped == "":
		ledger.Errors = append(ledger.Errors, plan.Diagnostic{Summary: "planwarden stopped just before it started the engine"})
	case exit.Known && exit.Code == 0:
		step.Phase = record.Succeeded
	case !exit.Known || exit.Stopped != "":
		step.Phase, step.Stopped = record.Interrupted, exit.Stopped
	case len(ledger.Errors) == 0:
		ledger.Errors = []plan.Diagnostic{{Summary: fmt.Sprintf("the engine ended with exit code %d and gave no reason", exit.Code)}}
	}
	if step.Ledger = ledger; exit.Started && step.Phase != record.Succeeded {
		step.Unfinished = unfinishedHooks(p, exit.Hook)
	}
	return step
}

// staleLock asks the backend which lock a dead engine has left, if any.
func (st *stage) staleLock(ctx context.Context, at position) (id string, unchecked bool) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	co, err := st.checkoutAt(ctx, at)
	if err == nil {
		id, err = co.StateLock(ctx)
	}
	if err != nil {
		st.log.Warn("cannot tell whether the state is locked", "root", at.step.Root, "error", err)
	}
	return id, err != nil
}

// await waits for the engine to end. Meanwhile it stores its progress, and stops it when that is asked for.
func (st *stage) await(ctx context.Context, at position, secrets *redact.Redactor) (engine.Exit, error) {
	dir := st.runDir(at)
	progress := progress{next: time.Now(), nextEdit: time.Now().Add(2 * time.Second)}
	for {
		round, cancel := context.WithTimeout(ctx, glance)
		exit, err := engine.Await(round, dir)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return exit, err
		}
		round, cancel = context.WithTimeout(ctx, storeWait)
		if why := st.reasonToStop(round, at); why != "" {
			if err := engine.Stop(dir, why); err != nil {
				st.log.Error("cannot stop the engine", "root", at.step.Root, "error", err)
			}
		}
		st.report(round, at, secrets, &progress)
		cancel()
	}
}

func (st *stage) reasonToStop(ctx context.Context, at position) string {
	if st.overdue.Load() {
		return engine.StoppedByShutdown
	}
	if cancelled, _ := read(ctx, st.scope, func(c change) bool { return c.tx.Run(at.run.Key()).Cancelled() }); cancelled {
		return engine.StoppedByCancel
	}
	return ""
}

// progress is what the store and the reply have of a running step.
type progress struct {
	// size is that of the logs when they were last stored, and shown when the reply was last edited.
	size, shown    int64
	next, nextEdit time.Time
}

// report copies the ledger and the log to the store, from which another replica can write the ticket.
// What is not stored now is stored next time.
func (st *stage) report(ctx context.Context, at position, secrets *redact.Redactor, p *progress) {
	dir, began := st.runDir(at), time.Now()
	size := engine.LogSize(dir)
	edit := size != p.shown && began.After(p.nextEdit)
	if size == p.size && !edit || began.Before(p.next) {
		return
	}
	ledger, err := readLedger(dir, at.plan, secrets)
	log, move := transcript(dir, secrets), st.moveQuietly
	if p.next = time.Now().Add(10 * time.Since(began)); edit {
		move = st.move
	}
	if err != nil || move(ctx, at, func(c change, now position) { now.step.Ledger = ledger; c.tx.SetLog(at.run.Key(), at.step.Root, log) }) != nil {
		return
	}
	if p.size = size; edit {
		p.shown, p.nextEdit = size, began.Add(progressInterval)
	}
}
