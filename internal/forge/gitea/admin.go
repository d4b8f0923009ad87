package gitea

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const adminRights = "admin access to the repository, and the scope write:repository"

// events lists the webhook events that we need. To Gitea, "pull_request" means all the events of a pull request.
var events = []string{
	"delete", "pull_request", "pull_request_comment", "pull_request_review", "pull_request_sync", "push",
}

// Access finds the missing scopes by trying calls, since a token cannot read its own scopes. The writes go to pull
// request 0 and comment 0, which never exist.
func (a *adapter) Access(ctx context.Context, repo string) (forge.Access, error) {
	var access forge.Access
	found, err := a.repository(ctx, repo)
	if err != nil && !lacksScope(err) {
		return access, err
	}
	if err == nil && found.Permissions != nil {
		access.Write = found.Permissions.Push
		access.Admin = found.Permissions.Admin
	}
	writePaths := map[string]string{"write:repository": "pulls/0", "write:issue": "issues/comments/0"}
	for _, scope := range []string{"write:repository", "write:issue", "read:user"} {
		var response *sdk.Response
		if path, isWrite := writePaths[scope]; isWrite {
			response, err = a.call(ctx, http.MethodPatch, repo, path, struct{}{}, nil)
		} else {
			_, response, err = a.client(ctx).GetMyUserInfo()
		}
		err = a.explain("try the token's scope "+scope, response, err)
		switch {
		case lacksScope(err):
			access.MissingScopes = append(access.MissingScopes, scope)
		case err != nil && !rest.Unavailable(err) && !retry.IsFinal(err):
			return forge.Access{}, err
		}
	}
	return access, nil
}

// MergeGate reads the branch, since only an admin may read its protection rule.
func (a *adapter) MergeGate(ctx context.Context, repo string) (forge.MergeGate, error) {
	branch, err := a.DefaultBranch(ctx, repo)
	if err != nil {
		return forge.MergeGate{}, err
	}
	var found struct {
		Checked  bool     `json:"enable_status_check"`
		Patterns []string `json:"status_check_contexts"`
	}
	response, err := a.get(ctx, repo, "branches/"+(&url.URL{Path: branch}).EscapedPath(), &found)
	if err != nil {
		return forge.MergeGate{}, a.explain("read the protection of "+branch+" in "+repo, response, err)
	}
	// Without a pattern, every status must succeed.
	required := found.Checked && (len(found.Patterns) == 0 || slices.ContainsFunc(found.Patterns, matchesGate))
	return rest.StatusGate(branch, required), nil
}

// matchesGate reports whether a pattern matches GateStatus. As in Gitea, a wildcard also matches a slash.
func matchesGate(pattern string) bool {
	flatten := strings.NewReplacer("/", " ")
	matches, err := path.Match(flatten.Replace(pattern), flatten.Replace(forge.GateStatus))
	return err == nil && matches
}

// TokenExpiry is zero: Gitea's tokens do not expire.
func (a *adapter) TokenExpiry(context.Context) (time.Time, error) { return time.Time{}, nil }

func lacksScope(err error) bool {
	return rest.Status(err) == http.StatusForbidden && strings.Contains(err.Error(), "required scope")
}

func (a *adapter) Webhooks(ctx context.Context, repo string) ([]forge.Webhook, error) {
	owner, name := split(repo)
	hooks, err := list(a, "list the webhooks of "+repo, func(page sdk.ListOptions) ([]*sdk.Hook, *sdk.Response, error) {
		return a.client(ctx).ListRepoHooks(owner, name, sdk.ListHooksOptions{ListOptions: page})
	})
	return rest.Map(hooks, convertHook), rest.NeedsAdmin(err, repo, adminRights)
}

func convertHook(h *sdk.Hook) forge.Webhook {
	sent := h.Events
	if slices.Contains(sent, "pull_request_review_approved") {
		sent = append(sent, "pull_request_review") // Gitea may list that event by its parts.
	}
	hook := forge.Webhook{ID: h.ID, URL: h.Config["url"], Active: h.Active, MissingEvents: rest.Missing(events, sent)}
	if kind := sdk.HookType(h.Type); kind != sdk.HookTypeGitea && kind != sdk.HookTypeGogs && kind != "forgejo" {
		hook.Problem = fmt.Sprintf("its type is %s, not gitea", kind)
	}
	return hook
}

// PutWebhook replaces the webhook, since Gitea's API cannot change a secret. It creates the new webhook first, so
// that no event is missed.
func (a *adapter) PutWebhook(ctx context.Context, repo string, id int64, url, secret string) error {
	action := "set the webhook of " + repo
	old, err := a.Webhooks(ctx, repo)
	if err != nil {
		return err
	}
	owner, name := split(repo)
	_, response, err := a.client(ctx).CreateRepoHook(owner, name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Events: events,
		Config: map[string]string{"url": url, "content_type": "json", "secret": secret},
	})
	for _, hook := range old {
		if err == nil && (hook.ID == id || hook.URL == url) {
			response, err = a.call(ctx, http.MethodDelete, repo, fmt.Sprint("hooks/", hook.ID), nil, nil)
		}
	}
	return rest.NeedsAdmin(a.explain(action, response, err), repo, adminRights)
}
