package bot

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// stage is a run's trees on this host, each initialized and holding its saved plan.
type stage struct {
	*scope
	task      task
	checkouts map[string]*planner.Checkout
	// ready is the judgement that let the run start.
	ready judgement
}

// fill stages every root before any is applied, so that one bad plan stops them all.
func (st *stage) fill(ctx context.Context, run *record.Run, j judgement) (*setback, error) {
	var stale []string
	for _, root := range j.Roots {
		// A plan made for this very run is never too old for it.
		if made := root.Planned.Made; made.Before(run.Received) && time.Since(made) > st.opts.Config.MaxPlanAge {
			stale = append(stale, root.Path)
			continue
		}
		moved := false
		co, err := st.add(ctx, j.request.Source, j.request.Facts.Target, root.Planned)
		if err == nil {
			moved, err = co.Stale(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errBundle):
			return &setback{refusals: []record.Refusal{message.BadBundle(root.Path, st.explain(err))}, replan: []string{root.Path}}, nil
		case err != nil && co != nil:
			return &setback{refusals: []record.Refusal{message.Unprepared(root.Path, co.Diagnose(err))}}, nil
		case err != nil:
			return nil, err
		case moved:
			stale = append(stale, root.Path)
		}
	}
	switch {
	case len(stale) == 0:
		return nil, nil
	case run.Replans >= mostReplans:
		return &setback{refusals: []record.Refusal{message.Restless(stale)}, replan: stale}, nil
	}
	return &setback{wait: "a fresh plan of " + markdown.Codes(stale), replan: stale}, nil
}

// add stages one plan. It returns the checkout as soon as there is one, even with an error.
func (st *stage) add(ctx context.Context, source record.Source, target string, p *record.Plan) (*planner.Checkout, error) {
	saved, err := st.unseal(ctx, p)
	if err != nil {
		return nil, err
	}
	source = p.CodeIn(source)
	if err := st.obtain(ctx, source, target); err != nil {
		return nil, err
	}
	co, err := st.planner.Stage(ctx, st.job(source, p.Root, p.Kind == record.Destroy || p.Ends), saved)
	if co != nil {
		st.checkouts[p.Root] = co
	}
	return co, err
}

// diagnose returns what went wrong, in a checkout unless that is nil.
func (st *stage) diagnose(co *planner.Checkout, err error) []plan.Diagnostic {
	if co == nil {
		return planner.Diagnose(err, st.opts.Secrets)
	}
	return co.Diagnose(err)
}

// checkoutAt returns the tree of a run's current step, which is staged again after a restart.
func (st *stage) checkoutAt(ctx context.Context, at position) (*planner.Checkout, error) {
	if co := st.checkouts[at.step.Root]; co != nil {
		return co, nil
	}
	return st.add(ctx, at.run.Source, at.target, at.plan)
}

// clear removes the trees. No engine may be at work in them.
func (st *stage) clear() {
	for _, co := range st.checkouts {
		st.warnUnremoved(co.Close())
	}
	clear(st.checkouts)
}

// leave lets go of the trees and keeps them, for an engine that may be at work.
func (st *stage) leave() {
	for _, co := range st.checkouts {
		co.Leave()
	}
}

// secretsOf returns what hides a plan's secrets. Without its bundle we don't
// know them, and return nil.
func (st *stage) secretsOf(ctx context.Context, p *record.Plan) (*redact.Redactor, error) {
	if co := st.checkouts[p.Root]; co != nil {
		return co.Redactor(), nil
	}
	saved, err := st.unseal(ctx, p)
	if errors.Is(err, errBundle) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return st.opts.Secrets.With(saved.Secrets...), nil
}
