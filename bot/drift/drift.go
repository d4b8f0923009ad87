// Package drift plans the default branches of repositories, on their schedules or when someone asks.
package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/requests"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Scheduled returns the worker of the queue of scheduled checks. It drops the schedule of a repository that is no
// longer served. If the repository is served again, the poll schedules it again.
func Scheduled(env *work.Env) queue.Work {
	scoped := env.Scoped(work.Configured(turn))
	return func(ctx context.Context, t queue.Task) (time.Duration, error) {
		again, err := scoped(ctx, t)
		if !errors.Is(err, work.ErrUnserved) {
			return again, err
		}
		repo, _, _ := record.ParseKey(t.Key) // scoped has parsed it without an error.
		return 0, drift.Forget(ctx, &lifecycle.Scope{Service: env.Service, Ref: repo})
	}
}

func turn(ctx context.Context, s *work.Scope, t work.Task) (time.Duration, error) {
	due, err := lifecycle.Read(ctx, s.Scope, drift.Due)
	if err != nil || due.IsZero() {
		return 0, err
	}
	if wait := time.Until(due); wait > 0 {
		return wait, nil
	}
	check, failure := checkRepository(ctx, s)
	check.Lasting = check.Lasting || t.Lasting()
	if err := cmp.Or(ctx.Err(), drift.SaveScheduled(ctx, s.Scope, check)); err != nil || check.Lasting {
		return 0, err
	}
	return 0, retry.Always(failure)
}

// checkRepository plans every root that is not held. It returns a failure, and also puts its text in check.Trouble.
func checkRepository(ctx context.Context, s *work.Scope) (check drift.Check, failure error) {
	check.Began = time.Now()
	if failure := survey(ctx, s, &check); failure != nil {
		check.Trouble = s.Explain(failure)
		check.Gone = errors.Is(failure, forge.ErrNotFound)
		return check, failure
	}
	paths := slices.Sorted(maps.Keys(check.Roots))
	results := make([]drift.Result, len(paths))
	var planning errgroup.Group
	planning.SetLimit(max(1, s.Config.ParallelPlans/4))
	for i, path := range paths {
		planning.Go(func() error {
			results[i] = checkRoot(ctx, s, check, path)
			return nil
		})
	}
	_ = planning.Wait() // A root's error is its result.
	check.Results = results
	s.Log.Info("checked for drift", "roots", len(paths), "took", time.Since(check.Began).Round(time.Millisecond))
	return check, nil
}

// survey sets the check's default branch, commit and roots.
func survey(ctx context.Context, s *work.Scope, check *drift.Check) (err error) {
	if s.Repo.Broken != "" {
		return work.ErrBrokenSettings
	}
	if err := checkPath(ctx, s); err != nil {
		return err
	}
	if len(s.Sites()) == 0 {
		return errNoAgent(s)
	}
	if check.Branch, err = s.Forge.DefaultBranch(ctx, s.Path); err != nil {
		return err
	}
	err = executor.ErrNoBranch
	if check.Branch != "" {
		check.Commit, err = s.Code.Fetch(ctx, check.Branch, "")
	}
	if errors.Is(err, executor.ErrNoBranch) {
		// An empty repository has no roots, which is no error. If it had a commit before, its default branch may be
		// changing.
		last, readErr := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) string {
			return tx.Records.Drift(tx.Ref).Commit
		})
		if last == "" {
			return readErr
		}
	}
	if err != nil {
		return err
	}
	found, obstacle, err := s.Code.Survey(ctx, record.Source{Tip: check.Commit})
	if obstacle != nil {
		check.Lasting = true
		return errors.New(obstacle.Cause)
	}
	if err == nil {
		check.Roots = found.Roots
	}
	return err
}

// checkPath fails if the repository was renamed, since another one may have its old path now. It notes the new path
// for the next try.
func checkPath(ctx context.Context, s *work.Scope) error {
	if s.RepoID == 0 {
		return nil
	}
	found, err := s.Forge.RepoByID(ctx, s.RepoID)
	if err != nil || strings.EqualFold(found.Path, s.Path) {
		return err
	}
	renamed := fmt.Errorf("%s was renamed to %s", s.Path, found.Path)
	return errors.Join(renamed, requests.Rename(ctx, s.Scope, found.Path))
}

func checkRoot(ctx context.Context, s *work.Scope, check drift.Check, path string) (result drift.Result) {
	failed := func(cause string) drift.Result {
		return drift.Result{Path: path, Errors: []plan.Diagnostic{{Summary: cause}}}
	}
	// The queue does not recover a panic in this goroutine. Without this, an overdue check would crash every start.
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("cannot check a root", "root", path, "error", fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			result = failed("planwarden had an internal error on this root: ask the operator to check its log")
		}
	}()
	held, err := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) *record.LeftOutRoot {
		return drift.LeftOut(tx, check, drift.Result{Path: path})
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return failed(s.Explain(err))
	}
	if held != nil {
		return drift.Result{Path: path, Held: held}
	}
	sites := s.Sites()
	if len(sites) == 0 {
		return failed(errNoAgent(s).Error())
	}
	made, err := sites[0].PlanForDrift(ctx, check.Commit, path)
	if err != nil {
		return failed(s.Explain(err))
	}
	result = drift.Judge(made.Plan, made.Unstable)
	result.Guests = made.Inventory
	return result
}

func errNoAgent(s *work.Scope) error {
	return fmt.Errorf("no agent %s that serves this repository is connected to this instance: "+
		"run `planwarden doctor --agent` on its host, or with several instances try again", s.Repo.Agent)
}
