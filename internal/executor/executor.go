// Package executor is the only way to reach a checkout, an engine or a cluster. It fetches code, plans, backs up and
// applies. It decides nothing, and stores nothing but its own files.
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
	// ErrFetch wraps a failure to fetch commits. It says nothing about the plan, so the work is retried.
	ErrFetch = errors.New("the commits cannot be fetched")
	// ErrNoBranch and ErrNoCommit mean that the forge lacks what was to be fetched.
	ErrNoBranch = git.ErrNoBranch
	ErrNoCommit = git.ErrNoCommit
	// ErrSavedPlan wraps every reason for which a saved plan cannot be opened.
	ErrSavedPlan = errors.New("the saved plan cannot be used")
)

// Failure is the error output of an engine or a hook, with secrets masked. A retry would fail in the same way.
type Failure struct{ Errors []plan.Diagnostic }

func (f *Failure) Error() string { return f.Errors[0].Summary }

// Host is a machine that runs plans and applies.
type Host interface {
	// ID names its data folder, which is where a run's outcome is found after a restart.
	ID() string
	For(Target) Executor
	// CheckDisk fails when the disk is too full to plan or apply.
	CheckDisk() error
	// Prune removes the files of the applies that ended before a time, and are no longer needed.
	Prune(ctx context.Context, before time.Time) error
	// LiftProtection removes planwarden's protection from the backups that have expired and are not needed, in every
	// cluster.
	LiftProtection(context.Context, NeededArchives) error
}

// Target is a request, or a repository when the number is 0.
type Target struct {
	Ref record.Ref
	// Path is the repository's current path on the forge.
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
	// Plan makes and reviews a plan. The engine's errors are in the plan's Errors. A returned error is worth a retry.
	Plan(context.Context, record.PlanJob) (Planned, error)
	// PlanForDrift plans a root at a commit, and keeps nothing of it.
	PlanForDrift(ctx context.Context, commit, root string) (Planned, error)
	// Tidy removes the checkouts and commits of a merge request that has ended. They are fetched again if needed.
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
	// Survey finds the roots of a source that was fetched. An obstacle is a fault in that source, such as a merge
	// conflict. The survey is also returned if the fault did not keep it from being complete.
	Survey(context.Context, record.Source) (*survey.Survey, *record.Obstacle, error)
	// Causes finds the changed lines behind the findings of a source's roots. It fetches from branch if it must.
	Causes(ctx context.Context, source record.Source, branch string, roots []cause.Root) ([]cause.Cause, error)
	// PushRevert creates the branch that undoes a merged request. It returns a refusal if a retry cannot help.
	PushRevert(context.Context, Revert) (*record.Refusal, error)
}

// Planned is a plan that was made.
type Planned struct {
	// Plan does not list its root's own lock. The lifecycle adds that.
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
	// Earlier is the commit of an earlier attempt. An existing branch at that commit was pushed by planwarden.
	Earlier string
	// Save is called with the new commit before it is pushed.
	Save func(ctx context.Context, commit string) error
}
