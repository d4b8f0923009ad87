package executor

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Step is one root's part in a run.
type Step struct {
	Plan *record.Plan
	// Source is the request's as the run was prepared, and Target its target branch.
	Source record.Source
	Target string
	// Sealed returns the saved plan, or nil if the store no longer has it.
	Sealed func(context.Context) ([]byte, error)
}

// Run is the checkouts, the backups and the engines of one run. One goroutine uses it.
// An engine outlives the process that started it, and any later Run on its host can follow it.
type Run interface {
	Restorer

	// Stage makes a fresh checkout that holds a step's saved plan, unless it has one. It reports
	// whether the state, the engine or the providers have moved since the plan was made.
	// The errors that another try would not change are ErrSavedPlan and *Failure.
	Stage(context.Context, Step) (stale bool, err error)

	// Unmet asks the cluster again for what a plan's replacements need, and lists what is missing, in plain text. It
	// fails if the cluster does not answer. The error holds no secret.
	Unmet(context.Context, *record.Plan) ([]string, error)
	// GuestsToBackUp returns the guests that a plan destroys, and those that the cluster shows would lose a disk.
	GuestsToBackUp(context.Context, *record.Plan) ([]cluster.Loss, error)
	// BackUp returns once every backup is done, or with the refusals of those that cannot be. It is safe to redo.
	BackUp(context.Context, Backups) ([]record.Refusal, error)
	// StopBackups stops the tasks that still run.
	StopBackups(context.Context, Backups) error

	// Start spawns the engine of a staged step. Its error is a *Failure.
	Start(Step) error
	// Await returns once a step's engine has ended.
	Await(context.Context, Step) error
	// Progress returns the step's progress, and a version that grows whenever the progress changes.
	Progress(context.Context, Step) (progress record.Progress, version int64, err error)
	// Stop interrupts the step's engine.
	Stop(Step, record.StopReason) error
	// Outcome returns how the step's engine has ended.
	Outcome(context.Context, Step) (record.Outcome, error)
	// Check plans an applied step again, and checks its guests in the cluster.
	Check(context.Context, Step) (record.Check, error)

	// OpenState makes a checkout in which a root's state can be repaired, and names that state's lock.
	OpenState(ctx context.Context, repair record.Repair, target string) (lock string, err error)
	// Repair carries a repair out in that checkout. Doing so twice does no harm. Its error is a *Failure.
	Repair(context.Context, record.Repair) error

	// Clear removes the run's checkouts, and those that an earlier process made for some roots.
	// No engine may be at work in them.
	Clear(ctx context.Context, roots ...string)
	// Leave releases the checkouts without removing them, since an engine may still be running in them.
	Leave()
}

// Backups are those of a run in one cluster. They are changed in place.
type Backups struct {
	List []*record.Backup
	// Steps are the steps that destroy these guests. A restore has no steps.
	Steps []Step
	// Reason goes into each archive's notes.
	Reason string
	Needed NeededArchives
	// Save makes List durable. No task is started before it has returned nil.
	Save func(context.Context) error
}
