package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// touchInterval is how long after one change of a merge request's update time GitLab may skip the next change.
const touchInterval = time.Minute

type mergeRequest struct {
	IID            int64     `json:"iid"`
	Title          string    `json:"title"`
	URL            string    `json:"web_url"`
	Author         user      `json:"author"`
	State          string    `json:"state"`
	Draft          bool      `json:"draft"`
	WorkInProgress bool      `json:"work_in_progress"`
	SHA            string    `json:"sha"`
	SourceBranch   string    `json:"source_branch"`
	TargetBranch   string    `json:"target_branch"`
	SourceProject  int64     `json:"source_project_id"`
	TargetProject  int64     `json:"target_project_id"`
	Updated        time.Time `json:"updated_at"`
	Merged         time.Time `json:"merged_at"`
	MergeStatus    string    `json:"detailed_merge_status"`
	HasConflicts   bool      `json:"has_conflicts"`
	Labels         []string  `json:"labels"`
	Notes          int       `json:"user_notes_count"`
	Squash         bool      `json:"squash_on_merge"`
	MergeCommit    string    `json:"merge_commit_sha"`
	SquashCommit   string    `json:"squash_commit_sha"`
	// ThreadsResolved is also true if the project does not require resolved threads.
	ThreadsResolved bool `json:"blocking_discussions_resolved"`
	// MergedBy is the older name of MergeUser, which is also set while an auto-merge waits.
	MergeUser  user `json:"merge_user"`
	MergedBy   user `json:"merged_by"`
	References struct {
		Full string `json:"full"`
	} `json:"references"`
	// Listings have neither of the following.
	DiffRefs diffRefs `json:"diff_refs"`
	Pipeline pipeline `json:"head_pipeline"`
}

func (m mergeRequest) convert(repo string) forge.Request {
	current, _, _ := strings.Cut(m.References.Full, "!")
	r := forge.Request{
		Repo: cmp.Or(current, repo), RepoID: m.TargetProject, Number: m.IID, Title: m.Title, URL: m.URL,
		Author: m.Author.convert(), Draft: m.Draft || m.WorkInProgress, Fork: m.SourceProject != m.TargetProject,
		Head: m.SHA, Source: m.SourceBranch, Target: m.TargetBranch, Base: m.DiffRefs.Base,
		Updated: m.Updated, MergedAt: m.Merged, Labels: m.Labels, Notes: m.Notes,
	}
	switch m.State {
	case "opened", "locked": // A request is locked while it is being merged, which can still fail.
		r.State = forge.Open
	case "merged":
		r.State = forge.Merged
		r.MergedBy = cmp.Or(m.MergeUser, m.MergedBy).convert()
		// A fast-forward has no merge commit.
		r.MergeCommit = cmp.Or(m.MergeCommit, m.SquashCommit, m.SHA)
	case "closed":
		r.State = forge.Closed
	}
	if m.Pipeline.joinable(r) {
		r.Pipeline = m.Pipeline.ID
	}
	return r
}

func (a *adapter) OpenRequests(ctx context.Context, repo string) ([]forge.Request, error) {
	requests, err := list[mergeRequest](ctx, a, call{
		action: "list the merge requests of " + repo, path: projectPath(repo) + "/merge_requests",
		query: url.Values{"state": {"opened"}},
	})
	return convertRequests(repo, requests, err)
}

func convertRequests(repo string, listed []mergeRequest, err error) ([]forge.Request, error) {
	requests := rest.Map(listed, func(m mergeRequest) forge.Request { return m.convert(repo) })
	return requests, rest.CheckComplete("list the merge requests of "+repo, err, requests...)
}

