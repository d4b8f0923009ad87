package message

import (
	"cmp"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/rules"
)

// The names of our commit statuses.
const (
	PlanStatus  = "planwarden/plan"
	ApplyStatus = "planwarden/apply"
)

// Statuses returns both commit statuses. Each is as bad as its worst root.
func Statuses(v View) []forge.Status {
	apply := forge.Status{Name: ApplyStatus, URL: cmp.Or(v.LastPage, v.Page, v.Request.Facts.URL)}
	plan := forge.Status{Name: PlanStatus, URL: cmp.Or(v.Page, v.Request.Facts.URL)}
	apply.State, apply.Description = v.applyStatus()
	plan.State, plan.Description = v.planStatus()
	return []forge.Status{apply, plan}
}

func (v View) planStatus() (forge.StatusState, string) {
	switch obstacle := v.Request.Obstacle; {
	case obstacle != nil && obstacle.Kind == record.Broken:
		return forge.Failure, obstacle.Title
	case obstacle != nil:
		return forge.Pending, obstacle.Title
	case v.Planning():
		return forge.Pending, "Planning"
	case len(v.where(gate.Root.Failed)) > 0:
		return forge.Failure, "The plan failed"
	case len(v.where(gate.Root.Blocked)) > 0:
		return forge.Failure, "A finding blocks the apply"
	case len(v.Roots) == 0:
		return forge.Success, "No root to plan"
	}
	return forge.Success, report.Headline(reviews(v.Roots)...)
}

func (v View) applyStatus() (forge.StatusState, string) {
	switch {
	case v.failed():
		return forge.Failure, outcomeTitle(v.Last)
	case v.appliesOnMerge() && v.Request.Obstacle == nil && !v.applying() && !v.Planning() && len(v.Unapplied()) > 0:
		// A pending status could keep the request from the merge that applies it.
		return forge.Success, "Applied after the merge"
	case v.Request.Obstacle != nil || v.applying() || len(v.Unapplied()) > 0:
		return forge.Pending, "Not applied yet"
	case len(v.masked()) > 0:
		return forge.Pending, "A destroy is planned in place of the code"
	case len(v.where(func(r gate.Root) bool { return r.Unsettled })) > 0:
		return forge.Success, "Applied, but changes remain"
	case len(v.where(func(r gate.Root) bool { return r.Applied })) > 0:
		return forge.Success, "Applied"
	}
	return forge.Success, "Nothing to apply"
}

func reviews(roots []gate.Root) (all []rules.Review) {
	for _, root := range roots {
		if root.Planned != nil && root.Planned.Review != nil {
			all = append(all, *root.Planned.Review)
		}
	}
	return all
}
