package github

import (
	"cmp"
	"context"
	"fmt"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
)

// diffContext is how many unchanged lines GitHub shows around a change. It refuses a comment on any other.
const diffContext = 3

func (a *adapter) LineThreads(ctx context.Context, r forge.Request) ([]forge.LineThread, error) {
	self, err := a.Self(ctx)
	if err != nil {
		return nil, err
	}
	owner, name := split(r.Repo)
	fetch := func(page sdk.ListOptions) ([]*sdk.PullRequestComment, *sdk.Response, error) {
		options := &sdk.PullRequestListCommentsOptions{Sort: "created", Direction: "asc", ListOptions: page}
		return a.client(r.Repo).PullRequests.ListComments(ctx, owner, name, int(r.Number), options)
	}
	comments, err := list(a, "list the review comments of "+subject(r), fetch)
	replied := map[int64]bool{}
	for _, c := range comments {
		replied[c.GetInReplyTo()] = true
	}
	var threads []forge.LineThread
	for _, c := range comments {
		marked := forge.Comment{Body: c.GetBody()}.Marked(forge.LineMarker)
		if !marked || c.GetUser().GetID() != self.ID || c.GetInReplyTo() != 0 {
			continue
		}
		thread := forge.LineThread{ID: c.GetID(), Body: c.GetBody(), Replied: replied[c.GetID()]}
		// An outdated comment has no line.
		if line := c.GetLine(); line != 0 {
			thread.Position = forge.Position{
				Path: c.GetPath(), Removed: c.GetSide() == "LEFT", First: cmp.Or(c.GetStartLine(), line), Last: line,
			}
		}
		threads = append(threads, thread)
	}
	return threads, err
}

func (a *adapter) CreateLineComment(ctx context.Context, r forge.Request, c forge.LineComment) error {
	side := "RIGHT"
	if c.Removed {
		side = "LEFT"
	}
	comment := &sdk.PullRequestComment{Body: &c.Body, CommitID: &r.Head, Path: &c.Path, Line: &c.Last, Side: &side}
	if c.First != c.Last {
		comment.StartLine, comment.StartSide = &c.First, &side
	}
	owner, name := split(r.Repo)
	_, response, err := a.client(r.Repo).PullRequests.CreateComment(ctx, owner, name, int(r.Number), comment)
	return a.explain(fmt.Sprintf("comment on line %d of %s in %s", c.Last, c.Path, subject(r)), response, err)
}

func (a *adapter) EditLineComment(ctx context.Context, r forge.Request, t forge.LineThread, body string) error {
	owner, name := split(r.Repo)
	edit := &sdk.PullRequestComment{Body: &body}
	_, response, err := a.client(r.Repo).PullRequests.EditComment(ctx, owner, name, t.ID, edit)
	return a.explain(fmt.Sprintf("edit review comment %d of %s", t.ID, subject(r)), response, err)
}

func (a *adapter) DeleteLineThread(ctx context.Context, r forge.Request, t forge.LineThread) error {
	owner, name := split(r.Repo)
	response, err := a.client(r.Repo).PullRequests.DeleteComment(ctx, owner, name, t.ID)
	return a.explain(fmt.Sprintf("delete review comment %d of %s", t.ID, subject(r)), response, err)
}

// ReleaseLineThread does nothing. GitHub resolves only whole conversations, which is left to the users who replied.
func (a *adapter) ReleaseLineThread(context.Context, forge.Request, forge.LineThread) error {
	return nil
}
