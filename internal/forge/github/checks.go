package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// check is a commit status, a check run or a job of Actions.
type check struct {
	name             string
	finished, passed bool
}

func runCheck(name, status, conclusion string) check {
	passed := slices.Contains([]string{"success", "neutral", "skipped"}, conclusion)
	return check{name: name, finished: status == "completed", passed: passed}
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// checksRemedy names the permission that shows check runs. A fine-grained token cannot have Checks.
func (a *adapter) checksRemedy() string {
	if a.app != nil {
		return "the App needs the permission checks: read"
	}
	return "a fine-grained token needs to read Actions"
}

// checkObstacles returns an obstacle for each check that has failed or is unfinished. If clean is true, GitHub has
// reported that all checks passed, so check runs that the token cannot read do not matter.
func (a *adapter) checkObstacles(ctx context.Context, r forge.Request, ignore []string, clean bool) ([]string, error) {
	statuses, err := a.statuses(ctx, r)
	if err != nil {
		return nil, err
	}
	var unseen []string
	runs, err := a.checkRuns(ctx, r)
	if rest.Unavailable(err) && rest.Status(err) == http.StatusForbidden && !clean {
		runs, unseen, err = a.checksFromActions(ctx, r, statuses, ignore)
	}
	if err != nil && !rest.Unavailable(err) {
		return nil, err
	}
	var obstacles []string
	for _, c := range slices.Concat(statuses, runs) {
		switch {
		case c.passed || containsFold(ignore, c.name):
		case c.finished:
			obstacles = append(obstacles, rest.CheckFailed(c.name))
		default:
			obstacles = append(obstacles, rest.CheckUnfinished(c.name))
		}
	}
	return append(obstacles, unseen...), nil
}

// checksFromActions reads the jobs of GitHub Actions, for a token that cannot read check runs. It also returns an
// obstacle for each required check that may belong to another App.
func (a *adapter) checksFromActions(
	ctx context.Context, r forge.Request, statuses []check, ignore []string,
) (jobs []check, unseen []string, err error) {
	jobs, err = a.actionsJobs(ctx, r)
	if rest.Unavailable(err) && rest.Status(err) == http.StatusForbidden {
		return nil, []string{"its check runs are hidden: " + a.checksRemedy()}, nil
	} else if err != nil && !rest.Unavailable(err) {
		return nil, nil, err
	}
	required, err := a.requiredChecks(ctx, r.Repo, r.Target)
	known := slices.Concat(ignore, rest.Map(slices.Concat(statuses, jobs), func(c check) string { return c.name }))
	for _, name := range required {
		if !containsFold(known, name) {
			unseen = append(unseen, "the required check "+name+" has not started, or belongs to a GitHub App "+
				"(reading an App's checks needs a classic token or the permission checks: read)")
		}
	}
	return jobs, unseen, err
}

func (a *adapter) statuses(ctx context.Context, r forge.Request) ([]check, error) {
	owner, name := split(r.Repo)
	action := "list the statuses of " + subject(r)
	statuses, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.RepoStatus, *sdk.Response, error) {
		combined, response, err := a.client(r.Repo).Repositories.GetCombinedStatus(ctx, owner, name, r.Head, &page)
		if err != nil {
			return nil, response, err
		}
		return combined.Statuses, response, nil
	})
	return rest.Map(statuses, func(s *sdk.RepoStatus) check {
		return check{name: s.GetContext(), finished: s.GetState() != "pending", passed: s.GetState() == "success"}
	}), err
}

// checkRuns lists the head's check runs, without those that newer runs have superseded. GitHub drops those only
// within a check suite, and a workflow that is triggered again creates a new suite.
func (a *adapter) checkRuns(ctx context.Context, r forge.Request) ([]check, error) {
	owner, name := split(r.Repo)
	action := "list the check runs of " + subject(r)
	runs, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.CheckRun, *sdk.Response, error) {
		options := &sdk.ListCheckRunsOptions{ListOptions: page}
		found, response, err := a.client(r.Repo).Checks.ListCheckRunsForRef(ctx, owner, name, r.Head, options)
		if err != nil || found == nil {
			return nil, response, err
		}
		return found.CheckRuns, response, nil
	})
	if err != nil {
		return nil, err
	}
	// Two workflows can each have a job of one name. Only Actions tells them apart.
	workflows := map[int64]int64{}
	identity := func(run *sdk.CheckRun) string {
		return fmt.Sprint(run.GetApp().GetID(), " ", workflows[run.GetCheckSuite().GetID()], " ", run.GetName())
	}
	if len(newestOfEach(runs, identity)) < len(runs) {
		workflowRuns, err := a.workflowRuns(ctx, r)
		if err != nil && !rest.Unavailable(err) {
			return nil, err
		}
		for _, run := range workflowRuns {
			workflows[run.GetCheckSuiteID()] = run.GetWorkflowID()
		}
	}
	return rest.Map(newestOfEach(runs, identity), func(run *sdk.CheckRun) check {
		return runCheck(run.GetName(), run.GetStatus(), run.GetConclusion())
	}), nil
}

// newestOfEach keeps only the item with the highest ID for each identity.
func newestOfEach[T interface{ GetID() int64 }](items []T, identity func(T) string) []T {
	newest := map[string]int64{}
	for _, item := range items {
		newest[identity(item)] = max(newest[identity(item)], item.GetID())
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return item.GetID() < newest[identity(item)] })
}

func (a *adapter) workflowRuns(ctx context.Context, r forge.Request) ([]*sdk.WorkflowRun, error) {
	owner, name := split(r.Repo)
	action := "list the workflow runs of " + subject(r)
	return list(a, action, func(page sdk.ListOptions) ([]*sdk.WorkflowRun, *sdk.Response, error) {
		options := &sdk.ListWorkflowRunsOptions{HeadSHA: r.Head, ListOptions: page}
		found, response, err := a.client(r.Repo).Actions.ListRepositoryWorkflowRuns(ctx, owner, name, options)
		if err != nil {
			return nil, response, err
		}
		return found.WorkflowRuns, response, nil
	})
}

// actionsJobs lists the jobs of each workflow's newest run.
func (a *adapter) actionsJobs(ctx context.Context, r forge.Request) (checks []check, err error) {
	runs, err := a.workflowRuns(ctx, r)
	if err != nil {
		return nil, err
	}
	owner, name := split(r.Repo)
	workflow := func(run *sdk.WorkflowRun) string { return fmt.Sprint(run.GetWorkflowID(), " ", run.GetEvent()) }
	for _, run := range newestOfEach(runs, workflow) {
		action := "list the jobs of " + subject(r)
		jobs, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.WorkflowJob, *sdk.Response, error) {
			options := &sdk.ListWorkflowJobsOptions{ListOptions: page}
			found, response, err := a.client(r.Repo).Actions.ListWorkflowJobs(ctx, owner, name, run.GetID(), options)
			if err != nil {
				return nil, response, err
			}
			return found.Jobs, response, nil
		})
		if err != nil {
			return nil, err
		}
		if len(jobs) == 0 { // The run is queued, or could not start.
			checks = append(checks, runCheck(run.GetName(), run.GetStatus(), run.GetConclusion()))
		}
		for _, job := range jobs {
			checks = append(checks, runCheck(job.GetName(), job.GetStatus(), job.GetConclusion()))
		}
	}
	return checks, nil
}
