package ticket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Tracker is the part of a forge that keeps issues.
type Tracker interface {
	FindIssue(ctx context.Context, repo, marker string) (forge.Issue, error)
	CreateIssue(ctx context.Context, repo, title, body string) (forge.Issue, error)
	Issue(ctx context.Context, repo string, number int64) (forge.Issue, error)
	IssueComments(ctx context.Context, repo string, number int64) ([]forge.Comment, error)
	CommentIssue(ctx context.Context, repo string, number int64, body string) (forge.Comment, error)
}

type issues struct {
	tracker Tracker
	repo    string
}

// NewIssues returns a System that opens issues in a repository.
func NewIssues(tracker Tracker, repo string) System {
	return issues{tracker: tracker, repo: repo}
}

// titleEscaper breaks mentions, which notify people, and the drift issue's tag. A merge request that is
// made from the drift issue inherits its title, so its ticket would be mistaken for that issue and overwritten.
var titleEscaper = strings.NewReplacer("@", "@\u200b", "[planwarden", "[\u200bplanwarden")

func (s issues) Open(ctx context.Context, t Ticket) (Receipt, error) {
	if err := t.check(); err != nil {
		return Receipt{}, err
	}
	issue, err := s.tracker.FindIssue(ctx, s.repo, t.Marker)
	if errors.Is(err, forge.ErrNotFound) {
		t.Title = titleEscaper.Replace(t.Title)
		issue, err = s.tracker.CreateIssue(ctx, s.repo, t.taggedTitle(), fit(t, bodyLimit, renderMarkdown))
	}
	if errors.Is(err, forge.ErrNotFound) {
		err = fmt.Errorf("%w: turn issues on for the repository, or configure itop", err)
	}
	if err != nil {
		return Receipt{}, fmt.Errorf("open an issue in %s: %w", s.repo, err)
	}
	number := strconv.FormatInt(issue.Number, 10)
	return Receipt{Name: "#" + number, URL: issue.URL, ID: number, Marker: t.Marker}, nil
}

func issueNumber(r Receipt) (int64, error) {
	number, err := strconv.ParseInt(r.ID, 10, 64)
	if err != nil || r.Class != "" {
		return 0, retry.Final(ErrOtherSystem)
	}
	return number, nil
}

func (s issues) Closed(ctx context.Context, r Receipt) (bool, error) {
	number, err := issueNumber(r)
	if err != nil {
		return false, err
	}
	issue, err := s.tracker.Issue(ctx, s.repo, number)
	if errors.Is(err, forge.ErrNotFound) {
		// A proxy may answer 404 while the forge restarts, so a search must confirm it.
		issue, err = s.tracker.FindIssue(ctx, s.repo, r.Marker)
		if errors.Is(err, forge.ErrNotFound) {
			return true, nil
		}
	}
	if err != nil {
		return false, fmt.Errorf("read issue %s: %w", r.Name, err)
	}
	return issue.Closed, nil
}

func (s issues) Log(ctx context.Context, r Receipt, e Entry) error {
	return s.comment(ctx, r, "log:"+e.Marker, fit(e.ticket(), entryLimit, renderMarkdown))
}

func (issues) FileLimit() int { return bodyLimit }

// Attach posts the file as a comment, since not every forge's API takes files.
func (s issues) Attach(ctx context.Context, r Receipt, f File) (string, error) {
	return "", s.comment(ctx, r, "file:"+r.Marker, markdown.Cut(f.Markdown, bodyLimit))
}

// Link does nothing: a forge has no CMDB.
func (s issues) Link(context.Context, Receipt, string) (string, error) { return "", nil }

// comment posts a body unless the issue has a comment of that name.
func (s issues) comment(ctx context.Context, r Receipt, name, body string) error {
	number, err := issueNumber(r)
	if err != nil {
		return err
	}
	marker := "\n" + forge.Marker(name)
	comments, err := s.tracker.IssueComments(ctx, s.repo, number)
	hasMarker := func(c forge.Comment) bool { return strings.Contains(c.Body, marker) }
	if err == nil && !slices.ContainsFunc(comments, hasMarker) {
		_, err = s.tracker.CommentIssue(ctx, s.repo, number, strings.TrimSpace(body)+"\n"+marker)
	}
	if err != nil {
		return fmt.Errorf("comment on issue %s: %w", r.Name, err)
	}
	return nil
}
