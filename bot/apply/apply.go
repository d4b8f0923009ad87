// Package apply takes a run as far as it can go: through the gates, its backups and its engines.
package apply

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Worker serves the queues of runs.
type Worker struct {
	// Reconcile brings the records of a request, and of those that hold its roots, in line with the forge.
	Reconcile func(context.Context, *work.Scope) error
	// Checkpoint makes sure that no copy of the store from before now can pass for the store.
	Checkpoint func(context.Context) error

	stopping, overdue atomic.Bool
	applying          atomic.Int32
	// unspawned has the plan of each step that this process may have committed as started, and has not spawned.
	unspawned sync.Map
}

// StopStarting keeps any further run from starting. Those that have started go on.
func (w *Worker) StopStarting() { w.stopping.Store(true) }

// Interrupt has the engines that are still running save their state and end.
func (w *Worker) Interrupt() { w.overdue.Store(true) }

// Idle reports whether no started run is being followed.
func (w *Worker) Idle() bool { return w.applying.Load() == 0 }

// turn is one turn on a run.
type turn struct {
	*Worker
	*work.Scope
	task  work.Task
	id    int64
	files executor.Run
	// prepared is true when the run was prepared in this turn. facts, unless nil, are
	// those that it has just passed the gates with.
	prepared bool
	facts    *gate.ForgeFacts
}

// Turn takes the run that a key names as far as it can go.
func (w *Worker) Turn(ctx context.Context, s *work.Scope, task work.Task) (time.Duration, error) {
	run, err := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) *record.Run { return tx.Run(task.ID()) })
	if err != nil {
		return 0, err
	}
	s.Log = s.Log.With("run", run.ID)
	t := &turn{Worker: w, Scope: s, task: task, id: task.ID(), files: s.Executor.Run(task.ID())}
	defer t.files.Leave()
	switch wait := time.Until(run.NotBefore); {
	case !run.Pending():
		t.stopBackups(ctx)
		return 0, retry.Always(t.execute(ctx))
	case wait > 0 || w.stopping.Load():
		return max(wait, time.Second), nil
	case run.Restore != nil:
		return 0, t.restore(ctx, run)
	case run.Repair != nil:
		return 0, t.repair(ctx, *run.Repair)
	}
	return 0, t.apply(ctx, run)
}

// step describes a plan to the executor.
func (t *turn) step(p *record.Plan, source record.Source, target string) executor.Step {
	sealed := func(ctx context.Context) ([]byte, error) {
		return lifecycle.Read(ctx, t.Scope.Scope, func(tx *lifecycle.Tx) []byte { return tx.Records.Bundle(p.ID) })
	}
	return executor.Step{Plan: p, Source: source, Target: target, Sealed: sealed}
}

// causes returns what went wrong, without secrets. An error that is nil has none.
func (t *turn) causes(err error) []plan.Diagnostic {
	if failure, ok := errors.AsType[*executor.Failure](err); ok {
		return failure.Errors
	}
	if err == nil {
		return nil
	}
	return []plan.Diagnostic{{Summary: t.Explain(err)}}
}
