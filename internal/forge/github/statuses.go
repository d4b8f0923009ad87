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
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	maxDescription = 140
	hiddenChecks   = "its check runs are hidden from the token, which needs to read Checks"
)

func (a *adapter) SetStatus(ctx context.Context, r forge.Request, status forge.Status) (int64, error) {
	if status.State == forge.Abandoned {
		return 0, nil
	}
	posted := &sdk.RepoStatus{Context: &status.Name, State: new(string(status.State)), Description: new(description(status.Description))}
	if status.URL != "" {
		posted.TargetURL = &status.URL
	}
	owner, name := split(r.Repo)
	_, response, err := a.client(r.Repo).Repositories.CreateStatus(ctx, owner, name, r.Head, posted)
	return 0, a.explain(fmt.Sprintf("set %s on %s", status.Name, subject(r)), response, err)
}

// description fits text to a status, in which GitHub refuses any character above U+FFFF.
func description(text string) string {
	text = strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return -1
		}
		return r
	}, markdown.Line(text))
	return markdown.Cut(strings.TrimSpace(text), maxDescription)
}

// Mergeability disregards the state "blocked": GitHub gives no reason for it,
// and an ignored status that the branch requires is enough to cause it.
func (a *adapter) Mergeability(ctx context.Context, r forge.Request, ignore []string) (forge.Mergeability, error) {
	pr, err := a.pull(ctx, r)
	if err != nil {
		return forge.Mergeability{}, err
	}
	var result forge.Mergeability
	switch {
	case pr.GetState() != "open":
		result.Obstacles = []string{rest.NotOpen}
	case pr.GetDraft():
		result.Obstacles = []string{rest.Draft}
	case pr.Mergeable == nil:
		result.Checking = true
	case !pr.GetMergeable():
		result.Obstacles = []string{rest.Conflict}
	case pr.GetMergeableState() == "behind":
		result.Obstacles = []string{rest.Behind}
	}
	statuses, err := a.statusObstacles(ctx, r, ignore)
	if err != nil {
		return forge.Mergeability{}, err
	}
	runs, err := a.checkRunObstacles(ctx, r)
	switch {
	case err == nil:
	case !rest.Unavailable(err):
		return forge.Mergeability{}, err
	case rest.Status(err) == http.StatusForbidden && pr.GetMergeableState() != "clean":
		runs = []string{hiddenChecks}
	}
	result.Obstacles = slices.Concat(result.Obstacles, statuses, runs)
	return result, nil
}

func (a *adapter) statusObstacles(ctx context.Context, r forge.Request, ignore []string) ([]string, error) {
	owner, name := split(r.Repo)
	statuses, err := list(a, "list the statuses of "+subject(r), func(page sdk.ListOptions) ([]*sdk.RepoStatus, *sdk.Response, error) {
		combined, response, err := a.client(r.Repo).Repositories.GetCombinedStatus(ctx, owner, name, r.Head, &page)
		if err != nil {
			return nil, response, err
		}
		return combined.Statuses, response, nil
	})
	var obstacles []string
	for _, status := range statuses {
		check := status.GetContext()
		switch {
		case status.GetState() == "success":
		case slices.ContainsFunc(ignore, func(ignored string) bool { return strings.EqualFold(ignored, check) }):
		case status.GetState() == "pending":
			obstacles = append(obstacles, rest.CheckUnfinished(check))
		default:
			obstacles = append(obstacles, rest.CheckFailed(check))
		}
	}
	return obstacles, err
}

func (a *adapter) checkRunObstacles(ctx context.Context, r forge.Request) ([]string, error) {
	owner, name := split(r.Repo)
	runs, err := list(a, "list the check runs of "+subject(r), func(page sdk.ListOptions) ([]*sdk.CheckRun, *sdk.Response, error) {
		found, response, err := a.client(r.Repo).Checks.ListCheckRunsForRef(ctx, owner, name, r.Head, &sdk.ListCheckRunsOptions{ListOptions: page})
		if err != nil || found == nil {
			return nil, response, err
		}
		return found.CheckRuns, response, nil
	})
	var obstacles []string
	for _, run := range runs {
		if run.GetStatus() != "completed" {
			obstacles = append(obstacles, rest.CheckUnfinished(run.GetName()))
		} else if !slices.Contains([]string{"success", "neutral", "skipped"}, run.GetConclusion()) {
			obstacles = append(obstacles, rest.CheckFailed(run.GetName()))
		}
	}
	return obstacles, err
}
