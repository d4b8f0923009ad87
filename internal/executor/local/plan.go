package local

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func (w *worksite) job(source record.Source, root string, destroy bool) planner.Job {
	return planner.Job{Repo: w.plannerRepo(), Owner: w.Ref.Key(), Source: source, Root: root, Destroy: destroy}
}

func (w *worksite) Plan(ctx context.Context, wanted record.PlanJob) (executor.Planned, error) {
	if err := w.obtain(ctx, wanted.Source, wanted.Target); err != nil {
		return executor.Planned{}, err
	}
	job := w.job(wanted.Source, wanted.Root, wanted.Destroy)
	job.PlanOptions = wanted.Options
	job.PendingHooks = wanted.Hooks
	job.Applied = wanted.AppliedHooks
	job.MaybeMissing = wanted.MaybeMissing
	job.Commands = true
	result, err := w.planner.Plan(ctx, job)
	if err != nil {
		return executor.Planned{}, err
	}
	if result.Read != nil {
		w.inspect(ctx, result)
	}
	p := result.Plan
	p.ID = wanted.ID
	p.Inputs = wanted.Inputs
	took := p.Made.Sub(wanted.Asked).Round(time.Millisecond)
	w.Log.Info("planned", "root", p.Root, "failed", p.Review == nil, "warm", result.Warm, "took", took)
	if result.Bundle == nil {
		return executor.Planned{Plan: p, Inventory: result.Inventory()}, nil
	}
	data, err := json.Marshal(result.Bundle)
	return executor.Planned{Plan: p, Sealed: w.opts.Box.Seal(data, p.Binding()), Inventory: result.Inventory()}, err
}

func (w *worksite) PlanForDrift(ctx context.Context, commit, root string) (executor.Planned, error) {
	if err := w.obtainCommit(ctx, commit); err != nil {
		return executor.Planned{}, fmt.Errorf("%w: %w", executor.ErrFetch, err)
	}
	// A drift check must not keep its checkouts, which would crowd out the warm checkouts of merge requests.
	defer func() { w.warnUnremoved(w.planner.Drop(w.Ref.Key())) }()
	job := w.job(record.Source{Tip: commit}, root, false)
	job.SkipChecks = true
	result, err := w.planner.Plan(ctx, job)
	if err != nil {
		return executor.Planned{}, err
	}
	made := executor.Planned{Plan: result.Plan, Inventory: result.Inventory()}
	if review := result.Plan.Review; review != nil {
		made.Unstable = result.Policy.PlanOptions().UnstableIn(review.Changes)
	}
	return made, nil
}

// unseal opens a step's saved plan.
func (w *worksite) unseal(ctx context.Context, step executor.Step) (*planner.Bundle, error) {
	sealed, err := step.Sealed(ctx)
	if err != nil {
		return nil, &storeError{err}
	}
	if sealed == nil {
		return nil, fmt.Errorf("%w: it is missing from the store", executor.ErrSavedPlan)
	}
	var saved planner.Bundle
	data, err := w.opts.Box.Open(sealed, step.Plan.Binding())
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", executor.ErrSavedPlan, err)
	}
	return &saved, nil
}

// storeError is a failure to read a saved plan from the store. The plan itself may be fine.
type storeError struct{ error }

func (e *storeError) Unwrap() error { return e.error }
