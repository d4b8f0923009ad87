package github

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

func convertComment(c *sdk.IssueComment) forge.Comment {
	created, updated := c.GetCreatedAt().Time, c.GetUpdatedAt().Time
	return forge.Comment{
		ID: c.GetID(), Author: convertUser(c.GetUser()), Body: c.GetBody(), URL: c.GetHTMLURL(),
		Created: created, Updated: updated, Edited: updated.After(created),
	}
}

func (a *adapter) Comments(ctx context.Context, r forge.Request) ([]forge.Comment, error) {
	return a.CommentsSince(ctx, r, time.Time{})
}

// CommentsSince always includes the texts of all reviews, which GitHub cannot filter by time.
func (a *adapter) CommentsSince(ctx context.Context, r forge.Request, since time.Time) ([]forge.Comment, error) {
	comments, err := a.issueComments(ctx, r, since)
	if err != nil {
		return nil, err
	}
	reviews, err := a.reviewTexts(ctx, r)
	if err != nil {
		return nil, err
	}
	// Comments and reviews have separate IDs, so they are sorted by time.
	comments = append(comments, reviews...)
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return a.Created.Compare(b.Created) })
	return comments, nil
}

func (a *adapter) issueComments(ctx context.Context, r forge.Request, since time.Time) ([]forge.Comment, error) {
	owner, name := split(r.Repo)
	var options sdk.IssueListCommentsOptions
	if !since.IsZero() {
		// GitHub documents this filter as "after", and counts in whole seconds.
		options.Since = new(since.Add(-time.Second).UTC())
	}
	action := "list the comments of " + subject(r)
	comments, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.IssueComment, *sdk.Response, error) {
		options.ListOptions = page
		return a.client(r.Repo).Issues.ListComments(ctx, owner, name, int(r.Number), &options)
	})
	return rest.OldestFirst(rest.Map(comments, convertComment)), err
}

func (a *adapter) CreateComment(ctx context.Context, r forge.Request, body string) (forge.Comment, error) {
	owner, name := split(r.Repo)
	sent := &sdk.IssueComment{Body: &body}
	comment, response, err := a.client(r.Repo).Issues.CreateComment(ctx, owner, name, int(r.Number), sent)
	return convertComment(comment), a.explain("comment on "+subject(r), response, err)
}

func (a *adapter) EditComment(ctx context.Context, r forge.Request, id int64, body string) (forge.Comment, error) {
	owner, name := split(r.Repo)
	comment, response, err := a.client(r.Repo).Issues.EditComment(ctx, owner, name, id, &sdk.IssueComment{Body: &body})
	return convertComment(comment), a.explain(fmt.Sprintf("edit comment %d of %s", id, subject(r)), response, err)
}

func (a *adapter) React(ctx context.Context, r forge.Request, commentID int64) error {
	if commentID > reviewIDs {
		return nil // The REST API has no reactions to a review.
	}
	owner, name := split(r.Repo)
	_, response, err := a.client(r.Repo).Reactions.CreateIssueCommentReaction(ctx, owner, name, commentID, "eyes")
	return a.explain(fmt.Sprintf("react to comment %d of %s", commentID, subject(r)), response, err)
}
