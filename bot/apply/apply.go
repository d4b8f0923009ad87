// Package apply carries out runs: it checks the gates, takes the backups, and starts and follows the engines.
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
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Worker serves the queues of runs.
type Worker struct {
	// Reconcile updates the records of a merge request, and of the requests that hold its roots, from the forge.
	Reconcile func(context.Context, *work.Scope) error
	// Checkpoint makes sure that it is noticed if the store is later replaced by an older copy.
	Checkpoint func(context.Context) error

	stopping, interrupted atomic.Bool
	applying              atomic.Int32
	// unspawned has the plan ID of each step that this process may have committed as started, but whose engine it has
	// not started yet.
	unspawned sync.Map
}

// StopStarting keeps any further run from starting. Those that have started go on.
func (w *Worker) StopStarting() { w.stopping.Store(true) }

// Interrupt tells the engines that are still running to save their state and exit.
func (w *Worker) Interrupt() { w.interrupted.Store(true) }

// Idle reports whether no started run is being followed.
func (w *Worker) Idle() bool { return w.applying.Load() == 0 }

// turn is one turn on a run.
type turn struct {
	*Worker
	*work.Scope
	task  work.Task
	id    int64
	site  work.Site
	files executor.Run
	// prepared is true when the run was prepared in this turn.
	prepared bool
	// facts are the forge's answers with which the run has just passed the gates, or nil.
	facts *gate.ForgeFacts
}

// Turn advances the run that a key names, until it ends or has to wait.
func (w *Worker) Turn(ctx context.Context, s *work.Scope, task work.Task) (time.Duration, error) {
	run, err := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) *record.Run { return tx.Run(task.ID()) })
	if err != nil {
		return 0, err
	}
	s.Log = s.Log.With("run", run.ID)
	t := &turn{Worker: w, Scope: s, task: task, id: task.ID()}
	if wait := time.Until(run.NotBefore); run.Pending() && (wait > 0 || w.stopping.Load()) {
		return max(wait, time.Second), nil
	}
	if run.Scheduled() && run.AwaitsOpening() {
		if due, err := runs.AwaitOpening(ctx, s.Scope, t.id); !due || err != nil {
			return 0, err
		}
	}
	var reached bool
	if t.site, reached = siteFor(s, run); !reached {
		return t.withoutAgent(ctx, run)
	}
	t.files = t.site.Run(t.id)
	defer t.files.Leave()
	if err = t.advance(ctx, run); errors.Is(err, executor.ErrDisconnected) {
		return work.AgentRecheck, nil
	}
	return 0, err
}

func (t *turn) advance(ctx context.Context, run *record.Run) error {
	switch {
	case !run.Pending():
		t.stopBackups(ctx)
		return retry.Always(t.execute(ctx))
	case run.Restore != nil:
		return t.restore(ctx, run)
	case run.Repair != nil:
		return t.repair(ctx, *run.Repair)
	}
	return t.apply(ctx, run)
}

// readRun returns the run as it is stored now.
func (t *turn) readRun(ctx context.Context) (*record.Run, error) {
	return lifecycle.Read(ctx, t.Scope.Scope, func(tx *lifecycle.Tx) *record.Run { return tx.Run(t.id) })
}

// holdShutdown makes a shutdown wait until release is called. A shutdown does not wait for an agent's apply, since the
// agent continues alone.
func (t *turn) holdShutdown() (release func()) {
	if t.site.Remote {
		return func() {}
	}
	t.applying.Add(1)
	return func() { t.applying.Add(-1) }
}

// overdue reports whether a shutdown has waited for the turn as long as it may.
func (t *turn) overdue() bool { return !t.site.Remote && t.interrupted.Load() }

// step describes a plan to the executor.
func (t *turn) step(p *record.Plan, source record.Source, target string) executor.Step {
	sealed := func(ctx context.Context) ([]byte, error) {
		return lifecycle.Read(ctx, t.Scope.Scope, func(tx *lifecycle.Tx) []byte { return tx.Records.Bundle(p.ID) })
	}
	return executor.Step{Plan: p, Source: source, Target: target, Sealed: sealed}
}

// causes returns the diagnostics of an error, with secrets masked. It returns nil for a nil error.
func (t *turn) causes(err error) []plan.Diagnostic {
	if failure, ok := errors.AsType[*executor.Failure](err); ok {
		return failure.Errors
	}
	if err == nil {
		return nil
	}
	return []plan.Diagnostic{{Summary: t.Explain(err)}}
}
