package gitea

import (
	"context"
	"fmt"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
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

// timeline returns a pull request's timeline, oldest first. Gitea sends it whole when no page is given.
func (a *adapter) timeline(ctx context.Context, r forge.Request) (entries []timelineEntry, err error) {
	response, err := a.get(ctx, r.Repo, fmt.Sprintf("issues/%d/timeline", r.Number), &entries)
	return entries, a.explain("read the timeline of "+subject(r), response, err)
}
