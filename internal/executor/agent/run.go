package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// awaitSlice is how long one call waits for an engine. The server then reads its log and checks for a /cancel.
const awaitSlice = 500 * time.Millisecond

// openRun is a run that the server has started to use, and has not left yet.
type openRun struct {
	// Run is nil before the first call.
	executor.Run
	agent *Agent
	// last is closed when the run's most recent call has ended.
	last chan struct{}
	// plans and sealed hold the plan records and the encrypted saved plans, by plan ID.
	plans  map[string]*record.Plan
	sealed map[string][]byte
	// busy is true once the run has changed something or has waited for an engine.
	busy bool
}

func (r *openRun) begin(run executor.Run) {
	r.Run = run
	r.plans = map[string]*record.Plan{}
	r.sealed = map[string][]byte{}
}

// holdShutdown makes a shutdown wait until the server has left the run.
func (r *openRun) holdShutdown() {
	if !r.busy {
		r.busy = true
		r.agent.busy.Add(1)
	}
}

func (r *openRun) leave() {
	if r.Run != nil {
		r.Leave()
	}
	if r.busy {
		r.agent.busy.Add(-1)
	}
}

var runHandlers = func() handlers {
	all := handlers{}
	handleStep(all, protocol.Stage, executor.Run.Stage)
	handleStep(all, protocol.Outcome, executor.Run.Outcome)
	handleStep(all, protocol.Check, executor.Run.Check)
	handle(all, protocol.Unmet, (*job).unmet)
	handle(all, protocol.GuestsToBackUp, (*job).guestsToBackUp)
	handle(all, protocol.BackUp, (*job).backUp)
	handle(all, protocol.StopBackups, (*job).stopBackups)
	handle(all, protocol.Snapshot, (*job).snapshot)
	handle(all, protocol.Start, (*job).start)
	handle(all, protocol.Await, (*job).await)
	handle(all, protocol.Progress, (*job).progress)
	handle(all, protocol.Stop, (*job).stop)
	handle(all, protocol.OpenState, (*job).openState)
	handle(all, protocol.RepairState, (*job).repair)
	handle(all, protocol.Examine, (*job).examine)
	handle(all, protocol.Restore, (*job).restore)
	handle(all, protocol.Clear, (*job).clear)
	handle(all, protocol.Leave, (*job).leave)
	return all
}()

func handleStep[Value any](
	all handlers, method protocol.Method[protocol.Step, Value],
	do func(executor.Run, context.Context, executor.Step) (Value, error),
) {
	handle(all, method, func(j *job, ctx context.Context, sent protocol.Step) (value Value, err error) {
		step, err := j.step(sent)
		if err != nil {
			return value, err
		}
		return do(j.open.Run, ctx, step)
	})
}

// planOf returns a step's plan, which may have been sent with an earlier call.
func (j *job) planOf(sent protocol.Step) (*record.Plan, error) {
	if sent.Plan != nil {
		j.open.plans[sent.PlanID] = sent.Plan
	}
	if j.open.plans[sent.PlanID] == nil {
		return nil, retry.Final(fmt.Errorf("the server has not sent the plan %s", sent.PlanID))
	}
	return j.open.plans[sent.PlanID], nil
}

func (j *job) step(sent protocol.Step) (executor.Step, error) {
	p, err := j.planOf(sent)
	sealed := func(ctx context.Context) (_ []byte, err error) {
		if j.open.sealed[sent.PlanID] == nil {
			j.open.sealed[sent.PlanID], err = callBack(ctx, j, protocol.SealedPlan, sent.PlanID)
		}
		return j.open.sealed[sent.PlanID], err
	}
	step := executor.Step{Plan: p, Source: sent.Source, Target: sent.Target, Sealed: sealed}
	return step, errors.Join(err, checkSource(sent.Source))
}

func (j *job) unmet(ctx context.Context, sent protocol.Step) ([]string, error) {
	p, err := j.planOf(sent)
	if err != nil {
		return nil, err
	}
	return j.open.Unmet(ctx, p)
}

func (j *job) guestsToBackUp(ctx context.Context, sent protocol.Step) ([]cluster.Loss, error) {
	p, err := j.planOf(sent)
	if err != nil {
		return nil, err
	}
	return j.open.GuestsToBackUp(ctx, p)
}

