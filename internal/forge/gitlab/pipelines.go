package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// The sources of a pipeline that matter here.
const (
	// fromStatuses marks a pipeline that GitLab created to hold commit statuses, from planwarden or another system.
	fromStatuses = "external"
	fromRequest  = "merge_request_event"
)

type pipeline struct {
	ID         int64     `json:"id"`
	Project    int64     `json:"project_id"`
	SHA        string    `json:"sha"`
	Ref        string    `json:"ref"`
	Source     string    `json:"source"`
	Status     string    `json:"status"`
	YAMLErrors string    `json:"yaml_errors"`
	Created    time.Time `json:"created_at"`
}

// ofProjectCI reports whether the project's own CI configuration started the pipeline.
func (p pipeline) ofProjectCI() bool { return p.ID != 0 && p.Source != fromStatuses }

// mergeRef is where a merged-results pipeline runs, on a commit of its own.
func mergeRef(number int64) string { return fmt.Sprintf("refs/merge-requests/%d/merge", number) }

// joinable reports whether a status for the request's head can go into the
// pipeline. The token has no rights in a fork.
func (p pipeline) joinable(r forge.Request) bool {
	if r.Fork && p.Project != r.RepoID {
		return false
	}
	return p.SHA == r.Head || p.Ref == mergeRef(r.Number)
}

// headPipeline returns the pipeline that GitLab checks before a merge. It is
// zero when there is none that can be joined.
func (a *adapter) headPipeline(ctx context.Context, repo string, m mergeRequest) (pipeline, error) {
	r := m.convert(repo)
	p := m.Pipeline
	if !p.joinable(r) {
		return pipeline{}, nil
	}
	if p.SHA == r.Head {
		return p, nil
	}
	// After a push, GitLab goes on naming the merged-results pipeline of the commit before.
	type commit struct {
		Parents []string `json:"parent_ids"`
	}
	merge, err := one[commit](ctx, a, call{
		action: "read the merged result of " + subject(r),
		path:   projectPath(repo) + "/repository/commits/" + url.PathEscape(p.SHA),
	})
	if rest.Unavailable(err) || slices.Contains(merge.Parents, r.Head) {
		return p, nil
	}
	return pipeline{}, err
}

// pipelineByID reads a pipeline. If the token cannot read it, it is assumed to be for the merge request's head.
func (a *adapter) pipelineByID(ctx context.Context, r forge.Request, id int64) (pipeline, error) {
	if id == 0 {
		return pipeline{}, nil
	}
	p, err := one[pipeline](ctx, a, call{
		action: fmt.Sprintf("read pipeline %d of %s", id, r.Repo),
		path:   fmt.Sprintf("%s/pipelines/%d", projectPath(r.Repo), id),
	})
	if rest.Unavailable(err) {
		return pipeline{ID: id, SHA: r.Head}, nil
	}
	return p, err
}

// withNewPipelines lists the open merge requests whose pipeline was created at or after since, if the project
// requires pipelines to succeed. A new pipeline changes nothing in GitLab's list of merge requests.
func (a *adapter) withNewPipelines(ctx context.Context, repo string, since time.Time) ([]forge.Request, error) {
	s, err := a.settings(ctx, repo, rest.Longest)
	if err != nil || !s.PipelinesMustSucceed {
		return nil, err
	}
	newest, _, err := pages[pipeline](ctx, a, call{
		action: "list the pipelines of " + repo,
		path:   projectPath(repo) + "/pipelines",
	})(1)
	if err != nil && !rest.Unavailable(err) {
		return nil, err
	}
	isNew := func(p pipeline) bool { return p.ofProjectCI() && !p.Created.Before(since) }
	if !slices.ContainsFunc(newest, isNew) {
		return nil, nil
	}
	open, err := a.OpenRequests(ctx, repo)
	var changed []forge.Request
	for _, r := range open {
		if p := topPipeline(r, newest); isNew(p) {
			r.Pipeline = p.ID
			changed = append(changed, r)
		}
	}
	return changed, err
}

// topPipeline picks a merge request's pipeline as GitLab does: the newest merge request pipeline or, if there is
// none, the newest branch pipeline.
func topPipeline(r forge.Request, newestFirst []pipeline) (top pipeline) {
	for _, p := range newestFirst {
		onItsRef := p.Ref == headRef(r.Number) || p.Ref == mergeRef(r.Number) || p.Ref == r.Source && !r.Fork
		switch {
		case !onItsRef || !p.joinable(r):
		case p.Source == fromRequest:
			return p
		case top.ID == 0:
			top = p
		}
	}
	return top
}

// job is a job in a pipeline. A commit status is one too.
type job struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	Ref          string `json:"ref"`
	Status       string `json:"status"`
	AllowFailure bool   `json:"allow_failure"`
	Pipeline     int64  `json:"pipeline_id"`
}

// isProjectCI reports whether the job is not ours, and counts towards its pipeline's status.
func (j job) isProjectCI() bool {
	ignored := j.Status == "skipped" || j.Status == "manual" && j.AllowFailure
	return !ignored && !strings.HasPrefix(j.Name, forge.StatusPrefix)
}

// jobs lists the jobs of a commit in all its pipelines, newest first.
func (a *adapter) jobs(ctx context.Context, repo, sha string) ([]job, error) {
	jobs, err := list[job](ctx, a, call{
		action: fmt.Sprintf("list the statuses of %.8s in %s", sha, repo),
		path:   fmt.Sprintf("%s/repository/commits/%s/statuses", projectPath(repo), url.PathEscape(sha)),
	})
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Compare(b.ID, a.ID) })
	return jobs, err
}

// jobsIn lists the jobs of one pipeline.
func (a *adapter) jobsIn(ctx context.Context, repo string, p pipeline) ([]job, error) {
	if p.ID == 0 {
		return nil, nil
	}
	jobs, err := a.jobs(ctx, repo, p.SHA)
	// An old GitLab does not name a job's pipeline.
	return slices.DeleteFunc(jobs, func(j job) bool { return j.Pipeline != p.ID && j.Pipeline != 0 }), err
}
