package gitea

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Merge does not use the SDK's method, which drops the reason for a refusal.
func (a *adapter) Merge(ctx context.Context, r forge.Request) error {
	action := "merge " + subject(r)
	pr, err := a.pull(ctx, r)
	if err != nil {
		return err
	}
	now := convertRequest(r.Repo, pr)
	if todo, err := rest.ToMerge(action, now, r); !todo {
		return err
	}
	repo, err := a.repository(ctx, now.Repo)
	if err != nil {
		return err
	}
	method := mergeMethod(repo)
	if method == "" {
		return retry.Final(fmt.Errorf("%s: no merge method is allowed: allow one in the repository's settings", action))
	}
	options := map[string]string{"Do": method, "head_commit_id": r.Head}
	response, err := a.call(ctx, http.MethodPost, now.Repo, fmt.Sprintf("pulls/%d/merge", r.Number), options, nil)
	err = a.explain(action, response, err)
	// A 409 may mean that the target branch moved, so it is retried. If the head moved, the retry notices that.
	notAllowed := rest.Status(err) == http.StatusMethodNotAllowed &&
		strings.Contains(err.Error(), "not allowed to merge")
	if rest.Refused(err) || notAllowed {
		return rest.MayNotMerge(action, "give its user write access, and let it merge into "+now.Target)
	}
	return err
}

// mergeMethod returns the repository's default merge method if it is allowed, else the first allowed method, or "".
func mergeMethod(repo *sdk.Repository) string {
	allowed := map[string]bool{
		"merge": repo.AllowMerge, "squash": repo.AllowSquash, "rebase": repo.AllowRebase,
		"rebase-merge": repo.AllowRebaseMerge, "fast-forward-only": repo.AllowFastForwardOnlyMerge,
	}
	preferred := string(repo.DefaultMergeStyle)
	for _, method := range []string{preferred, "merge", "squash", "rebase-merge", "rebase", "fast-forward-only"} {
		if allowed[method] {
			return method
		}
	}
	return ""
}
