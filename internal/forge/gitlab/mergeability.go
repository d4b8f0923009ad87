package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

const notApproved = "it lacks an approval that GitLab requires"

// obstacles describes each value of detailed_merge_status that blocks a merge.
var obstacles = map[string]string{
	"conflict":                   rest.Conflict,
	"need_rebase":                rest.Behind,
	"draft_status":               rest.Draft,
	"not_open":                   rest.NotOpen,
	"not_approved":               notApproved,
	"requested_changes":          "a reviewer has requested changes",
	"discussions_not_resolved":   "it has unresolved threads",
	"commits_status":             "its source branch is missing or has no commits",
	"merge_request_blocked":      "another merge request blocks it",
	"merge_time":                 "it may not be merged until a later time",
	"status_checks_must_pass":    "an external status check has not passed",
	"security_policy_violations": "it violates a security policy",
	"jira_association_missing":   "it names no Jira issue",
	"locked_paths":               "it changes a path that someone has locked",
	"locked_lfs_files":           "it changes an LFS file that someone has locked",
	"title_regex":                "its title does not match the project's pattern",
}

func (a *adapter) Mergeability(ctx context.Context, r forge.Request, ignore []string) (forge.Mergeability, error) {
	m, err := a.mergeRequest(ctx, r)
	if err != nil {
		return forge.Mergeability{}, err
	}
	var result forge.Mergeability
	switch m.MergeStatus {
	case "preparing", "unchecked", "checking", "approvals_syncing":
		result.Checking = true
	case "mergeable", "ci_must_pass", "ci_still_running":
		// CI is checked below, since it may be waiting only for an ignored status.
	case "discussions_not_resolved":
		if result.Obstacles, err = a.threadObstacles(ctx, r, m); err != nil {
			return forge.Mergeability{}, err
		}
	case "": // GitLab before 15.6.
		if m.HasConflicts {
			result.Obstacles = []string{rest.Conflict}
		}
	default:
		result.Obstacles = []string{cmp.Or(obstacles[m.MergeStatus], "GitLab reports "+m.MergeStatus)}
	}
	// The status names only the first check that fails, which may hide an approval rule.
	if m.MergeStatus != "mergeable" && m.State == "opened" {
		unmet, err := a.unmetRules(ctx, r)
		if err != nil {
			return forge.Mergeability{}, err
		}
		if len(unmet) > 0 && m.MergeStatus == "not_approved" {
			result.Obstacles = nil
		}
		result.Obstacles = append(result.Obstacles, unmet...)
	}
	checks, err := a.ciObstacles(ctx, r, m, ignore)
	if err != nil {
		return forge.Mergeability{}, err
	}
	result.Obstacles = append(result.Obstacles, checks...)
	return result, nil
}

// threadObstacles returns the obstacles of a merge request that has unresolved threads. It ignores our own threads,
// and then checks for obstacles that they hide, since GitLab names only the first check that fails.
func (a *adapter) threadObstacles(ctx context.Context, r forge.Request, m mergeRequest) ([]string, error) {
	found, err := a.threads(ctx, r)
	switch {
	case err != nil && !rest.Unavailable(err):
		return nil, err
	case len(found.gates)+len(found.lines) == 0,
		slices.ContainsFunc(found.others, thread.open), slices.ContainsFunc(found.lines, thread.hasOpenReply):
		return []string{obstacles[m.MergeStatus]}, nil
	case m.HasConflicts:
		return []string{rest.Conflict}, nil
	}
	s, err := a.settings(ctx, r.Repo, rest.Briefly)
	if err != nil || s.MergeMethod != "ff" && s.MergeMethod != "rebase_merge" {
		return nil, err
	}
	type distance struct {
		Behind int `json:"diverged_commits_count"`
	}
	d, err := one[distance](ctx, a, call{
		action: "read " + subject(r), path: requestPath(r),
		query: url.Values{"include_diverged_commits_count": {"true"}},
	})
	if d.Behind > 0 {
		return []string{rest.Behind}, nil
	}
	return nil, err
}

func (a *adapter) ciObstacles(ctx context.Context, r forge.Request, m mergeRequest, ignore []string) ([]string, error) {
	jobs, err := a.jobs(ctx, r.Repo, r.Head)
	if err != nil {
		return nil, err
	}
	// The commit may be on other branches and requests too.
	jobs = slices.DeleteFunc(jobs, func(j job) bool {
		return j.Ref != r.Source && j.Ref != headRef(r.Number) && j.Ref != ""
	})

	p := m.Pipeline
	mergedResults := p.Ref == mergeRef(r.Number) && p.SHA != m.SHA
	if mergedResults || p.Status == "failed" && p.SHA == m.SHA {
		own, err := a.jobsIn(ctx, r.Repo, p)
		if err != nil {
			return nil, err
		}
		if len(own) == 0 {
			// The pipeline could not start, or its jobs are hidden in a fork.
			own = []job{{Name: fmt.Sprintf("pipeline %d", p.ID), Status: p.Status}}
		}
		jobs = append(own, jobs...)
	}
	var found []string
	skip := slices.Clone(ignore)
	for _, j := range jobs {
		if !slices.Contains(skip, j.Name) {
			skip = append(skip, j.Name)
			found = append(found, jobObstacles(j)...)
		}
	}
	return found, nil
}

func jobObstacles(j job) []string {
	switch {
	case j.AllowFailure || j.Status == "success" || j.Status == "skipped":
		return nil
	case j.Status == "failed" || j.Status == "canceled":
		return []string{rest.CheckFailed(j.Name)}
	}
	return []string{rest.CheckUnfinished(j.Name)}
}
