package apply

import (
	"cmp"
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// position is the current step of a run, with its description for the executor.
type position struct {
	runs.Position
	step executor.Step
	// reserved lists the roots that the run still reserves. Only their checkouts may be removed: another run may be
	// using a root that this one has released.
	reserved []string
}

func (t *turn) position(tx *lifecycle.Tx) position {
	at := position{Position: runs.PositionOf(tx, t.id)}
	if at.Step != nil {
		at.step = t.step(at.Plan, at.Run.Source, tx.Request().Facts.Target)
	}
	for _, root := range tx.Request().Roots {
		if root.Run == t.id {
			at.reserved = append(at.reserved, root.Path)
		}
	}
	return at
}

// execute applies a started run's roots one after another.
// It commits after each action, so that a restart continues from there.
func (t *turn) execute(ctx context.Context) error {
	defer t.holdShutdown()()
	for {
		at, err := lifecycle.Read(ctx, t.Scope.Scope, t.position)
		if err != nil {
			return err
		}
		host := runs.Host{ID: t.site.Host, Overdue: t.overdue()}
		if at.Step != nil {
			_, host.Unspawned = t.unspawned.Load(at.Step.Plan)
		}
		action := at.Next(host)
		if action == runs.Rest {
			return t.awaitOrphan(ctx)
		}
		if err := t.do(ctx, action, at); err != nil && !errors.Is(err, lifecycle.ErrOvertaken) {
			return err
		}
	}
}

func (t *turn) do(ctx context.Context, action runs.Action, at position) error {
	records := t.Scope.Scope
	switch action {
	case runs.Adopt:
		return runs.TakeOver(ctx, records, at.Position, t.site.Host)
	case runs.Conclude:
		t.files.Clear(ctx, at.reserved...)
		return runs.Finish(ctx, records, at.Position)
	case runs.GiveWay:
		t.files.Clear(ctx, at.reserved...)
		return runs.StopForShutdown(ctx, records, at.Position)
	case runs.Launch:
		return t.launch(ctx, at)
	case runs.Relaunch:
		return runs.Requeue(ctx, records, at.Position)
	case runs.Check:
		check, err := t.files.Check(ctx, at.step)
		if err != nil {
			return err
		}
		return runs.SaveCheck(ctx, records, at.Position, check)
	}
	return t.follow(ctx, at)
}

// launch starts the engine on a step, at most once: the step is committed as started first.
func (t *turn) launch(ctx context.Context, at position) error {
	back, err := t.begin(ctx, at)
	if err != nil {
		return err
	}
	if back != nil {
		return t.holdBack(ctx, at, back)
	}
	t.unspawned.Delete(at.Step.Plan)
	err = t.files.Start(at.step)
	if errors.Is(err, executor.ErrDisconnected) {
		return err // Only the agent knows whether the engine has started.
	}
	if err != nil {
		at.Step.Phase = record.Started
		outcome := record.Outcome{Progress: record.Progress{Ledger: at.Step.Ledger}}
		outcome.Ledger.Errors = t.causes(err)
		return t.endStep(ctx, at, outcome)
	}
	return nil
}

// begin stages a step, and commits it as started unless there is a setback.
func (t *turn) begin(ctx context.Context, at position) (*runs.Setback, error) {
	facts := t.facts
	t.facts = nil
	stale, err := t.files.Stage(ctx, at.step)
	if stale {
		refusal := record.Refusal{Kind: record.RefusePlanChanged, Root: at.Step.Root}
		return &runs.Setback{Refusals: []record.Refusal{refusal}, Replan: []string{at.Step.Root}}, nil
	}
	if errors.Is(err, executor.ErrDisconnected) {
		return nil, err
	}
	if err != nil {
		if back, _ := t.afterStaging(at.step, err); back != nil {
			return back, nil
		}
		// Remove the half-made checkout, so that the next try does not use it.
		t.files.Clear(ctx)
	}
	if err == nil {
		// The backups may have taken hours, so check the cluster again.
		if back, err := t.checkNeeds(ctx, at.Run, at.step); back != nil || err != nil {
			return back, err
		}
	}
	if err == nil && facts == nil {
		facts = new(gate.ForgeFacts)
		*facts, err = t.askForge(ctx, at.Run)
	}
	if err != nil {
		// The run may now wait for a long time, so it no longer counts as freshly prepared.
		t.prepared = false
		return t.afterError(at.Run, err), ctx.Err()
	}

	t.unspawned.Store(at.Step.Plan, true)
	back, err := runs.BeginStep(ctx, t.Scope.Scope, at.Position, runs.Turn{Facts: *facts, Resumed: !t.prepared})
	if back != nil || err != nil {
		return back, err
	}
	return nil, t.Checkpoint(ctx)
}

func (t *turn) holdBack(ctx context.Context, at position, back *runs.Setback) error {
	if len(back.Refusals) > 0 {
		t.files.Clear(ctx, at.reserved...)
		defer t.unspawned.Delete(at.Step.Plan)
		return runs.HoldBack(ctx, t.Scope.Scope, at.Position, back)
	}
	if err := runs.HoldBack(ctx, t.Scope.Scope, at.Position, back); err != nil {
		return err
	}
	retry.Sleep(ctx, cmp.Or(back.Pause, runs.MergeRecheck))
	return ctx.Err()
}
