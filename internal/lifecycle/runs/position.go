package runs

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Position is the current step of a started run.
type Position struct {
	Run *record.Run
	// Step is the first step that is not both applied and checked, or nil. Plan is its plan.
	Step *record.Step
	Plan *record.Plan
}

// PositionOf returns the position of one of the request's runs.
func PositionOf(tx *lifecycle.Tx, id int64) Position {
	at := Position{Run: tx.Run(id)}
	at.Step = at.Run.Current()
	if at.Step != nil {
		at.Plan = tx.Records.Plan(at.Step.Plan)
	}
	return at
}

// Host is what a replica knows of itself.
type Host struct {
	ID string
	// Overdue is true once a shutdown has waited as long as it may.
	Overdue bool
	// Unspawned is true when the replica committed the step as started, or tried to, and has not spawned the engine.
	Unspawned bool
}

// Action is what a replica does next for a started run.
type Action string

// The actions, each with the function that commits it.
const (
	Rest     Action = "rest"
	Adopt    Action = "adopt"    // TakeOver
	Conclude Action = "conclude" // Finish
	GiveWay  Action = "give way" // StopForShutdown
	Launch   Action = "launch"   // BeginStep
	Relaunch Action = "relaunch" // Requeue
	Follow   Action = "follow"   // SaveProgress, then EndStep
	Check    Action = "check"    // SaveCheck
)

// Next returns what a host does at this position.
func (at Position) Next(host Host) Action {
	run := at.Run
	step := at.Step
	switch {
	case run.Phase != record.Started && run.Phase != record.Unknown:
		return Rest
	case run.Host != host.ID && run.Phase == record.Unknown:
		return Rest
	case run.Host != host.ID:
		return Adopt
	case step == nil || step.Phase == record.Queued && run.Cancelled():
		return Conclude
	case step.Phase == record.Queued && host.Overdue:
		return GiveWay
	case step.Phase == record.Queued:
		return Launch
	case step.Phase == record.Succeeded:
		return Check
	case step.Phase == record.Started && host.Unspawned:
		return Relaunch
	}
	return Follow
}

// move commits a change to a run, unless someone else has moved it since at was read.
func move(ctx context.Context, s *lifecycle.Scope, at Position, change func(*lifecycle.Tx, Position) error) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		now := PositionOf(tx, at.Run.ID)
		if !now.same(at) {
			return lifecycle.ErrOvertaken
		}
		return change(tx, now)
	})
}

func (at Position) same(other Position) bool {
	switch {
	case at.Run.Phase != other.Run.Phase || at.Run.Host != other.Run.Host:
		return false
	case at.Step == nil || other.Step == nil:
		return at.Step == other.Step
	case at.Step.Root != other.Step.Root || at.Step.Phase != other.Step.Phase:
		return false
	}
	// Preparing a root's checkout can take minutes, and a /cancel meanwhile must keep its engine from starting.
	return at.Step.Phase != record.Queued || at.Run.Cancelled() == other.Run.Cancelled()
}
