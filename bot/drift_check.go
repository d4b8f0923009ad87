package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/report/drift"
)

// driftCheck is one look at a default branch.
type driftCheck struct {
	// began is before the branch was fetched.
	began          time.Time
	branch, commit string
	roots          map[string]survey.Root
	looks          []drift.Look
	// err, unless nil, kept every root from being planned. A lasting one is reported.
	err     error
	lasting bool
}

// lookForDrift plans every root that is not held. It fails only when ctx ends.
func (s *scope) lookForDrift(ctx context.Context) (driftCheck, error) {
	check := driftCheck{began: time.Now()}
	check.err = s.surveyDefaultBranch(ctx, &check)
	if _, check.lasting = errors.AsType[*planner.ProjectError](check.err); check.err != nil {
		return check, ctx.Err()
	}
	paths := codeSurvey{roots: check.roots}.paths()
	check.looks = make([]drift.Look, len(paths))
	var planning sync.WaitGroup
	slots := make(chan struct{}, max(1, s.opts.Config.ParallelPlans/4))
	for i, path := range paths {
		slots <- struct{}{}
		planning.Go(func() {
			defer func() { <-slots }()
			check.looks[i] = s.lookAtRoot(ctx, check, path)
		})
	}
	planning.Wait()
	s.log.Info("checked for drift", "roots", len(paths), "took", time.Since(check.began).Round(time.Millisecond))
	return check, ctx.Err()
}

func (s *scope) surveyDefaultBranch(ctx context.Context, check *driftCheck) (err error) {
	if check.branch, err = s.forge.DefaultBranch(ctx, s.path); err != nil {
		return err
	}
	if err = git.ErrNoBranch; check.branch != "" {
		check.commit, err = s.fetch(ctx, check.branch, "")
	}
	if errors.Is(err, git.ErrNoBranch) {
		// A repository that is still empty has no roots. One that had some may be changing its default branch.
		last, readErr := read(ctx, s, func(c change) string { return c.tx.Drift(c.ref).Commit })
		if last == "" {
			return readErr
		}
	}
	if err != nil {
		return err
	}
	found, err := s.planner.Survey(ctx, s.plannerRepo(), record.Source{Tip: check.commit})
	if err == nil {
		check.roots = found.Roots
	}
	return err
}

func (s *scope) lookAtRoot(ctx context.Context, check driftCheck, path string) (look drift.Look) {
	// This runs outside the worker's guard, and an overdue check would end every start anew.
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("cannot check a root", "root", path, "error", fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			look = drift.Look{Path: path, Errors: []plan.Diagnostic{{Summary: "planwarden failed on this root; its log says where"}}}
		}
	}()
	look.Path = path
	job := s.job(record.Source{Tip: check.commit}, path, false)
	var result planner.Result
	held, err := read(ctx, s, func(c change) string { return c.heldFrom(check, look) })
	if look.Held = held; err == nil && held != "" {
		return look
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		// The scope's owner is no request's, and its checkouts would crowd out their warm ones.
		defer func() { s.warnUnremoved(s.planner.Drop(job.Owner)) }()
		result, err = s.planner.Plan(ctx, job)
	}
	if err != nil {
		return drift.Look{Path: path, Errors: planner.Diagnose(err, s.opts.Secrets)}
	}
	return drift.Judge(result.Plan, result.Policy.PlanOptions().Unstable)
}

// heldFrom says why a root need not match the commit that is checked, or returns "".
func (c change) heldFrom(check driftCheck, look drift.Look) string {
	for _, name := range append([]string{record.RootLock(c.ref, look.Path)}, look.Locks...) {
		switch lock := c.tx.Lock(name); {
		case record.IsGroupLock(name):
		case lock.Holder != nil:
			return "it is held by " + lock.Holder.Name
		case len(lock.Line) > 0:
			return "an apply is under way"
		case lock.Changed.After(check.began):
			return "it was applied to or released during the check"
		}
	}
	for _, needed := range check.roots[look.Path].DependsOn {
		if holder := c.tx.Lock(record.RootLock(c.ref, needed)).Holder; holder != nil && slices.Contains(c.tx.Request(holder.Ref).NewOutputs, needed) {
			return "it reads outputs of " + needed + " that " + holder.Name + " has changed"
		}
	}
	return ""
}

// noteDrift stores what a check found, unless a later one was quicker, and has it reported.
func (c change) noteDrift(check driftCheck) {
	last, report := c.tx.Drift(c.ref), c.tx.DriftReport(c.ref)
	if last.Checked.After(check.began) {
		return
	}
	before := *report
	last.Repo, last.Path, last.Trouble = c.ref, c.path, ""
	if check.err != nil {
		if last.Trouble = c.explain(check.err); check.lasting {
			report.Obstacle = last.Trouble
			c.reportDrift(drift.Compare(&before, report))
		}
		return
	}
	looks := slices.Clone(check.looks)
	for i, look := range looks {
		looks[i].Held = cmp.Or(look.Held, c.heldFrom(check, look))
	}
	report.Findings, report.Obstacle = drift.Fold(before.Findings, looks, check.began), ""
	last.Checked, last.Branch, last.Commit = check.began, check.branch, check.commit
	drift.Tally(last, looks, report.Findings)
	c.reportDrift(drift.Compare(&before, report))
	if last.Clean > 0 && !slices.ContainsFunc(looks, func(look drift.Look) bool { return look.Held != "" }) {
		c.closeInheritedIssue()
	}
}
