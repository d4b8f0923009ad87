package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Merge uses the first allowed method of merge, squash and rebase. A branch rule can forbid a method that the
// repository allows, and the only way to find out is to try.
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
	repo, _, err := a.repository(ctx, now.Repo)
	if err != nil {
		return err
	}
	owner, name := split(now.Repo)
	for _, method := range methods(repo) {
		options := &sdk.PullRequestOptions{SHA: r.Head, MergeMethod: method}
		_, response, err := a.client(now.Repo).PullRequests.Merge(ctx, owner, name, int(r.Number), "", options)
		err = a.explain(action, response, err)
		says := func(text string) bool {
			return rest.Status(err) == http.StatusMethodNotAllowed &&
				strings.Contains(strings.ToLower(err.Error()), text)
		}
		switch {
		case rest.Status(err) == http.StatusConflict:
			return rest.HeadMoved(action)
		case rest.Refused(err), rest.Status(err) == http.StatusNotFound, says("not authorized"):
			return rest.MayNotMerge(action, "let it write Contents, and push to "+now.Target)
		case says("merge queue"):
			return a.enqueue(ctx, now, pr.GetNodeID())
		case !says("are not allowed") && !says("merge method") && !says("must not contain merge commits"):
			return err
		}
	}
	const text = "%s: no merge method is allowed on %s: allow one in the repository's settings"
	return retry.Final(fmt.Errorf(text, action, now.Target))
}

// methods lists the merge methods to try: those that are allowed, and those whose setting the token cannot see.
func methods(repo *sdk.Repository) []string {
	allowed := map[string]*bool{
		"merge": repo.AllowMergeCommit, "squash": repo.AllowSquashMerge, "rebase": repo.AllowRebaseMerge,
	}
	forbidden := func(method string) bool { return allowed[method] != nil && !*allowed[method] }
	return slices.DeleteFunc([]string{"merge", "squash", "rebase"}, forbidden)
}
