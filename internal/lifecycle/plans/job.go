package plans

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// A finished plan waits this long for the request's other plans before the summary shows it. The wait grows with
// the roots that are left, so that the summary of a large request is not rewritten every minute.
const (
	stragglerWait        = time.Minute
	stragglerWaitPerRoot = time.Second
)

// Store commits the plan that a job has made, with its encrypted bundle, and reports whether that job was still wanted.
func Store(
	ctx context.Context, s *lifecycle.Scope, job record.PlanJob,
	made record.Plan, sealed []byte, guests *plan.Inventory,
) (bool, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (bool, error) {
		if tx.Records.PlanJob(tx.Ref, job.Root).ID != job.ID {
			return false, nil
		}
		p := finishJob(tx, job, made, sealed)
		missing.AfterPlan(tx, job, p)
		inventory.AfterPlan(tx, inventory.Reading{Root: job.Root, Locks: p.Locks, Began: job.Asked, Found: guests})
		tx.Observe(func(o lifecycle.Observer) { o.Planned(p, job.Asked) })
		var at time.Time
		if left := tx.Records.PlanJobsLeft(tx.Ref); left > 0 {
			at = tx.Now().Add(stragglerWait + time.Duration(left)*stragglerWaitPerRoot)
		}
		tx.Records.WakeAt(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews), at)
		return true, nil
	})
}

func finishJob(tx *lifecycle.Tx, job record.PlanJob, p record.Plan, sealed []byte) *record.Plan {
	p.ID = job.ID
	p.Inputs = job.Inputs
	p.Locks = append([]string{record.RootLock(tx.Ref, job.Root)}, p.Locks...)
	tx.Records.AddPlan(&p, sealed)
	tx.Records.DropPlanJob(tx.Ref, job.Root)
	return &p
}

// AdoptFinished gives the roots the plans that have been made for them. Only from then on is a plan shown.
func AdoptFinished(tx *lifecycle.Tx) {
	tx.Records.PrefetchPlans(tx.Request().Roots)
	for _, root := range tx.Request().Roots {
		if root.State == record.RootPlanning && tx.Records.Plan(root.Plan) != nil {
			root.AdoptPlan()
		}
	}
}

// Cancel marks the plans that are being made as failed, which stops their workers. It returns their roots.
func Cancel(tx *lifecycle.Tx, by string) (paths []string) {
	cause := []plan.Diagnostic{{Summary: "The plan was cancelled by " + by, Detail: "Comment /plan to plan again."}}
	for _, root := range tx.Request().Roots {
		if root.State == record.RootPlanning {
			job := jobFor(tx, root)
			finishJob(tx, job, *job.FailedPlan(cause, tx.Now()), nil)
			root.AdoptPlan()
			paths = append(paths, root.Path)
		}
	}
	return paths
}
