package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// quickCall is the timeout of a call that an agent answers at once.
const quickCall = time.Minute

// run implements executor.Run.
type run struct {
	*worksite
	// known holds the IDs of the plans that were already sent to the agent for this run. progress holds the last
	// progress that the agent reported for each plan.
	known    map[string]bool
	progress map[string]protocol.Progressed
}

func (r *run) step(step executor.Step) protocol.Step {
	sent := protocol.Step{PlanID: step.Plan.ID, Source: step.Source, Target: step.Target}
	if !r.known[step.Plan.ID] {
		sent.Plan = step.Plan
	}
	return sent
}

// invokeForSteps invokes a method, and lets the agent download the saved plans of the given steps meanwhile.
func invokeForSteps[Args, Value any](
	ctx context.Context,
	r *run,
	method protocol.Method[Args, Value],
	args Args,
	handle callbacks,
	steps ...executor.Step,
) (Value, error) {
	// The agent is told only that the callback failed, so the cause is kept here.
	var unread error
	on(handle, protocol.SealedPlan, func(id string) (sealed []byte, _ error) {
		i := slices.IndexFunc(steps, func(step executor.Step) bool { return step.Plan.ID == id })
		if i < 0 || steps[i].Sealed == nil {
			return nil, errors.New("the plan does not belong to this call")
		}
		sealed, unread = steps[i].Sealed(ctx)
		return sealed, unread
	})
	value, err := invoke(ctx, r.worksite, method, args, handle)
	if err != nil {
		return value, cmp.Or(unread, err)
	}
	for _, step := range steps {
		r.known[step.Plan.ID] = true
	}
	return value, nil
}

func forStep[Value any](
	ctx context.Context,
	r *run,
	method protocol.Method[protocol.Step, Value],
	step executor.Step,
) (Value, error) {
	return invokeForSteps(ctx, r, method, r.step(step), callbacks{}, step)
}

// quickly runs a call to its end, even if ctx is cancelled. After quickCall, the agent counts as disconnected.
func quickly(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), quickCall)
	defer cancel()
	err := call(ctx)
	if err != nil && ctx.Err() != nil {
		return executor.ErrDisconnected
	}
	return err
}

func (r *run) Stage(ctx context.Context, step executor.Step) (bool, error) {
	return forStep(ctx, r, protocol.Stage, step)
}

func (r *run) Unmet(ctx context.Context, p *record.Plan) ([]string, error) {
	if len(p.Guests.Needs) == 0 {
		return nil, nil
	}
	unmet, err := forStep(ctx, r, protocol.Unmet, executor.Step{Plan: p})
	return unmet, cmp.Or(err, fits(unmet, maxGuestSize*len(p.Guests.Needs), "what the cluster lacks"))
}

func (r *run) GuestsToBackUp(ctx context.Context, p *record.Plan) ([]cluster.Loss, error) {
	if len(p.Guests.PossibleLosses) == 0 {
		return p.Guests.Losses, nil
	}
	losses, err := forStep(ctx, r, protocol.GuestsToBackUp, executor.Step{Plan: p})
	if err == nil && len(losses) > len(p.Guests.Losses)+len(p.Guests.PossibleLosses) {
		return nil, invalid("more guests to back up than the plan has")
	}
	for _, loss := range losses {
		err = cmp.Or(err, fits(loss, maxGuestSize, "a guest to back up"))
	}
	return losses, err
}

// withBackups invokes a method during which the agent can save the progress of the backups.
func withBackups[Value any](
	ctx context.Context, r *run, method protocol.Method[protocol.Backups, Value], backups executor.Backups,
) (Value, error) {
	args := protocol.Backups{List: backups.List, Reason: backups.Reason}
	for _, step := range backups.Steps {
		args.Steps = append(args.Steps, r.step(step))
	}
	var unsaved error
	handle := on(callbacks{}, protocol.SaveBackups, func(list []*record.Backup) (protocol.None, error) {
		unsaved = updateBackups(backups.List, list)
		if unsaved == nil {
			unsaved = backups.Save(ctx)
		}
		return protocol.None{}, unsaved
	})
	value, err := invokeForSteps(ctx, r, method, args, handle, backups.Steps...)
	if err != nil && unsaved != nil {
		return value, unsaved
	}
	return value, err
}

func (r *run) BackUp(ctx context.Context, backups executor.Backups) ([]record.Refusal, error) {
	refusals, err := withBackups(ctx, r, protocol.BackUp, backups)
	if err != nil {
		return nil, err
	}
	return verifyBackedUp(backups.List, refusals)
}

func (r *run) StopBackups(ctx context.Context, backups executor.Backups) error {
	_, err := withBackups(ctx, r, protocol.StopBackups, backups)
	return err
}

