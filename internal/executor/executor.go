// Package executor is the one way to reach a checkout, an engine or a cluster. It fetches code,
// plans, backs up and applies. It decides nothing, and stores nothing but its own files.
//
// Package local implements it on this machine, with packages planner, engine and sandbox.
// Package agent has another machine do that.
package executor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/rules/cause"
)

// AnyHead, given to Fetch, stands for whichever head the request has.
const AnyHead = git.AnyHead

var (
	// ErrFetch wraps a failure to get commits. It says nothing of a plan, so the work is tried again.
	ErrFetch = errors.New("the commits cannot be fetched")
	// ErrNoBranch and ErrNoCommit mean that the forge lacks what was to be fetched.
	ErrNoBranch = git.ErrNoBranch
	ErrNoCommit = git.ErrNoCommit
	// ErrSavedPlan wraps every reason for which a saved plan cannot be opened.
	ErrSavedPlan = errors.New("the saved plan cannot be used")
)

// Failure is an engine's or a hook's refusal, without secrets. Another try would get the same.
type Failure struct{ Errors []plan.Diagnostic }

func (f *Failure) Error() string { return f.Errors[0].Summary }

// Host is a machine that executes.
type Host interface {
	// ID names its data folder, which is where a run's outcome is found after a restart.
	ID() string
	For(Target) Executor
	// CheckDisk fails when the host can neither plan nor apply, for lack of room.
	CheckDisk() error
	// Prune removes the files of the applies that ended before a time, and are no longer needed.
	Prune(ctx context.Context, before time.Time) error
	// LiftProtection ends planwarden's protection of the backups that are past their time and not needed, in every cluster.
	LiftProtection(context.Context, NeededArchives) error
}

// Target is a request, or a repository when the number is 0.
type Target struct {
	Ref record.Ref
	// Path is the repository's on the forge today.
	Path string
	// ForgeKind and ForgeURL are those of its forge.
	ForgeKind, ForgeURL string
	Repo                config.Repo
	// Remote says how git reaches it now.
	Remote func(context.Context) (forge.Remote, error)
	// Relay is nil except on an agent, which gets submodules and LFS objects through its server.
	Relay *git.Relay
	Log   *slog.Logger
}

// Executor works on one target.
type Executor interface {
	Code
	Worksite
}

// Worksite is the part of an Executor that needs credentials and engines. An agent does it for its repositories.
type Worksite interface {
	// Plan makes and reviews a plan. What the engine refuses is in the plan's Errors. An error is worth another try.
	Plan(context.Context, record.PlanJob) (Planned, error)
	// PlanForDrift plans a root at a commit, and keeps nothing of it.
	PlanForDrift(ctx context.Context, commit, root string) (Planned, error)
	// Tidy frees the disk of a request that is over. Whatever needs its commits later fetches them again.
	Tidy(context.Context)
	// Run returns the files of the run with an ID. The caller calls Leave.
	Run(id int64) Run
}

// Code is a target's git repository.
type Code interface {
	// Fetch gets a branch and, unless head is empty, the request's head. It returns the branch's tip.
	Fetch(ctx context.Context, branch, head string) (tip string, err error)
	// Has reports whether commits were fetched.
	Has(ctx context.Context, commits ...string) bool
	MergeBase(ctx context.Context, a, b string) (string, error)
	// Survey finds the roots of a source that was fetched. An obstacle is a fault of that source.
	// The survey comes with it when the fault leaves it whole.
	Survey(context.Context, record.Source) (*survey.Survey, *record.Obstacle, error)
	// Causes finds the changed lines behind the findings of a source's roots. It fetches from branch if it must.
	Causes(ctx context.Context, source record.Source, branch string, roots []cause.Root) ([]cause.Cause, error)
	// PushRevert creates the branch that undoes a merged request. A refusal says why no further try would.
	PushRevert(context.Context, Revert) (*record.Refusal, error)
}

// Planned is a plan that was made.
type Planned struct {
	// Plan lacks its root's own lock, which is the lifecycle's to name.
	Plan *record.Plan
	// Sealed is the saved plan, encrypted for this record alone. It is nil when there is nothing to apply.
	Sealed []byte
	// Unstable lists what the repository's rules expect to differ in every plan.
	Unstable []string
	// Inventory is nil for a plan that failed.
	Inventory *plan.Inventory
}

// Revert is the commit that undoes a merged request.
type Revert struct {
	Merged          forge.Request
	Branch          string
	Author, Message string
	// Earlier is the commit of an earlier try. A branch that has it is ours.
	Earlier string
	// Save is told of the new commit before it is pushed.
	Save func(ctx context.Context, commit string) error
}
