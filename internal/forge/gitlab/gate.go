package gitlab

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// settings holds the project settings that decide what blocks a merge.
type settings struct {
	PipelinesMustSucceed bool `json:"only_allow_merge_if_pipeline_succeeds"`
	SkippedSucceeds      bool `json:"allow_merge_on_skipped_pipeline"`
	ThreadsMustResolve   bool `json:"only_allow_merge_if_all_discussions_are_resolved"`
	// MergeMethod is "merge", "rebase_merge" or "ff".
	MergeMethod string `json:"merge_method"`
	CIAccess    string `json:"builds_access_level"`
	CIConfig    string `json:"ci_config_path"`
}

// settings returns a project's settings, cached for up to maxAge. They are zero if the token cannot see the project.
func (a *adapter) settings(ctx context.Context, repo string, maxAge time.Duration) (settings, error) {
	return a.lastSettings.Recall(repo, maxAge, func() (settings, error) {
		p, err := a.project(ctx, repo)
		if rest.Unavailable(err) {
			return settings{}, nil
		}
		return p.settings, err
	})
}

func (a *adapter) MergeGate(ctx context.Context, repo string) (forge.MergeGate, error) {
	const (
		pipelines = `"Pipelines must succeed"`
		threads   = `"All threads must be resolved"`
		where     = " under Settings, Merge requests, Merge checks."
	)
	p, err := a.project(ctx, repo)
	switch {
	case err != nil:
		return forge.MergeGate{}, err
	case p.PipelinesMustSucceed && p.ThreadsMustResolve:
		return forge.MergeGate{By: pipelines + " and " + threads}, nil
	case p.PipelinesMustSucceed:
		remedy := "To cover a fork's pipeline too, switch on " + threads + where
		return forge.MergeGate{By: pipelines, Remedy: remedy}, nil
	case p.ThreadsMustResolve:
		return forge.MergeGate{By: threads}, nil
	}
	return forge.MergeGate{Remedy: "Switch on " + pipelines + " and " + threads + where}, nil
}

// posting is a status in GitLab's terms. Without a state, nothing is posted.
type posting struct {
	forge.Status
	state sdk.BuildStateValue
	// fallback is the state for an old GitLab that refuses "skipped".
	fallback sdk.BuildStateValue
}

// states maps our states to GitLab's. It avoids "running", which GitLab does not allow to change back to pending.
var states = map[forge.StatusState]sdk.BuildStateValue{
	forge.Pending: sdk.Pending, forge.Success: sdk.Success, forge.Failure: sdk.Failed,
}

// translate decides what to post for a status. The target's pipeline is zero if it does not exist yet. GitLab derives
// a pipeline's status from its jobs alone, so our successful job must not stand in for the project's CI. A skipped
// job has no effect on that status.
func (a *adapter) translate(ctx context.Context, t target, status forge.Status) (posting, error) {
	post := posting{Status: status, state: states[status.State]}
	p := t.pipeline
	s := t.settings
	if status.State == forge.Pending && p.ofProjectCI() && s.ThreadsMustResolve && !s.PipelinesMustSucceed {
		// The open thread blocks the merge. A pending job would only delay the test reports.
		post.state, post.fallback = sdk.Skipped, sdk.Pending
	}
	passes := status.State == forge.Success && s.PipelinesMustSucceed
	if !passes && p.Status != "failed" {
		return post, nil
	}
	jobs, err := a.jobsIn(ctx, t.request.Repo, p)
	switch {
	case err != nil:
		return posting{}, err
	case p.Status == "failed" && len(jobs) == 0:
		return posting{}, nil // The pipeline could not start, and adding a job would hide that.
	case !passes || slices.ContainsFunc(jobs, job.isProjectCI):
		return post, nil
	}
	if missing, err := a.missesCI(ctx, t); err != nil || !missing {
		return post, err
	}
	post.Description = "The project's own CI has not run for this commit. " + post.Description
	post.state, post.fallback = sdk.Skipped, sdk.Canceled
	if s.SkippedSucceeds {
		post.state = sdk.Canceled
	}
	return post, nil
}

// missesCI reports whether a pipeline without a job of the project's CI should hold back the merge.
func (a *adapter) missesCI(ctx context.Context, t target) (bool, error) {
	if t.pipeline.ofProjectCI() {
		return t.pipeline.YAMLErrors != "" || !t.settings.SkippedSucceeds, nil
	}
	return a.hasCI(ctx, t.request, t.settings)
}

// hasCI reports whether a request's target branch has a CI configuration, or was
// built by anything else, such as Auto DevOps or another CI system.
func (a *adapter) hasCI(ctx context.Context, r forge.Request, s settings) (bool, error) {
	if s.CIAccess != "disabled" {
		file := cmp.Or(s.CIConfig, ".gitlab-ci.yml")
		_, err := a.do(ctx, call{
			action: "look for " + file + " in " + r.Repo,
			path:   projectPath(r.Repo) + "/repository/files/" + sdk.PathEscape(file),
			query:  url.Values{"ref": {r.Target}},
		}, nil)
		if !rest.Unavailable(err) {
			return err == nil, err
		}
	}
	tip, err := a.Tip(ctx, r.Repo, r.Target)
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	jobs, err := a.jobs(ctx, r.Repo, tip)
	return slices.ContainsFunc(jobs, job.isProjectCI), err
}
