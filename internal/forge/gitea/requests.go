package gitea

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// recentPage is a small page size, since Gitea runs git for each pull request that it lists, and cannot filter by
// time.
const recentPage = 20

func convertRequest(repo string, pr *sdk.PullRequest) forge.Request {
	pr = cmp.Or(pr, &sdk.PullRequest{})
	head, base := cmp.Or(pr.Head, &sdk.PRBranchInfo{}), cmp.Or(pr.Base, &sdk.PRBranchInfo{})
	r := forge.Request{
		Repo: repo, Number: pr.Index, Title: pr.Title, URL: pr.HTMLURL, Author: convertUser(pr.Poster),
		State: map[sdk.StateType]forge.State{sdk.StateOpen: forge.Open, sdk.StateClosed: forge.Closed}[pr.State],
		Draft: pr.Draft, Fork: head.RepoID != base.RepoID,
		// Only the label keeps the name of a branch that was deleted.
		Head: head.Sha, Source: cmp.Or(head.Name, head.Ref), Target: base.Ref, Base: pr.MergeBase,
		RepoID: base.RepoID, Labels: rest.Map(pr.Labels, func(l *sdk.Label) string { return l.Name }),
	}
	if pr.HasMerged {
		r.State = forge.Merged
		r.MergedBy = convertUser(pr.MergedBy)
	}
	if base.Repository != nil {
		r.Repo = cmp.Or(base.Repository.FullName, repo)
		r.DefaultBranch = base.Repository.DefaultBranch
	}
	if pr.Merged != nil {
		r.MergedAt = *pr.Merged
	}
	if pr.HasMerged && pr.MergedCommitID != nil {
		r.MergeCommit = *pr.MergedCommitID
	}
	if pr.Updated != nil {
		r.Updated = *pr.Updated
	}
	return r
}

func (a *adapter) OpenRequests(ctx context.Context, repo string) ([]forge.Request, error) {
	owner, name := split(repo)
	action := "list the pull requests of " + repo
	pulls, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		options := sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen}
		return a.client(ctx).ListRepoPullRequests(owner, name, options)
	})
	return convertRequests(repo, pulls, err)
}

// convertRequests drops the nulls that Gitea lists for requests that it could not load.
func convertRequests(repo string, pulls []*sdk.PullRequest, err error) ([]forge.Request, error) {
	pulls = slices.DeleteFunc(pulls, func(pr *sdk.PullRequest) bool { return pr == nil })
	requests := rest.Map(pulls, func(pr *sdk.PullRequest) forge.Request { return convertRequest(repo, pr) })
	return requests, rest.CheckComplete("list the pull requests of "+repo, err, requests...)
}

func (a *adapter) Recent(ctx context.Context, repo string, since time.Time) ([]forge.Request, error) {
	owner, name := split(repo)
	listPage := func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		options := sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateAll, Sort: "recentupdate"}
		return a.client(ctx).ListRepoPullRequests(owner, name, options)
	}
	fetch := pages(a, "list the pull requests of "+repo, recentPage, listPage)
	return rest.Since(since, func(page int) ([]forge.Request, int, error) {
		pulls, next, err := fetch(page)
		requests, err := convertRequests(repo, pulls, err)
		return requests, next, err
	})
}

func (a *adapter) Request(ctx context.Context, repo string, number int64) (forge.Request, error) {
	pr, err := a.pull(ctx, forge.Request{Repo: repo, Number: number})
	if err != nil {
		return forge.Request{}, err
	}
	return convertRequest(repo, pr), nil
}

func (a *adapter) pull(ctx context.Context, r forge.Request) (*sdk.PullRequest, error) {
	owner, name := split(r.Repo)
	pr, response, err := a.client(ctx).GetPullRequest(owner, name, r.Number)
	action := "read " + subject(r)
	return pr, rest.CheckComplete(action, a.explain(action, response, err), convertRequest(r.Repo, pr))
}

func (a *adapter) CreateRequest(ctx context.Context, repo string, p forge.Proposal) (forge.Request, error) {
	owner, name := split(repo)
	option := sdk.CreatePullRequestOption{Head: p.Source, Base: p.Target, Title: p.Title, Body: p.Body}
	pr, response, err := a.client(ctx).CreatePullRequest(owner, name, option)
	action := "open a pull request in " + repo
	opened := convertRequest(repo, pr)
	return opened, rest.CheckComplete(action, a.explain(action, response, err), opened)
}

// Approvals compares commits, since Gitea marks a review stale only seconds after a push.
func (a *adapter) Approvals(ctx context.Context, r forge.Request) ([]forge.Approval, error) {
	verdicts, err := a.verdicts(ctx, r)
	if err != nil {
		return nil, err
	}
	approvals, _ := rest.Standing(verdicts)
	return rest.ForCurrentTarget(approvals, func() (time.Time, error) {
		first := slices.MinFunc(approvals, func(a, b forge.Approval) int { return a.At.Compare(b.At) })
		return a.retargeted(ctx, r, first.At)
	})
}

// retargeted returns when the target branch last changed, or the zero time if it has not since the time given.
func (a *adapter) retargeted(ctx context.Context, r forge.Request, since time.Time) (last time.Time, err error) {
	timeline, err := a.timeline(ctx, r, since)
	for _, entry := range timeline {
		if entry.Type == retargetEntry {
			last = entry.Created
		}
	}
	return last, err
}

func (a *adapter) Objectors(ctx context.Context, r forge.Request) ([]forge.User, error) {
	verdicts, err := a.verdicts(ctx, r)
	_, objectors := rest.Standing(verdicts)
	return objectors, err
}

func (a *adapter) reviews(ctx context.Context, r forge.Request) ([]*sdk.PullReview, error) {
	owner, name := split(r.Repo)
	fetch := func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return a.client(ctx).ListPullReviews(owner, name, r.Number, sdk.ListPullReviewsOptions{ListOptions: page})
	}
	return list(a, "list the reviews of "+subject(r), fetch)
}

func (a *adapter) verdicts(ctx context.Context, r forge.Request) ([]rest.Verdict, error) {
	reviews, err := a.reviews(ctx, r)
	slices.SortFunc(reviews, func(a, b *sdk.PullReview) int { return cmp.Compare(a.ID, b.ID) })
	var verdicts []rest.Verdict
	for _, review := range reviews {
		approves := review.State == sdk.ReviewStateApproved
		if !approves && review.State != sdk.ReviewStateRequestChanges {
			continue
		}
		approval := forge.Approval{
			ID: strconv.FormatInt(review.ID, 10), User: convertUser(review.Reviewer), At: review.Submitted,
			OfHead: r.Head != "" && review.CommitID == r.Head,
		}
		verdicts = append(verdicts, rest.Verdict{
			Approval: approval, Approves: approves && !review.Dismissed, Objects: !approves && !review.Dismissed,
		})
	}
	return verdicts, err
}
