package gitea

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// retargetEntry is the type of the timeline's entry for a change of the target branch.
const retargetEntry = "change_target_branch"

// timelineEntry replaces the SDK's type, which cannot decode a timeline in which a label was set.
type timelineEntry struct {
	Type    string    `json:"type"`
	User    *sdk.User `json:"user"`
	Body    string    `json:"body"`
	Created time.Time `json:"created_at"`
}

// timeline returns a pull request's timeline, oldest first. Unless since is zero, it starts then.
func (a *adapter) timeline(ctx context.Context, r forge.Request, since time.Time) ([]timelineEntry, error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	if !since.IsZero() {
		query.Set("since", since.UTC().Format(time.RFC3339))
	}
	return rest.Pages(func(page int) (entries []timelineEntry, next int, err error) {
		query.Set("page", strconv.Itoa(page))
		response, err := a.get(ctx, r.Repo, fmt.Sprintf("issues/%d/timeline?%s", r.Number, query.Encode()), &entries)
		// Gitea takes the comments on lines out of a page, so a short page may not be the last.
		if len(entries) > 0 {
			next = page + 1
		}
		return entries, next, a.explain("read the timeline of "+subject(r), response, err)
	})
}
