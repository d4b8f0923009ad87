package overview

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Result is what a run has done to one root.
type Result struct {
	Root string
	// Kind is empty for a repair or a restore, and for a root that the run has not come to.
	Kind record.PlanKind
	// Phase is Queued for a root that was not started.
	Phase record.Phase
}

// Results returns one result for each of RootPaths.
func (r Run) Results() (results []Result) {
	for _, root := range r.RootPaths() {
		results = append(results, r.Result(root))
	}
	return results
}

// Result returns what the run has done to a root, whatever became of its other roots.
func (r Run) Result(root string) Result {
	result := Result{Root: root, Phase: record.Queued}
	switch step := r.Step(root); {
	case step != nil:
		result.Kind = step.Kind
		result.Phase = step.Phase
	case r.Restore != nil:
		result.Phase = r.restorePhase(root)
	case r.Repair != nil && r.Running():
		result.Phase = record.Started
	case r.Repair != nil && !r.Started.IsZero():
		result.Phase = r.Phase
	}
	return result
}

func (r Run) restorePhase(root string) record.Phase {
	allAt := func(stage record.RestoreStage) bool {
		elsewhere := func(g *record.GuestRestore) bool { return g.Lost.Root == root && g.Stage != stage }
		return !slices.ContainsFunc(r.Restore.Guests, elsewhere)
	}
	switch {
	case allAt(record.RestoreDone):
		return record.Succeeded
	case allAt(record.RestoreWaiting):
		return record.Queued
	case r.Pending():
		return record.Started
	}
	return record.Failed
}

// Rollback reports whether all the run's plans return to the target branch's code.
func (r Run) Rollback() bool {
	forward := func(s *record.Step) bool { return s.Kind != record.Rollback }
	return len(r.Steps) > 0 && !slices.ContainsFunc(r.Steps, forward)
}

// Command returns "apply", "restore", or the name of a repair's command.
func (r Run) Command() string {
	switch {
	case r.Repair != nil:
		return r.Repair.Command
	case r.Restore != nil:
		return "restore"
	}
	return "apply"
}
