// Package planning plans one root of a merge request.
package planning

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/requests"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Turn plans the root that a key names. It stops when a newer plan is requested.
func Turn(ctx context.Context, s *work.Scope, t work.Task) (time.Duration, error) {
	current := func(tx *lifecycle.Tx) record.PlanJob { return tx.Records.PlanJob(tx.Ref, t.Name) }
	job, err := lifecycle.Read(ctx, s.Scope, current)
	if err != nil || job.ID == "" {
		return 0, err
	}
	sites := s.Sites()
	if len(sites) == 0 {
		return work.AgentRecheck, nil
	}
	wanted, stop := s.While(ctx, func(tx *lifecycle.Tx) bool { return current(tx).ID == job.ID })
	defer stop()
	made, err := sites[0].Plan(wanted, job)
	if wanted.Err() != nil {
		return 0, tidyIfOver(ctx, s)
	}
	if errors.Is(err, executor.ErrDisconnected) {
		return work.AgentRecheck, nil
	}
	if !sites[0].Remote && (err != nil || made.Plan.Review == nil) {
		// A full disk is not a failed plan, so retry. Another replica may have space, or this one later.
		if full := s.Env.Host.CheckDisk(); full != nil {
			return 0, retry.Always(full)
		}
	}
	if err != nil && !givesUp(t, err) {
		return 0, retry.Always(err)
	}
	if err != nil {
		made = executor.Planned{Plan: job.FailedPlan([]plan.Diagnostic{{Summary: s.Explain(err)}}, time.Now())}
	}
	made.Plan.Dependents = dependents(ctx, s, made.Plan)
	stored, err := plans.Store(ctx, s.Scope, job, *made.Plan, made.Sealed, made.Inventory)
	if err == nil && !stored {
		err = tidyIfOver(ctx, s)
	}
	return 0, err
}

// givesUp reports whether an error is stored as a failed plan, instead of being retried. A failed fetch says nothing
// about the plan, so it is retried much longer.
func givesUp(t work.Task, err error) bool {
	if errors.Is(err, executor.ErrFetch) {
		return t.Lasting()
	}
	return t.Repeated()
}

// tidyIfOver removes the checkout of a request that ended while it was in use.
func tidyIfOver(ctx context.Context, s *work.Scope) error {
	over, err := lifecycle.Read(ctx, s.Scope, requests.Over)
	if over && err == nil {
		s.Tidy(ctx)
	}
	return err
}
