package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

func convertRequest(repo string, pr *sdk.PullRequest) forge.Request {
	pr = cmp.Or(pr, &sdk.PullRequest{})
	head, base := pr.GetHead(), pr.GetBase()
	state := map[string]forge.State{"open": forge.Open, "closed": forge.Closed}[pr.GetState()]
	var mergeCommit string
	if pr.GetMerged() || pr.MergedAt != nil {
		// Before the merge, this field holds only a test merge.
		mergeCommit = pr.GetMergeCommitSHA()
		state = forge.Merged
	}
	return forge.Request{
		Repo: cmp.Or(base.GetRepo().GetFullName(), repo), RepoID: base.GetRepo().GetID(),
		Number: int64(pr.GetNumber()), Title: pr.GetTitle(), URL: pr.GetHTMLURL(),
		Author: convertUser(pr.GetUser()), State: state, Draft: pr.GetDraft(),
		// A deleted fork leaves the head without a repository.
		Fork: head.GetRepo() == nil || head.GetRepo().GetID() != base.GetRepo().GetID(),
		Head: head.GetSHA(), Source: head.GetRef(), Target: base.GetRef(), Base: base.GetSHA(),
		DefaultBranch: base.GetRepo().GetDefaultBranch(), Updated: pr.GetUpdatedAt().Time,
		MergedAt: pr.GetMergedAt().Time, MergeCommit: mergeCommit, MergedBy: convertUser(pr.GetMergedBy()),
		Labels: rest.Map(pr.Labels, (*sdk.Label).GetName),
	}
}

func (a *adapter) OpenRequests(ctx context.Context, repo string) ([]forge.Request, error) {
	owner, name := split(repo)
	action := "list the pull requests of " + repo
	pulls, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		options := &sdk.PullRequestListOptions{State: "open", ListOptions: page}
		return a.poller(repo).PullRequests.List(ctx, owner, name, options)
	})
	return convertRequests(repo, pulls, err)
}

func convertRequests(repo string, pulls []*sdk.PullRequest, err error) ([]forge.Request, error) {
	requests := rest.Map(pulls, func(pr *sdk.PullRequest) forge.Request { return convertRequest(repo, pr) })
	return requests, rest.CheckComplete("list the pull requests of "+repo, err, requests...)
}

// Recent asks for short pages, since GitHub cannot filter this list by time.
func (a *adapter) Recent(ctx context.Context, repo string, since time.Time) ([]forge.Request, error) {
	owner, name := split(repo)
	var seen []forge.Request
	recent, err := rest.Since(since, func(page int) ([]forge.Request, int, error) {
		pulls, response, err := a.poller(repo).PullRequests.List(ctx, owner, name, &sdk.PullRequestListOptions{
			State: "all", Sort: "updated", Direction: "desc", ListOptions: sdk.ListOptions{Page: page, PerPage: 30},
		})
		if err != nil {
			return nil, 0, a.explain("list the pull requests of "+repo, response, err)
		}
		requests, err := convertRequests(repo, pulls, nil)
		seen = append(seen, requests...)
		return requests, response.NextPage, err
	})
	if err != nil {
		return nil, err
	}
	return a.withQueued(ctx, repo, recent, seen)
}

func (a *adapter) Request(ctx context.Context, repo string, number int64) (forge.Request, error) {
	pr, err := a.pull(ctx, forge.Request{Repo: repo, Number: number})
	if err != nil {
		return forge.Request{}, err
	}
	r := convertRequest(repo, pr)
	r.CommentCount = pr.GetComments()
	commits, err := a.queued(ctx, repo, r)
	if err != nil {
		return forge.Request{}, err
	}
	r.Pipeline = commits.pipeline(number)
	return r, nil
}

func (a *adapter) pull(ctx context.Context, r forge.Request) (*sdk.PullRequest, error) {
	owner, name := split(r.Repo)
	pr, response, err := a.client(r.Repo).PullRequests.Get(ctx, owner, name, int(r.Number))
	action := "read " + subject(r)
	return pr, rest.CheckComplete(action, a.explain(action, response, err), convertRequest(r.Repo, pr))
}

// Approvals marks every approval as Movable. After a rebase or a merge from the base, GitHub has been seen to report
// the new head as the commit of an old review.
func (a *adapter) Approvals(ctx context.Context, r forge.Request) ([]forge.Approval, error) {
	verdicts, err := a.verdicts(ctx, r)
	if err != nil {
		return nil, err
	}
	approvals, _ := rest.Standing(verdicts)
	return rest.ForCurrentTarget(approvals, func() (time.Time, error) { return a.retargeted(ctx, r) })
}

