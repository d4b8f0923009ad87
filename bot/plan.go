package bot

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/rules"
)

// straggling is how long finished plans wait for the request's other roots
// before they are shown without them.
const straggling = time.Minute

// wakePlan makes the plan that is wanted of one root.
func (s *scope) wakePlan(ctx context.Context, t task) (time.Duration, error) {
	request, err := read(ctx, s, func(c change) *record.Request {
		if root := c.request.Root(t.name); root == nil || c.tx.Plan(root.Plan) != nil {
			return nil
		}
		return c.request
	})
	if err != nil || request == nil {
		return 0, err
	}
	root := request.Root(t.name)
	job := s.planJob(request.Source, root)
	// The request may end while the checkout is in use.
	defer s.tidyIfOver(ctx)

	wanted, stop := s.while(ctx, func(c change) bool { return c.wants(root) && c.tx.Plan(root.Plan) == nil })
	defer stop()
	result, err := s.makePlan(wanted, job, request.Facts.Target)
	var full error
	if err != nil || result.Plan.Review == nil {
		full = s.CheckDisk()
	}
	switch {
	case wanted.Err() != nil:
		return 0, ctx.Err()
	case full != nil:
		// That is no fault of the request's. Another replica may have room, or this one later.
		return 0, retry.Always(full)
	case err != nil && (t.Failures < patience || t.awaitsFetch(err)):
		return 0, retry.Always(err)
	case err != nil:
		result.Plan = job.Blank()
		result.Plan.Errors = planner.Diagnose(err, s.opts.Secrets)
	}
	if result.Read != nil {
		s.inspect(wanted, result)
	}
	return 0, s.keepPlan(ctx, root, result)
}

func (s *scope) planJob(source record.Source, root *record.Root) planner.Job {
	if root.Rollback != 0 && !root.Destroy {
		source.Head = ""
	}
	job := s.job(source, root.Path, root.Destroy)
	job.Wishes, job.Owed = root.Wishes, owedHooks(root, source)
	job.Commands = true
	return job
}

// keepPlan stores a root's plan, if it is still the wanted one, and has it shown.
func (s *scope) keepPlan(ctx context.Context, root *record.Root, result planner.Result) error {
	p := result.Plan
	p.ID, p.Inputs, p.Locks = root.Plan, root.Inputs, append([]string{record.RootLock(s.ref, root.Path)}, p.Locks...)
	sealed, err := s.seal(p, result.Bundle)
	if err != nil {
		return err
	}
	s.log.Info("planned", "root", root.Path, "failed", p.Review == nil, "warm", result.Warm, "took", p.Made.Sub(root.Since).Round(time.Millisecond))
	return s.commit(ctx, func(c change) error {
		if !c.wants(root) || c.tx.Plan(p.ID) != nil {
			return nil
		}
		c.tx.AddPlan(p, sealed)
		c.tx.Then(func() { c.opts.Metrics.Planned(p, root.Since) })
		var at time.Time
		if slices.ContainsFunc(c.roots(), func(r gate.Root) bool { return r.Planned == nil }) {
			at = time.Now().Add(straggling)
		}
		c.tx.WakeAt(requestQueue, c.key(plannedKey), at)
		return nil
	})
}

// owedHooks returns the hooks that need an apply though the source does not show it.
func owedHooks(root *record.Root, source record.Source) (owed []rules.Hook) {
	if source.Head == "" {
		owed = slices.Clone(root.Hooks)
	}
	for _, name := range root.Unfinished {
		owed = append(owed, rules.Hook{Name: name, Unfinished: true})
	}
	return owed
}

func (s *scope) makePlan(ctx context.Context, job planner.Job, target string) (planner.Result, error) {
	if err := s.obtain(ctx, job.Source, target); err != nil {
		return planner.Result{}, err
	}
	return s.planner.Plan(ctx, job)
}