func (r *run) Snapshot(ctx context.Context, step executor.Step, taken []*record.Backup) ([]byte, error) {
	args := protocol.Backups{List: taken, Steps: []protocol.Step{r.step(step)}}
	sealed, err := invokeForSteps(ctx, r, protocol.Snapshot, args, callbacks{}, step)
	return sealed, cmp.Or(err, r.verifySealed(sealed))
}

func (r *run) Start(step executor.Step) error {
	return quickly(context.Background(), func(ctx context.Context) error {
		_, err := forStep(ctx, r, protocol.Start, step)
		return err
	})
}

// Await ignores ctx during each call to the agent, since one round trip may take longer than ctx allows.
func (r *run) Await(ctx context.Context, step executor.Step) error {
	for ended := false; !ended; {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := quickly(ctx, func(ctx context.Context) (err error) {
			ended, err = forStep(ctx, r, protocol.Await, step)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) Progress(ctx context.Context, step executor.Step) (record.Progress, int64, error) {
	last, seen := r.progress[step.Plan.ID]
	args := protocol.ProgressSince{Step: r.step(step), Version: -1}
	if seen {
		args.Version = last.Version
	}
	now, err := invokeForSteps(ctx, r, protocol.Progress, args, callbacks{}, step)
	if err != nil {
		return record.Progress{}, 0, err
	}
	now.Progress = cmp.Or(now.Progress, last.Progress)
	if now.Progress == nil {
		return record.Progress{}, 0, invalid("no progress")
	}
	if err := verifyLedger(&now.Progress.Ledger, step.Plan); err != nil {
		return record.Progress{}, 0, err
	}
	r.progress[step.Plan.ID] = now
	return *now.Progress, now.Version, nil
}

func (r *run) Stop(step executor.Step, why record.StopReason) error {
	return quickly(context.Background(), func(ctx context.Context) error {
		args := protocol.StopStep{Step: r.step(step), Why: why}
		_, err := invokeForSteps(ctx, r, protocol.Stop, args, callbacks{}, step)
		return err
	})
}

func (r *run) Outcome(ctx context.Context, step executor.Step) (record.Outcome, error) {
	outcome, err := forStep(ctx, r, protocol.Outcome, step)
	if err != nil {
		return record.Outcome{}, err
	}
	err = verifyLedger(&outcome.Ledger, step.Plan)
	return outcome, err
}

func (r *run) Check(ctx context.Context, step executor.Step) (record.Check, error) {
	check, err := forStep(ctx, r, protocol.Check, step)
	return verifiedCheck(check, step.Plan), err
}

func (r *run) OpenState(ctx context.Context, repair record.Repair, target string) (string, error) {
	lock, err := invoke(ctx, r.worksite, protocol.OpenState, protocol.Repair{Repair: repair, Target: target}, nil)
	if err != nil {
		return "", err
	}
	if !record.IsStateLock(lock) {
		return "", invalid(fmt.Sprintf("%.40q for the lock of a state", lock))
	}
	return r.scopeLock(lock)
}

func (r *run) Repair(ctx context.Context, repair record.Repair) error {
	_, err := invoke(ctx, r.worksite, protocol.RepairState, protocol.Repair{Repair: repair}, nil)
	return err
}

func (r *run) Examine(
	ctx context.Context,
	wanted executor.Restoration,
) (*record.RestoreSite, *record.RestoreFault, error) {
	found, err := invoke(ctx, r.worksite, protocol.Examine, wanted, nil)
	if err == nil {
		err = verifyExamined(found)
	}
	return found.Site, found.Fault, err
}

func (r *run) Restore(
	ctx context.Context, wanted executor.Restoration, report func(record.RestoreProgress),
) (record.RestoreProgress, error) {
	handle := on(callbacks{}, protocol.ReportRestore, func(progress record.RestoreProgress) (protocol.None, error) {
		err := verifyRestoreProgress(progress, false)
		if err == nil {
			report(progress)
		}
		return protocol.None{}, err
	})
	progress, err := invoke(ctx, r.worksite, protocol.Restore, wanted, handle)
	if err == nil {
		err = verifyRestoreProgress(progress, true)
	}
	return progress, err
}

// Clear waits for the agent, since a plan of the same root may follow at once.
func (r *run) Clear(ctx context.Context, roots ...string) {
	_ = quickly(ctx, func(ctx context.Context) error { // A disconnected agent clears them when it reconnects.
		_, err := invoke(ctx, r.worksite, protocol.Clear, roots, nil)
		return err
	})
}

func (r *run) Leave() {
	if r.described != nil {
		notify(context.Background(), r.worksite, protocol.Leave, protocol.None{})
	}
}
