package apply

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
)

const (
	// followInterval is how often a running engine's log is copied to the store, and its run is checked for a /cancel.
	followInterval = 500 * time.Millisecond
	// firstEdit is when the reply first shows progress. editInterval keeps the later edits
	// within GitHub's 500 writes an hour.
	firstEdit    = 2 * time.Second
	editInterval = 15 * time.Second
	// storeWait is the timeout for those calls to the store.
	storeWait = 5 * time.Second
)

// follow waits for a step's engine, which this process need not have started, and commits its outcome.
func (t *turn) follow(ctx context.Context, at position) error {
	reports := reporter{nextEdit: time.Now().Add(firstEdit)}
	for {
		round, cancel := context.WithTimeout(ctx, followInterval)
		err := t.files.Await(round, at.step)
		cancel()
		if err == nil {
			break
		}
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		round, cancel = context.WithTimeout(ctx, storeWait)
		t.stopIfAsked(round, at)
		reports.report(round, t, at)
		cancel()
	}
	outcome, err := t.files.Outcome(ctx, at.step)
	if err != nil {
		return err
	}
	return t.endStep(ctx, at, outcome)
}

func (t *turn) endStep(ctx context.Context, at position, outcome record.Outcome) error {
	if !at.GoesOn(outcome) {
		now, err := lifecycle.Read(ctx, t.Scope.Scope, t.position)
		if err != nil {
			return err
		}
		t.files.Clear(ctx, now.reserved...)
	}
	return runs.EndStep(ctx, t.Scope.Scope, at.Position, outcome)
}

func (t *turn) stopIfAsked(ctx context.Context, at position) {
	why := record.StoppedByShutdown
	if !t.overdue() {
		why = record.StoppedByCancel
		// If the store does not answer, the next round asks again.
		if run, err := t.readRun(ctx); err != nil || !run.Cancelled() {
			return
		}
	}
	if err := t.files.Stop(at.step, why); err != nil && !errors.Is(err, executor.ErrDisconnected) {
		t.Log.Error("cannot stop the engine", "root", at.Step.Root, "error", err)
	}
}

// reporter tracks how much of a running step's progress has been stored and shown.
type reporter struct {
	// stored and shown are the versions of the progress in the store and in the reply.
	stored, shown  int64
	next, nextEdit time.Time
}

// report copies the step's progress to the store. It ignores errors, since the next call tries again.
func (r *reporter) report(ctx context.Context, t *turn, at position) {
	began := time.Now()
	if began.Before(r.next) {
		return
	}
	progress, version, err := t.files.Progress(ctx, at.step)
	// A flood of output gets no more than a tenth of a processor.
	r.next = time.Now().Add(10 * time.Since(began))
	edit := version != r.shown && began.After(r.nextEdit)
	if err != nil || version == r.stored && !edit {
		return
	}
	if runs.SaveProgress(ctx, t.Scope.Scope, at.Position, progress, edit) != nil {
		return
	}
	r.stored = version
	if edit {
		r.shown = version
		r.nextEdit = began.Add(editInterval)
	}
}
