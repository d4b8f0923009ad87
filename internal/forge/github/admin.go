package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const adminRights = "the role Admin, and the scope repo or admin:repo_hook (fine-grained: write Webhooks)"

var events = []string{"issue_comment", "pull_request", "pull_request_review", "push"}

func (a *adapter) Access(ctx context.Context, repo string) (forge.Access, error) {
	if a.app != nil {
		return a.app.access(ctx, repo)
	}
	found, response, err := a.repository(ctx, repo)
	if err != nil {
		return forge.Access{}, err
	}
	access := forge.Access{Write: found.Permissions["push"], Admin: found.Permissions["admin"]}
	if found.Permissions == nil {
		self, err := a.Self(ctx)
		if err == nil {
			access.Write, err = a.CanWrite(ctx, repo, self)
		}
		if err != nil {
			return forge.Access{}, err
		}
	}
	// Only a classic token has this header.
	if header := response.Header.Values("X-OAuth-Scopes"); len(header) > 0 {
		scopes := strings.Fields(strings.ReplaceAll(header[0], ",", " "))
		if found.GetPrivate() || !slices.Contains(scopes, "public_repo") {
			access.MissingScopes = rest.Missing([]string{"repo"}, scopes)
		}
	}
	return access, nil
}

// access is Access for an App. Admin is always true, since an App manages its own webhook.
func (p *app) access(ctx context.Context, repo string) (forge.Access, error) {
	installation, err := p.installation(ctx, repo)
	if err != nil {
		return forge.Access{}, err
	}
	has := installation.GetPermissions()
	access := forge.Access{Write: has.GetPullRequests() == "write", Admin: true}
	for _, need := range []struct{ name, level, granted string }{
		{"contents", "read", has.GetContents()},
		{"issues", "write", has.GetIssues()},
		{"pull_requests", "write", has.GetPullRequests()},
		{"statuses", "write", has.GetStatuses()},
	} {
		if need.granted != need.level && need.granted != "write" {
			access.MissingScopes = append(access.MissingScopes, need.name+": "+need.level)
		}
	}
	return access, nil
}

// TokenExpiry is zero for an App, whose key does not expire.
func (a *adapter) TokenExpiry(ctx context.Context) (time.Time, error) {
	if a.app != nil {
		return time.Time{}, nil
	}
	_, response, err := a.user.Users.Get(ctx, "")
	if err != nil {
		return time.Time{}, a.explain("read when the token expires", response, err)
	}
	return response.TokenExpiration.Time, nil
}

func convertHook(h *sdk.Hook) forge.Webhook {
	hook := forge.Webhook{ID: h.GetID(), URL: h.GetConfig().GetURL(), Active: h.GetActive()}
	if !slices.Contains(h.Events, "*") {
		hook.MissingEvents = rest.Missing(events, h.Events)
	}
	switch status, _ := h.LastResponse["status"].(string); {
	case h.GetConfig().GetSecret() == "":
		hook.Problem = "it has no secret"
	case status != "" && status != "active" && status != "unused":
		reason := cmp.Or[any](h.LastResponse["message"], status)
		hook.Problem = markdown.Line(fmt.Sprint("its last delivery failed: ", reason))
	}
	return hook
}

func (a *adapter) Webhooks(ctx context.Context, repo string) ([]forge.Webhook, error) {
	if a.app != nil {
		return a.app.webhooks(ctx)
	}
	owner, name := split(repo)
	hooks, err := list(a, "list the webhooks of "+repo, func(page sdk.ListOptions) ([]*sdk.Hook, *sdk.Response, error) {
		return a.user.Repositories.ListHooks(ctx, owner, name, &page)
	})
	return rest.Map(hooks, convertHook), rest.NeedsAdmin(err, repo, adminRights)
}

func (p *app) webhooks(ctx context.Context) ([]forge.Webhook, error) {
	config, response, err := p.client.Apps.GetHookConfig(ctx)
	err = p.explain("read the App's webhook", response, err)
	if errors.Is(err, forge.ErrNotFound) || err == nil && config.GetURL() == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	described, err := p.describe(ctx)
	if err != nil {
		return nil, err
	}
	hook := &sdk.Hook{ID: &p.id, Config: config, Active: new(true), Events: described.Events}
	return []forge.Webhook{convertHook(hook)}, nil
}

func (a *adapter) PutWebhook(ctx context.Context, repo string, id int64, url, secret string) error {
	config := &sdk.HookConfig{URL: &url, Secret: &secret, ContentType: new("json")}
	if a.app != nil {
		return a.app.putWebhook(ctx, config)
	}
	id, err := rest.HookID(ctx, a, repo, id, url)
	if err != nil {
		return err
	}
	owner, name := split(repo)
	hook := &sdk.Hook{Config: config, Events: events, Active: new(true)}
	var response *sdk.Response
	if id == 0 {
		_, response, err = a.user.Repositories.CreateHook(ctx, owner, name, hook)
	} else {
		_, response, err = a.user.Repositories.EditHook(ctx, owner, name, id, hook)
	}
	return rest.NeedsAdmin(a.explain("set the webhook of "+repo, response, err), repo, adminRights)
}

// putWebhook cannot switch the webhook on or choose its events: GitHub has no call for either.
func (p *app) putWebhook(ctx context.Context, config *sdk.HookConfig) error {
	const action = "set the App's webhook"
	_, response, err := p.client.Apps.UpdateHookConfig(ctx, config)
	err = p.explain(action, response, err)
	if errors.Is(err, forge.ErrNotFound) {
		const text = "%s: the App has no webhook: select Active under Webhook in the App's settings"
		return retry.Final(fmt.Errorf(text, action))
	} else if err != nil {
		return err
	}
	described, err := p.describe(ctx)
	if err != nil {
		return err
	}
	if missing := rest.Missing(events, described.Events); len(missing) > 0 {
		const text = "%s: subscribe to %s under Permissions & events in the App's settings"
		return retry.Final(fmt.Errorf(text, action, strings.Join(missing, ", ")))
	}
	return nil
}
