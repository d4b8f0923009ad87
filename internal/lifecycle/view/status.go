package view

import (
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// The names of our commit statuses.
const (
	PlanStatusName  = forge.StatusPrefix + "plan"
	ApplyStatusName = forge.GateStatus
)

// Reason is why a commit status has its state.
type Reason int

// The reasons for the plan status, and then the reasons for the apply status.
const (
	Obstructed Reason = iota
	AgentOffline
	StillPlanning
	PlanFailed
	PlanBlocked
	NotPlanned
	NoRoots
	Planned

	ApplyFailed
	// SomethingMissing blocks the merge only of the request that lost the resource.
	SomethingMissing
	PartlyPlanned
	AppliedOnMerge
	NotApplied
	DestroyInPlaceOfCode
	ChangesRemain
	Applied
	NothingToApply
)

// Status is a commit status. The root with the worst result decides it.
type Status struct {
	State  forge.StatusState
	Reason Reason
}

// PlanStatus says whether the request's plans are ready, and can be applied.
func (v View) PlanStatus() Status {
	switch obstacle := v.Request.Obstacle; {
	case obstacle.Broken():
		return Status{forge.Failure, Obstructed}
	case obstacle != nil:
		return Status{forge.Pending, Obstructed}
	case v.Planning() && v.AgentOffline:
		return Status{forge.Pending, AgentOffline}
	case v.Planning():
		return Status{forge.Pending, StillPlanning}
	case v.Any(gate.Root.Failed):
		return Status{forge.Failure, PlanFailed}
	case v.Any(gate.Root.Blocked):
		return Status{forge.Failure, PlanBlocked}
	case len(v.Request.Unplanned) > 0:
		return Status{forge.Pending, NotPlanned}
	case len(v.Roots) == 0:
		return Status{forge.Success, NoRoots}
	}
	return Status{forge.Success, Planned}
}

// ApplyStatus says whether the request may be merged, as far as planwarden is concerned.
func (v View) ApplyStatus() Status {
	unapplied := len(v.Unapplied()) > 0
	undecided := v.Request.Obstacle != nil || v.Applying() || v.Planning()
	switch {
	case v.Failed():
		return Status{forge.Failure, ApplyFailed}
	case len(v.Lost()) > 0:
		return Status{forge.Pending, SomethingMissing}
	case len(v.Request.Unplanned) > 0 && v.Request.Obstacle == nil:
		return Status{forge.Pending, NotPlanned}
	case len(v.Partial()) > 0 && !undecided:
		return Status{forge.Pending, PartlyPlanned}
	case unapplied && !undecided && v.AppliesOnMerge():
		// A pending status could block the merge that starts the apply.
		return Status{forge.Success, AppliedOnMerge}
	case unapplied || undecided:
		return Status{forge.Pending, NotApplied}
	case len(v.Masked()) > 0:
		return Status{forge.Pending, DestroyInPlaceOfCode}
	case len(v.Missing) > 0:
		return Status{forge.Success, SomethingMissing}
	case v.Any(func(r gate.Root) bool { return r.Result == record.Unsettled }):
		return Status{forge.Success, ChangesRemain}
	case v.Any(gate.Root.WasApplied):
		return Status{forge.Success, Applied}
	}
	return Status{forge.Success, NothingToApply}
}
