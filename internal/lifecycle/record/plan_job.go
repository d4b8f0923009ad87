package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// PlanJob is a plan that was asked for and is not made yet. It has all that planning needs, so that the cost of
// planning one root does not grow with the request's other roots.
type PlanJob struct {
	// ID is the ID that the plan will have. It is empty when no plan is wanted.
	ID     string    `json:"id"`
	Root   string    `json:"root"`
	Inputs string    `json:"inputs"`
	Asked  time.Time `json:"asked"`
	Source Source    `json:"source"`
	// Target is the request's target branch.
	Target  string      `json:"target"`
	Destroy bool        `json:"destroy,omitempty"`
	Options PlanOptions `json:"options"`
	// MaybeMissing lists the addresses of the resources that may be gone.
	MaybeMissing []string `json:"doubted,omitempty"`
	// Hooks are the hooks that need an apply, although the source does not show that.
	Hooks []rules.Hook `json:"hooks,omitempty"`
	// AppliedHooks are as in Root.
	AppliedHooks []rules.Hook `json:"applied_hooks,omitempty"`
}

// FailedPlan returns the job's outcome when no plan could be made.
func (j PlanJob) FailedPlan(errors []plan.Diagnostic, now time.Time) *Plan {
	p := &Plan{Kind: Change, Root: j.Root, Source: j.Source, Made: now, Errors: errors}
	switch {
	case j.Options.Rollback != 0:
		p.Kind = Rollback
		p.Ends = j.Destroy
	case j.Destroy:
		p.Kind = Destroy
	}
	return p
}

func planJobKey(ref Ref, root string) string { return planJobPrefix + ref.Key() + ":" + root }

// PlanJob returns the job of a request's root.
func (tx *Tx) PlanJob(ref Ref, root string) PlanJob {
	return *mutable[PlanJob](tx, planJobKey(ref, root))
}

// PlanJobsLeft counts a request's jobs.
func (tx *Tx) PlanJobsLeft(ref Ref) int { return *tx.planJobCount(ref) }

func (tx *Tx) planJobCount(ref Ref) *int { return mutable[int](tx, planJobCountPrefix+ref.Key()) }

// PutPlanJob stores a job in place of its root's last one.
func (tx *Tx) PutPlanJob(ref Ref, job PlanJob) {
	stored := mutable[PlanJob](tx, planJobKey(ref, job.Root))
	if stored.ID == "" {
		*tx.planJobCount(ref)++
	}
	*stored = job
}

// DropPlanJob deletes a root's job, if it has one. The worker that has the job then stops.
func (tx *Tx) DropPlanJob(ref Ref, root string) {
	if tx.PlanJob(ref, root).ID != "" {
		*tx.planJobCount(ref)--
		tx.Delete(planJobKey(ref, root))
	}
}