func (j *job) backups(sent protocol.Backups) (executor.Backups, error) {
	backups := executor.Backups{List: sent.List, Reason: sent.Reason, Needed: j.setup.neededArchives}
	backups.Save = func(ctx context.Context) error {
		_, err := callBack(ctx, j, protocol.SaveBackups, sent.List)
		return err
	}
	for _, one := range sent.Steps {
		step, err := j.step(one)
		if err != nil {
			return backups, err
		}
		backups.Steps = append(backups.Steps, step)
	}
	return backups, nil
}

func (j *job) backUp(ctx context.Context, sent protocol.Backups) ([]record.Refusal, error) {
	backups, err := j.backups(sent)
	if err != nil {
		return nil, err
	}
	return j.open.BackUp(ctx, backups)
}

func (j *job) stopBackups(ctx context.Context, sent protocol.Backups) (none protocol.None, err error) {
	backups, err := j.backups(sent)
	if err != nil {
		return none, err
	}
	return none, j.open.StopBackups(ctx, backups)
}

func (j *job) snapshot(ctx context.Context, sent protocol.Backups) ([]byte, error) {
	backups, err := j.backups(sent)
	if err != nil {
		return nil, err
	}
	return j.open.Snapshot(ctx, backups.Steps[0], backups.List)
}

// start starts the engine. It does nothing if the call was cancelled, because the server may since have asked whether
// the engine is running.
func (j *job) start(ctx context.Context, sent protocol.Step) (none protocol.None, err error) {
	step, err := j.step(sent)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return none, err
	}
	j.open.holdShutdown()
	return none, j.open.Start(step)
}

func (j *job) await(ctx context.Context, sent protocol.Step) (ended bool, err error) {
	step, err := j.step(sent)
	if err != nil {
		return false, err
	}
	j.open.holdShutdown()
	waiting, cancel := context.WithTimeout(ctx, awaitSlice)
	defer cancel()
	err = j.open.Await(waiting, step)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

func (j *job) progress(ctx context.Context, sent protocol.ProgressSince) (protocol.Progressed, error) {
	step, err := j.step(sent.Step)
	if err != nil {
		return protocol.Progressed{}, err
	}
	progress, version, err := j.open.Progress(ctx, step)
	if version == sent.Version {
		return protocol.Progressed{Version: version}, err
	}
	return protocol.Progressed{Progress: &progress, Version: version}, err
}

func (j *job) stop(_ context.Context, sent protocol.StopStep) (none protocol.None, err error) {
	step, err := j.step(sent.Step)
	if err != nil {
		return none, err
	}
	return none, j.open.Stop(step, sent.Why)
}

func (j *job) openState(ctx context.Context, sent protocol.Repair) (string, error) {
	if err := checkSource(sent.Repair.Source); err != nil {
		return "", err
	}
	return j.open.OpenState(ctx, sent.Repair, sent.Target)
}

func (j *job) repair(ctx context.Context, sent protocol.Repair) (protocol.None, error) {
	return protocol.None{}, j.open.Repair(ctx, sent.Repair)
}

func (j *job) examine(ctx context.Context, wanted executor.Restoration) (found protocol.Examined, err error) {
	if err := checkSource(wanted.Source); err != nil {
		return found, err
	}
	found.Site, found.Fault, err = j.open.Examine(ctx, wanted)
	return found, err
}

func (j *job) restore(ctx context.Context, wanted executor.Restoration) (record.RestoreProgress, error) {
	if err := checkSource(wanted.Source); err != nil {
		return record.RestoreProgress{}, err
	}
	j.open.holdShutdown()
	return j.open.Restore(ctx, wanted, func(progress record.RestoreProgress) {
		_, _ = callBack(ctx, j, protocol.ReportRestore, progress) // Progress is only shown in the reply.
	})
}

func (j *job) clear(ctx context.Context, roots []string) (protocol.None, error) {
	j.open.Clear(ctx, roots...)
	return protocol.None{}, nil
}

func (j *job) leave(context.Context, protocol.None) (protocol.None, error) {
	j.open.leave()
	return protocol.None{}, nil
}