func (a *adapter) Recent(ctx context.Context, repo string, since time.Time) ([]forge.Request, error) {
	query := url.Values{"state": {"all"}, "order_by": {"updated_at"}, "sort": {"desc"}}
	if !since.IsZero() {
		since = since.Add(-touchInterval)
		query.Set("updated_after", since.UTC().Format(time.RFC3339))
	}
	fetch := pages[mergeRequest](ctx, a, call{
		action: "list the merge requests of " + repo,
		path:   projectPath(repo) + "/merge_requests",
		query:  query,
	})
	recent, err := rest.Since(since, func(page int) ([]forge.Request, int, error) {
		listed, next, err := fetch(page)
		requests, err := convertRequests(repo, listed, err)
		return requests, next, err
	})
	if err != nil {
		return nil, err
	}
	changed, err := a.withNewPipelines(ctx, repo, since)
	return rest.Overlay(recent, changed), err
}

func (a *adapter) Request(ctx context.Context, repo string, number int64) (forge.Request, error) {
	m, err := a.mergeRequest(ctx, forge.Request{Repo: repo, Number: number})
	if err != nil {
		return forge.Request{}, err
	}
	r := m.convert(repo)
	r.CommentCount = m.Notes
	if r.State == forge.Open && m.ThreadsResolved {
		s, err := a.settings(ctx, repo, rest.Briefly)
		if err != nil {
			return forge.Request{}, err
		}
		r.NoOpenThread = s.ThreadsMustResolve
	}
	return r, nil
}

func (a *adapter) mergeRequest(ctx context.Context, r forge.Request) (mergeRequest, error) {
	m, err := one[mergeRequest](ctx, a, call{action: "read " + subject(r), path: requestPath(r)})
	if err := rest.CheckComplete("read "+subject(r), err, m.convert(r.Repo)); err != nil {
		return mergeRequest{}, err
	}
	a.lastRead.Put(subject(r), m)
	return m, nil
}

func (a *adapter) CreateRequest(ctx context.Context, repo string, p forge.Proposal) (forge.Request, error) {
	m, err := one[mergeRequest](ctx, a, call{
		action: "open a merge request in " + repo, method: http.MethodPost, path: projectPath(repo) + "/merge_requests",
		body: sdk.CreateMergeRequestOptions{
			SourceBranch: &p.Source, TargetBranch: &p.Target, Title: &p.Title, Description: &p.Body,
		},
	})
	return m.convert(repo), rest.CheckComplete("open a merge request in "+repo, err, m.convert(repo))
}

func (a *adapter) SetLabel(ctx context.Context, r forge.Request, name string, on bool) error {
	action := fmt.Sprintf("set the label %q on %s", name, subject(r))
	if strings.Contains(name, ",") {
		return retry.Final(fmt.Errorf("%s: GitLab allows no comma in a label", action))
	}
	change := "remove_labels"
	if on {
		change = "add_labels"
	}
	body := map[string][]string{change: {name}}
	_, err := a.do(ctx, call{action: action, method: http.MethodPut, path: requestPath(r), body: body}, nil)
	return err
}

// Merge uses the project's merge method, and squashes if the project or the merge request says so.
func (a *adapter) Merge(ctx context.Context, r forge.Request) error {
	action := "merge " + subject(r)
	m, err := a.mergeRequest(ctx, r)
	if err != nil {
		return err
	}
	now := m.convert(r.Repo)
	if todo, err := rest.ToMerge(action, now, r); !todo {
		return err
	}
	options := sdk.AcceptMergeRequestOptions{SHA: &r.Head}
	if m.Squash {
		options.Squash = &m.Squash
	}
	path := requestPath(now) + "/merge"
	_, err = a.do(ctx, call{action: action, method: http.MethodPut, path: path, body: options}, nil)
	switch status := rest.Status(err); {
	case status == http.StatusConflict:
		return rest.HeadMoved(action)
	case rest.Refused(err):
		return rest.MayNotMerge(action, "add its role to those allowed to merge into "+now.Target)
	case status == http.StatusMethodNotAllowed, status == http.StatusNotAcceptable,
		status == http.StatusUnprocessableEntity:
		// Among the causes is a pipeline that takes a moment to follow our last status.
		reason := cmp.Or(obstacles[m.MergeStatus], "its status is "+m.MergeStatus)
		return fmt.Errorf("%s: GitLab cannot merge it yet (HTTP %d): %s", action, status, reason)
	}
	return err
}