// retargeted returns when the target branch last changed, or the zero time.
func (a *adapter) retargeted(ctx context.Context, r forge.Request) (last time.Time, err error) {
	owner, name := split(r.Repo)
	fetch := func(page sdk.ListOptions) ([]*sdk.IssueEvent, *sdk.Response, error) {
		return a.client(r.Repo).Issues.ListIssueEvents(ctx, owner, name, int(r.Number), &page)
	}
	events, err := list(a, "list the events of "+subject(r), fetch)
	for _, event := range events {
		changesBase := event.GetEvent() == "base_ref_changed" || event.GetEvent() == "automatic_base_change_succeeded"
		if changesBase && event.GetCreatedAt().After(last) {
			last = event.GetCreatedAt().Time
		}
	}
	return last, err
}

func (a *adapter) Objectors(ctx context.Context, r forge.Request) ([]forge.User, error) {
	verdicts, err := a.verdicts(ctx, r)
	_, objectors := rest.Standing(verdicts)
	return objectors, err
}

func (a *adapter) reviews(ctx context.Context, r forge.Request) ([]*sdk.PullRequestReview, error) {
	owner, name := split(r.Repo)
	action := "list the reviews of " + subject(r)
	return list(a, action, func(page sdk.ListOptions) ([]*sdk.PullRequestReview, *sdk.Response, error) {
		return a.client(r.Repo).PullRequests.ListReviews(ctx, owner, name, int(r.Number), &page)
	})
}

func (a *adapter) verdicts(ctx context.Context, r forge.Request) ([]rest.Verdict, error) {
	reviews, err := a.reviews(ctx, r)
	var verdicts []rest.Verdict
	for _, review := range reviews {
		state := review.GetState()
		if state != "APPROVED" && state != "CHANGES_REQUESTED" && state != "DISMISSED" {
			continue
		}
		approval := forge.Approval{
			ID: strconv.FormatInt(review.GetID(), 10), User: convertUser(review.GetUser()),
			At: review.GetSubmittedAt().Time, OfHead: r.Head != "" && review.GetCommitID() == r.Head, Movable: true,
		}
		verdicts = append(verdicts, rest.Verdict{
			Approval: approval, Approves: state == "APPROVED", Objects: state == "CHANGES_REQUESTED",
		})
	}
	return verdicts, err
}

// Pusher reads the first page of the repository's activity, for which go-github has no method. The activity does not
// include pushes to forks.
func (a *adapter) Pusher(ctx context.Context, r forge.Request) (forge.User, error) {
	if r.Fork {
		return forge.User{}, nil
	}
	action := "read who pushed to " + subject(r)
	var pushes []struct {
		After string    `json:"after"`
		Actor *sdk.User `json:"actor"`
	}
	response, err := a.get(ctx, r.Repo, "activity", url.Values{"ref": {"refs/heads/" + r.Source}}, &pushes)
	err = a.explain(action, response, err)
	if rest.Unavailable(err) {
		return forge.User{}, nil
	}
	for _, push := range pushes {
		if push.After == r.Head {
			return convertUser(push.Actor), err
		}
	}
	return forge.User{}, err
}

func (a *adapter) CreateRequest(ctx context.Context, repo string, p forge.Proposal) (forge.Request, error) {
	owner, name := split(repo)
	sent := &sdk.NewPullRequest{Head: &p.Source, Base: &p.Target, Title: &p.Title, Body: &p.Body}
	pr, response, err := a.client(repo).PullRequests.Create(ctx, owner, name, sent)
	action := "open a pull request in " + repo
	opened := convertRequest(repo, pr)
	return opened, rest.CheckComplete(action, a.explain(action, response, err), opened)
}

func (a *adapter) SetLabel(ctx context.Context, r forge.Request, label string, on bool) error {
	action := fmt.Sprintf("set the label %q on %s", label, subject(r))
	owner, name := split(r.Repo)
	if on {
		// go-github sends a bare list, which GitHub no longer describes.
		path := fmt.Sprintf("repos/%s/%s/issues/%d/labels", owner, name, r.Number)
		request, err := a.client(r.Repo).NewRequest(http.MethodPost, path, map[string][]string{"labels": {label}})
		if err != nil {
			return a.explain(action, nil, err)
		}
		response, err := a.client(r.Repo).Do(ctx, request, nil)
		return a.explain(action, response, err)
	}
	escaped := url.PathEscape(label)
	response, err := a.client(r.Repo).Issues.RemoveLabelForIssue(ctx, owner, name, int(r.Number), escaped)
	err = a.explain(action, response, err)
	if rest.Status(err) != http.StatusNotFound {
		return err
	}
	return nil
}
