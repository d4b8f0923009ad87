package plans

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// mostReasons is how many of the changed files that a root reads are named.
const mostReasons = 5

// refresh asks for a new plan of a root, unless the one it has is still good.
func refresh(tx *lifecycle.Tx, root gate.Root, code Code) {
	facts := tx.Request().Facts
	inputs := followCode(tx, root.Root, code)
	// This request must not apply what other requests merge later.
	atMerge, compared := code.AtMerge[root.Path]
	finished := facts.State == forge.Merged && root.Head == facts.Head && root.Done() &&
		(!compared || atMerge.Inputs == root.Inputs)
	current := isCurrent(root, inputs)
	if code.Own != nil && (!root.WasApplied() || !finished && !current) {
		root.Hooks = code.Own[root.Path].Hooks
	}
	switch {
	case finished && !root.Reserved():
		root.Finish()
	case current:
		root.KeepPlan(facts.Head)
	case root.Reserved():
		root.Outdate()
	default:
		replan(tx, root, inputs)
	}
}

// followCode updates a root from the code, and returns the hash of the inputs that its plan must have.
func followCode(tx *lifecycle.Tx, root *record.Root, code Code) (inputs string) {
	_, exists := code.Roots[root.Path]
	if exists && root.Gone {
		root.Destroy = false
		root.Invalidate()
	}
	root.Gone = !exists
	found := code.Root(root.Path)
	if tx.Request().Facts.State == forge.Open || len(root.Why) == 0 {
		root.Why = why(found, tx.Request().NewOutputs)
	}
	if tx.Request().Facts.State == forge.Merged {
		// The target branch now has the request's version of the root. The merge must not lower what an apply needs.
		found.Ownership = found.Ownership.After(root.Ownership).After(code.Own[root.Path].Ownership)
	}
	root.Ownership = found.Ownership
	if root.Rollback != 0 && (FormerName(found) != "" || HasAnotherState(found)) {
		dropRollback(root) // The target branch has moved since the /rollback.
	}
	if root.Rollback == 0 {
		return found.Inputs
	}
	root.Destroy = found.OnTarget == ""
	return hashing.Sum("rollback", cmp.Or(found.OnTarget, found.Inputs))
}

// isCurrent reports whether a root's plan, made or not, still fits its code and its state.
func isCurrent(root gate.Root, inputs string) bool {
	switch {
	case root.State == record.RootStale || root.Invalidated() || root.Inputs != inputs:
		return false
	case root.State == record.RootPlanning:
		return true
	case root.Hold == nil:
		return !root.Overtaken
	case root.WasApplied():
		// Another request has applied this root since the hold was released, and may have undone this request's work.
		return false
	}
	// A held root is planned again when the hold ends. It is planned sooner only if its outdated plan would
	// wrongly show "no changes".
	return !root.Overtaken || !root.Empty() || root.Unreliable
}

// why lists the reasons for which a root is in the request.
func why(root survey.Root, newOutputs []string) []string {
	var lines []string
	for _, reason := range root.Why {
		lines = append(lines, reason.File+": "+reason.Text)
	}
	for _, path := range root.DependsOn {
		if len(root.Why) == 0 && slices.Contains(newOutputs, path) {
			lines = append(lines, path+": a dependency whose outputs were changed")
		}
	}
	return wording.AtMost(lines, mostReasons)
}

func replan(tx *lifecycle.Tx, root gate.Root, inputs string) {
	r := tx.Request()
	switch {
	case root.WasApplied():
		root.Previous = ""
	case root.Planned != nil && !root.Failed():
		root.Previous = root.Plan
	}
	if root.Plan != "" {
		tx.Records.DropBundle(root.Plan)
	}
	r.Plans++
	root.Outdate()
	root.AskForPlan(tx.Ref.Child(fmt.Sprint(r.Plans)), inputs, r.Facts.Head, tx.Now())
	tx.Records.PutPlanJob(tx.Ref, jobFor(tx, root.Root))
	tx.Records.Wake(lifecycle.PlanQueue, tx.Ref.Child(root.Path))
}

func jobFor(tx *lifecycle.Tx, root *record.Root) record.PlanJob {
	r := tx.Request()
	job := record.PlanJob{
		ID: root.Plan, Root: root.Path, Inputs: root.Inputs, Asked: root.Since,
		Source: r.Source, Target: r.Facts.Target, Destroy: root.Destroy, Options: root.PlanOptions,
		AppliedHooks: root.AppliedHooks,
	}
	if root.Rollback != 0 && !root.Destroy {
		job.Source.Head = ""
	}
	if job.Source.Head == "" {
		job.Hooks = slices.Clone(root.Hooks)
	}
	for _, name := range root.Unfinished {
		job.Hooks = append(job.Hooks, rules.Hook{Name: name, Unfinished: true})
	}
	for _, m := range tx.Records.Lock(record.RootLock(tx.Ref, root.Path)).Missing {
		// A partial plan does not look at the rest of the state.
		if m.Cause == record.MayBeGone && !root.Partial() {
			job.MaybeMissing = append(job.MaybeMissing, m.Address)
		}
	}
	return job
}
