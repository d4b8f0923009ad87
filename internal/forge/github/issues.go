package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

func convertIssue(i *sdk.Issue) forge.Issue {
	return forge.Issue{Number: int64(i.GetNumber()), URL: i.GetHTMLURL(), Closed: i.GetState() == "closed"}
}

// issue converts the result of a call that returns an issue.
func (a *adapter) issue(action string, issue *sdk.Issue, response *sdk.Response, err error) (forge.Issue, error) {
	return rest.CheckIssue(action, convertIssue(issue), a.explain(action, response, err))
}

// FindIssue does not use GitHub's search, whose index can lag behind a new issue.
func (a *adapter) FindIssue(ctx context.Context, repo, marker string) (forge.Issue, error) {
	owner, name := split(repo)
	return rest.FindIssue(ctx, a, repo, marker, func(author forge.User) ([]rest.ListedIssue, error) {
		action := "list the issues of " + repo
		issues, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
			options := &sdk.IssueListByRepoOptions{State: "all", Creator: author.Login, ListOptions: page}
			return a.client(repo).Issues.ListByRepo(ctx, owner, name, options)
		})
		return rest.Map(slices.DeleteFunc(issues, (*sdk.Issue).IsPullRequest), func(i *sdk.Issue) rest.ListedIssue {
			return rest.ListedIssue{Issue: convertIssue(i), Title: i.GetTitle(), Author: i.GetUser().GetID()}
		}), err
	})
}

func (a *adapter) CreateIssue(ctx context.Context, repo, title, body string) (forge.Issue, error) {
	owner, name := split(repo)
	sent := &sdk.IssueRequest{Title: &title, Body: &body}
	issue, response, err := a.client(repo).Issues.Create(ctx, owner, name, sent)
	return a.issue("open an issue in "+repo, issue, response, err)
}

func (a *adapter) Issue(ctx context.Context, repo string, number int64) (forge.Issue, error) {
	owner, name := split(repo)
	issue, response, err := a.client(repo).Issues.Get(ctx, owner, name, int(number))
	found, err := a.issue("read "+rest.IssueName(repo, number), issue, response, err)
	return found, deleted(err)
}

func (a *adapter) EditIssue(ctx context.Context, repo string, number int64, edit forge.IssueEdit) (forge.Issue, error) {
	action := "edit " + rest.IssueName(repo, number)
	owner, name := split(repo)
	path := fmt.Sprintf("repos/%s/%s/issues/%d", owner, name, number)
	request, err := a.client(repo).NewRequest(http.MethodPatch, path, rest.IssueChanges(edit))
	if err != nil {
		return forge.Issue{}, a.explain(action, nil, err)
	}
	var issue sdk.Issue
	response, err := a.client(repo).Do(ctx, request, &issue)
	edited, err := a.issue(action, &issue, response, err)
	return edited, deleted(err)
}

// IssueComments and CommentIssue reuse the methods for pull requests, since GitHub has one API for both.
func (a *adapter) IssueComments(ctx context.Context, repo string, number int64) ([]forge.Comment, error) {
	comments, err := a.issueComments(ctx, forge.Request{Repo: repo, Number: number}, time.Time{})
	return comments, deleted(err)
}

func (a *adapter) CommentIssue(ctx context.Context, repo string, number int64, body string) (forge.Comment, error) {
	comment, err := a.CreateComment(ctx, forge.Request{Repo: repo, Number: number}, body)
	return comment, deleted(err)
}

// deleted turns GitHub's answer about a deleted issue into ErrNotFound.
func deleted(err error) error {
	if rest.Status(err) == http.StatusGone {
		return fmt.Errorf("%s: %w", err.Error(), forge.ErrNotFound)
	}
	return err
}
