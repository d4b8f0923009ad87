package github

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const maxDescription = 140

// SetStatus also sets the status on the request's commit in a merge queue.
func (a *adapter) SetStatus(ctx context.Context, r forge.Request, status forge.Status) (int64, error) {
	if status.State == forge.Abandoned {
		return 0, nil
	}
	if err := a.postStatus(ctx, r, r.Head, status); err != nil || r.Pipeline == 0 {
		return 0, err
	}
	commits, err := a.listQueues(ctx, r.Repo)
	// If the queued commits have changed since r was read, they may contain another head.
	if err != nil || commits.pipeline(r.Number) != r.Pipeline {
		return 0, err
	}
	for _, commit := range commits[r.Number] {
		if err := a.postStatus(ctx, r, commit, status); err != nil {
			return 0, err
		}
	}
	return r.Pipeline, nil
}

func (a *adapter) postStatus(ctx context.Context, r forge.Request, commit string, status forge.Status) error {
	posted := &sdk.RepoStatus{
		Context: &status.Name, State: new(string(status.State)), Description: new(description(status.Description)),
	}
	if status.URL != "" {
		posted.TargetURL = &status.URL
	}
	owner, name := split(r.Repo)
	_, response, err := a.client(r.Repo).Repositories.CreateStatus(ctx, owner, name, commit, posted)
	return a.explain(fmt.Sprintf("set %s on %s", status.Name, subject(r)), response, err)
}

// description fits text to a status, in which GitHub refuses any character above U+FFFF.
func description(text string) string {
	text = strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return -1
		}
		return r
	}, markdown.Line(text))
	return markdown.Cut(strings.TrimSpace(text), maxDescription)
}
