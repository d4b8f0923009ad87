package gitea

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// maxDescription is as much text as Gitea's page has room for. Gitea would store more.
const maxDescription = 255

func (a *adapter) SetStatus(ctx context.Context, r forge.Request, status forge.Status) (int64, error) {
	if status.State == forge.Abandoned {
		return 0, nil
	}
	owner, name := split(r.Repo)
	_, response, err := a.client(ctx).CreateStatus(owner, name, r.Head, sdk.CreateStatusOption{
		Context: status.Name, State: sdk.StatusState(status.State), TargetURL: status.URL,
		Description: markdown.Cut(markdown.Line(status.Description), maxDescription),
	})
	return 0, a.explain(fmt.Sprintf("set %s on %s", status.Name, subject(r)), response, err)
}

// Mergeability reports a conflict as both Checking and an obstacle, because Gitea gives the same response for a
// conflict and for a check in progress.
func (a *adapter) Mergeability(ctx context.Context, r forge.Request, ignore []string) (forge.Mergeability, error) {
	pr, err := a.pull(ctx, r)
	if err != nil {
		return forge.Mergeability{}, err
	}
	var result forge.Mergeability
	switch {
	case pr.State != sdk.StateOpen:
		result.Obstacles = []string{rest.NotOpen}
	case pr.Draft:
		result.Obstacles = []string{rest.Draft}
	case !pr.Mergeable:
		result = forge.Mergeability{Checking: true, Obstacles: []string{rest.Conflict}}
	}
	statuses, err := a.statuses(ctx, r)
	if err != nil {
		return forge.Mergeability{}, err
	}
	for _, status := range statuses {
		switch {
		case slices.Contains(ignore, status.Context) || status.State == sdk.StatusSuccess || status.State == "skipped":
		case status.State == sdk.StatusPending:
			result.Obstacles = append(result.Obstacles, rest.CheckUnfinished(status.Context))
		default:
			result.Obstacles = append(result.Obstacles, rest.CheckFailed(status.Context))
		}
	}
	return result, nil
}

// statuses lists the newest status of each name. The SDK would read only the first page.
func (a *adapter) statuses(ctx context.Context, r forge.Request) ([]*sdk.Status, error) {
	action := "list the statuses of " + subject(r)
	return list(a, action, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		var combined sdk.CombinedStatus
		path := fmt.Sprintf("commits/%s/status?page=%d&limit=%d", url.PathEscape(r.Head), page.Page, page.PageSize)
		response, err := a.get(ctx, r.Repo, path, &combined)
		return combined.Statuses, response, err
	})
}
