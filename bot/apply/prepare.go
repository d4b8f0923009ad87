package apply

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// apply prepares a pending run. It then starts and executes the run, or commits why the run must wait or is refused.
func (t *turn) apply(ctx context.Context, run *record.Run) error {
	pending, stop := t.While(ctx, func(tx *lifecycle.Tx) bool { return tx.Run(t.id).Pending() })
	p, err := t.prepare(pending, run)
	cancelled := pending.Err() != nil
	stop()
	if cancelled {
		t.files.Clear(ctx)
		return ctx.Err()
	}
	back := p.Setback
	if back == nil && err == nil {
		back, err = t.start(ctx, p)
	}
	if back == nil && err == nil {
		return retry.Always(t.execute(ctx))
	}
	t.files.Clear(ctx)
	if err != nil {
		back = t.afterError(run, err)
	}
	return runs.SetBack(ctx, t.Scope.Scope, t.id, back)
}

func (t *turn) afterError(run *record.Run, err error) *runs.Setback {
	if errors.Is(err, executor.ErrDisconnected) {
		return runs.WithoutAgent(t.Repo.Agent)
	}
	if !errors.Is(err, lifecycle.ErrOvertaken) {
		t.Log.Warn("cannot prepare an apply", "error", err)
	}
	return runs.AfterError(t.Scope.Scope, run, err)
}

// prepare checks the gates, takes the locks, and makes the run's checkouts and backups. It is safe to repeat.
func (t *turn) prepare(ctx context.Context, run *record.Run) (p runs.Preparation, err error) {
	facts, err := t.askForge(ctx, run)
	if err != nil {
		return p, err
	}
	p, err = runs.Acquire(ctx, t.Scope.Scope, t.id, facts)
	if p.Setback != nil || err != nil {
		return p, err
	}
	var steps []executor.Step
	for _, planned := range p.Plans {
		steps = append(steps, t.step(planned, p.Source, p.Target))
	}
	p.Setback, err = t.stageAll(ctx, &p.Run, steps)
	if p.Setback != nil || err != nil {
		return p, err
	}
	for _, step := range steps {
		if p.Setback, err = t.checkNeeds(ctx, &p.Run, step); p.Setback != nil || err != nil {
			return p, err
		}
	}
	p.Setback, err = t.backUp(ctx, steps)
	if p.Setback != nil || err != nil {
		return p, err
	}
	return p, t.keepSnapshots(ctx, steps)
}

// checkNeeds refuses a step that would destroy a guest and then certainly fail to create it again. It also refuses a
// step whose cluster does not answer, unless the user has accepted the risk with --no-backup.
func (t *turn) checkNeeds(ctx context.Context, run *record.Run, step executor.Step) (*runs.Setback, error) {
	unmet, err := t.files.Unmet(ctx, step.Plan)
	if ctx.Err() != nil || errors.Is(err, executor.ErrDisconnected) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	cluster := t.Repo.ForRoot(step.Plan.Ownership.Or(step.Plan.Root)).Proxmox
	if err != nil && (!run.NoBackup || cluster != nil && cluster.RequireBackup) {
		refusal := record.Refusal{Kind: record.RefuseClusterSilent, Root: step.Plan.Root, Cause: err.Error()}
		return &runs.Setback{Refusals: []record.Refusal{refusal}}, nil
	}
	if len(unmet) == 0 {
		return nil, nil
	}
	refusal := record.Refusal{Kind: record.RefuseCreateMustFail, Root: step.Plan.Root, Names: unmet}
	return &runs.Setback{Refusals: []record.Refusal{refusal}, Replan: []string{step.Plan.Root}}, nil
}

// stageAll stages every root before any is applied, so that one bad plan stops them all.
func (t *turn) stageAll(ctx context.Context, run *record.Run, steps []executor.Step) (*runs.Setback, error) {
	var stale []string
	for _, step := range steps {
		moved := runs.TooOld(step.Plan, run, t.Config.MaxPlanAge, time.Now())
		if !moved {
			var err error
			if moved, err = t.files.Stage(ctx, step); err != nil {
				return t.afterStaging(step, err)
			}
		}
		if moved {
			stale = append(stale, step.Plan.Root)
		}
	}
	if len(stale) > 0 {
		return runs.AfterStalePlans(run, stale), nil
	}
	return nil, nil
}

// afterStaging turns a permanent staging error into a refusal. It returns any other error unchanged.
func (t *turn) afterStaging(step executor.Step, err error) (*runs.Setback, error) {
	root := step.Plan.Root
	if failure, ok := errors.AsType[*executor.Failure](err); ok {
		refusal := record.Refusal{Kind: record.RefuseUnprepared, Root: root, Errors: failure.Errors}
		return &runs.Setback{Refusals: []record.Refusal{refusal}}, nil
	}
	if errors.Is(err, executor.ErrSavedPlan) {
		refusal := record.Refusal{Kind: record.RefuseBadSavedPlan, Root: root, Cause: t.Explain(err)}
		return &runs.Setback{Refusals: []record.Refusal{refusal}, Replan: []string{root}}, nil
	}
	return nil, err
}

// start asks the forge again, since preparing can take an hour, and commits the run as started.
func (t *turn) start(ctx context.Context, p runs.Preparation) (*runs.Setback, error) {
	facts, err := t.askForge(ctx, &p.Run)
	if err != nil {
		return nil, err
	}
	if t.stopping.Load() {
		return nil, errors.New("planwarden is shutting down")
	}
	if site, reached := t.SiteOf(t.site.Host); !reached || site.Draining {
		return nil, executor.ErrDisconnected
	}
	t.prepared = true
	t.facts = &facts
	return runs.Start(ctx, t.Scope.Scope, p, facts, t.site.Host)
}
