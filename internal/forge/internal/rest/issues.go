package rest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
)

// ListedIssue is an issue with the fields that identify it as ours. Author is 0 if the forge leaves it out.
type ListedIssue struct {
	forge.Issue
	Title  string
	Author int64
}

// FindIssue looks for marker in the titles of the issues that list returns for the token's user. It returns
// ErrNotFound only after reading the whole list, since the caller then opens an issue, and a 404 may come from a
// proxy.
func FindIssue(
	ctx context.Context, f forge.Reader, repo, marker string, list func(author forge.User) ([]ListedIssue, error),
) (forge.Issue, error) {
	var issues []ListedIssue
	author, err := f.Self(ctx)
	if err == nil {
		issues, err = list(author)
	}
	if errors.Is(err, forge.ErrNotFound) {
		const remedy = "; if this continues, turn issues on for the repository, or configure itop"
		return forge.Issue{}, errors.New(err.Error() + remedy)
	} else if err != nil {
		return forge.Issue{}, err
	}
	for _, i := range issues {
		if (i.Author == author.ID || i.Author == 0) && strings.Contains(i.Title, marker) {
			return i.Issue, nil
		}
	}
	return forge.Issue{}, fmt.Errorf("find the issue %q in %s: %w", marker, repo, forge.ErrNotFound)
}

// IssueName names an issue in an error.
func IssueName(repo string, number int64) string { return fmt.Sprintf("issue #%d of %s", number, repo) }

// IssueChanges is the body of an edit on GitHub and Gitea.
type IssueChanges struct {
	Title string      `json:"title,omitempty"`
	Body  string      `json:"body,omitempty"`
	State forge.State `json:"state,omitempty"`
}
