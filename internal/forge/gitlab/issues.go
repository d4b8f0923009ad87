package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

type issue struct {
	IID    int64  `json:"iid"`
	Title  string `json:"title"`
	URL    string `json:"web_url"`
	State  string `json:"state"`
	Author user   `json:"author"`
}

func (i issue) convert() forge.Issue {
	return forge.Issue{Number: i.IID, URL: i.URL, Closed: i.State == "closed"}
}

func issuePath(repo string, number int64) string {
	return fmt.Sprintf("%s/issues/%d", projectPath(repo), number)
}

// FindIssue does not use GitLab's search, which splits a marker into words.
func (a *adapter) FindIssue(ctx context.Context, repo, marker string) (forge.Issue, error) {
	return rest.FindIssue(ctx, a, repo, marker, func(author forge.User) ([]rest.ListedIssue, error) {
		issues, err := list[issue](ctx, a, call{
			action: "list the issues of " + repo, path: projectPath(repo) + "/issues",
			query: url.Values{"author_id": {strconv.FormatInt(author.ID, 10)}},
		})
		return rest.Map(issues, func(i issue) rest.ListedIssue {
			return rest.ListedIssue{Issue: i.convert(), Title: i.Title, Author: i.Author.ID}
		}), err
	})
}

func (a *adapter) issue(ctx context.Context, c call) (forge.Issue, error) {
	i, err := one[issue](ctx, a, c)
	return rest.CheckIssue(c.action, i.convert(), err)
}

func (a *adapter) Issue(ctx context.Context, repo string, number int64) (forge.Issue, error) {
	return a.issue(ctx, call{action: "read " + rest.IssueName(repo, number), path: issuePath(repo, number)})
}

func (a *adapter) CreateIssue(ctx context.Context, repo, title, body string) (forge.Issue, error) {
	return a.issue(ctx, call{
		action: "open an issue in " + repo, method: http.MethodPost, path: projectPath(repo) + "/issues",
		body: sdk.CreateIssueOptions{Title: &title, Description: &body},
	})
}

func (a *adapter) EditIssue(ctx context.Context, repo string, number int64, edit forge.IssueEdit) (forge.Issue, error) {
	type changes struct {
		Title       string `json:"title,omitempty"`
		Description string `json:"description,omitempty"`
		Event       string `json:"state_event,omitempty"`
	}
	events := map[forge.State]string{forge.Open: "reopen", forge.Closed: "close"}
	return a.issue(ctx, call{
		action: "edit " + rest.IssueName(repo, number), method: http.MethodPut, path: issuePath(repo, number),
		body: changes{Title: edit.Title, Description: edit.Body, Event: events[edit.State]},
	})
}

func (a *adapter) IssueComments(ctx context.Context, repo string, number int64) ([]forge.Comment, error) {
	notes, err := a.notesAt(ctx, issuePath(repo, number), rest.IssueName(repo, number))
	return written(notes, ""), err
}

func (a *adapter) CommentIssue(ctx context.Context, repo string, number int64, body string) (forge.Comment, error) {
	return a.saveNote(ctx, "", call{
		action: "comment on " + rest.IssueName(repo, number), method: http.MethodPost,
		path: issuePath(repo, number) + "/notes", body: sdk.CreateIssueNoteOptions{Body: &body},
	})
}
