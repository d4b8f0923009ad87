package gitea

import (
	"context"
	"fmt"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

func convertComment(c *sdk.Comment) forge.Comment {
	return forge.Comment{
		ID: c.ID, Author: convertUser(c.Poster), Body: c.Body, URL: c.HTMLURL,
		Created: c.Created, Updated: c.Updated, Edited: c.Updated.After(c.Created),
	}
}

// Comments takes one call: Gitea sends them all, whatever page is asked for.
func (a *adapter) Comments(ctx context.Context, r forge.Request) ([]forge.Comment, error) {
	return a.CommentsSince(ctx, r, time.Time{})
}

func (a *adapter) CommentsSince(ctx context.Context, r forge.Request, since time.Time) ([]forge.Comment, error) {
	owner, name := split(r.Repo)
	action := "list the comments of " + subject(r)
	comments, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		options := sdk.ListIssueCommentOptions{ListOptions: page, Since: since}
		return a.client(ctx).ListIssueComments(owner, name, r.Number, options)
	})
	return rest.OldestFirst(rest.Map(comments, convertComment)), err
}

func (a *adapter) CreateComment(ctx context.Context, r forge.Request, body string) (forge.Comment, error) {
	owner, name := split(r.Repo)
	option := sdk.CreateIssueCommentOption{Body: body}
	comment, response, err := a.client(ctx).CreateIssueComment(owner, name, r.Number, option)
	if err != nil {
		return forge.Comment{}, a.explain("comment on "+subject(r), response, err)
	}
	return convertComment(comment), nil
}

func (a *adapter) EditComment(ctx context.Context, r forge.Request, id int64, body string) (forge.Comment, error) {
	owner, name := split(r.Repo)
	comment, response, err := a.client(ctx).EditIssueComment(owner, name, id, sdk.EditIssueCommentOption{Body: body})
	if err != nil {
		return forge.Comment{}, a.explain(fmt.Sprintf("edit comment %d of %s", id, subject(r)), response, err)
	}
	return convertComment(comment), nil
}

func (a *adapter) React(ctx context.Context, r forge.Request, commentID int64) error {
	owner, name := split(r.Repo)
	_, response, err := a.client(ctx).PostIssueCommentReaction(owner, name, commentID, "eyes")
	return a.explain(fmt.Sprintf("react to comment %d of %s", commentID, subject(r)), response, err)
}
