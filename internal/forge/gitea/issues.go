package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

func convertIssue(i *sdk.Issue) forge.Issue {
	return forge.Issue{Number: i.Index, URL: i.HTMLURL, Closed: i.State == sdk.StateClosed}
}

// issue converts the result of a call that returns an issue.
func (a *adapter) issue(action string, issue *sdk.Issue, response *sdk.Response, err error) (forge.Issue, error) {
	return rest.CheckIssue(action, convertIssue(cmp.Or(issue, &sdk.Issue{})), a.explain(action, response, err))
}

// FindIssue does not use Gitea's search, whose index can lag behind a new issue.
func (a *adapter) FindIssue(ctx context.Context, repo, marker string) (forge.Issue, error) {
	owner, name := split(repo)
	return rest.FindIssue(ctx, a, repo, marker, func(author forge.User) ([]rest.ListedIssue, error) {
		action := "list the issues of " + repo
		issues, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
			return a.client(ctx).ListRepoIssues(owner, name, sdk.ListIssueOption{
				ListOptions: page, State: sdk.StateAll, Type: sdk.IssueTypeIssue, CreatedBy: author.Login,
			})
		})
		return rest.Map(issues, func(i *sdk.Issue) rest.ListedIssue {
			return rest.ListedIssue{Issue: convertIssue(i), Title: i.Title, Author: convertUser(i.Poster).ID}
		}), err
	})
}

func (a *adapter) CreateIssue(ctx context.Context, repo, title, body string) (forge.Issue, error) {
	owner, name := split(repo)
	issue, response, err := a.client(ctx).CreateIssue(owner, name, sdk.CreateIssueOption{Title: title, Body: body})
	return a.issue("open an issue in "+repo, issue, response, err)
}

func (a *adapter) Issue(ctx context.Context, repo string, number int64) (forge.Issue, error) {
	var issue sdk.Issue
	response, err := a.get(ctx, repo, fmt.Sprint("issues/", number), &issue)
	return a.issue("read "+rest.IssueName(repo, number), &issue, response, err)
}

func (a *adapter) EditIssue(ctx context.Context, repo string, number int64, edit forge.IssueEdit) (forge.Issue, error) {
	var issue sdk.Issue
	response, err := a.call(ctx, http.MethodPatch, repo, fmt.Sprint("issues/", number), rest.IssueChanges(edit), &issue)
	return a.issue("edit "+rest.IssueName(repo, number), &issue, response, err)
}

// IssueComments and CommentIssue reuse the methods for pull requests, since Gitea has one API for both.
func (a *adapter) IssueComments(ctx context.Context, repo string, number int64) ([]forge.Comment, error) {
	comments, err := a.Comments(ctx, forge.Request{Repo: repo, Number: number})
	return comments, a.deleted(ctx, repo, number, err)
}

func (a *adapter) CommentIssue(ctx context.Context, repo string, number int64, body string) (forge.Comment, error) {
	comment, err := a.CreateComment(ctx, forge.Request{Repo: repo, Number: number}, body)
	return comment, a.deleted(ctx, repo, number, err)
}

// deleted returns ErrNotFound if err was caused by a deleted issue, and otherwise err. Gitea answers 500 for the
// comments of a deleted issue.
func (a *adapter) deleted(ctx context.Context, repo string, number int64, err error) error {
	if rest.Status(err) == http.StatusInternalServerError {
		if _, missing := a.Issue(ctx, repo, number); errors.Is(missing, forge.ErrNotFound) {
			return missing
		}
	}
	return err
}
