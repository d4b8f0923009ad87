package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const adminRights = "the role Maintainer and the scope api"

func (a *adapter) Access(ctx context.Context, repo string) (forge.Access, error) {
	if _, err := a.project(ctx, repo); err != nil {
		return forge.Access{}, err
	}
	role, err := a.ownRole(ctx, repo)
	if err != nil {
		return forge.Access{}, err
	}
	access := forge.Access{Write: role >= sdk.DeveloperPermissions, Admin: role >= sdk.MaintainerPermissions}
	token, err := a.token(ctx)
	if err != nil {
		return forge.Access{}, err
	}
	if token != nil && !token.Granular {
		access.MissingScopes = rest.Missing([]string{"api"}, token.Scopes)
	}
	return access, nil
}

type tokenDetails struct {
	Scopes   []string `json:"scopes"`
	Granular bool     `json:"granular"`
	Expires  string   `json:"expires_at"`
}

// token returns the token's details, or nil if GitLab does not show them: on old versions, and for an OAuth token.
func (a *adapter) token(ctx context.Context) (*tokenDetails, error) {
	token, err := one[*tokenDetails](ctx, a, call{
		action: "read the token's details",
		path:   "personal_access_tokens/self",
	})
	if rest.Unavailable(err) || rest.Refused(err) || retry.IsFinal(err) {
		return nil, nil
	}
	return token, err
}

// TokenExpiry is midnight UTC at the start of the token's date.
func (a *adapter) TokenExpiry(ctx context.Context) (time.Time, error) {
	token, err := a.token(ctx)
	if err != nil || token == nil || token.Expires == "" {
		return time.Time{}, err
	}
	date, _, _ := strings.Cut(token.Expires, "T")
	expiry, err := time.Parse(time.DateOnly, date)
	return expiry, a.site.Explain("read when the token expires", nil, err)
}

// ownRole returns the token's role in a project. An administrator of the GitLab instance counts as an Owner, even
// without being a member.
func (a *adapter) ownRole(ctx context.Context, repo string) (sdk.AccessLevelValue, error) {
	self, err := one[user](ctx, a, call{action: "read the token's user", path: "user"})
	if err != nil {
		return sdk.NoPermissions, err
	} else if self.Admin {
		return sdk.OwnerPermissions, nil
	}
	role, err := a.role(ctx, projectPath(repo), repo, self.convert())
	if errors.Is(err, forge.ErrNotFound) {
		return sdk.NoPermissions, nil
	}
	return role, err
}

type hook struct {
	ID            int64     `json:"id"`
	URL           string    `json:"url"`
	Requests      bool      `json:"merge_requests_events"`
	Notes         bool      `json:"note_events"`
	Pushes        bool      `json:"push_events"`
	Pipelines     bool      `json:"pipeline_events"`
	Alert         string    `json:"alert_status"`
	DisabledUntil time.Time `json:"disabled_until"`
	// HasToken is nil where GitLab does not tell.
	HasToken *bool `json:"token_present"`
	Signs    bool  `json:"signing_token_present"`
}

func (h hook) convert() forge.Webhook {
	converted := forge.Webhook{ID: h.ID, URL: h.URL, Active: h.Alert != "disabled"}
	events := map[string]bool{
		"Comments": h.Notes, "Merge request events": h.Requests,
		"Pipeline events": h.Pipelines, "Push events": h.Pushes,
	}
	for name, on := range events {
		if !on {
			converted.MissingEvents = append(converted.MissingEvents, name)
		}
	}
	slices.Sort(converted.MissingEvents)
	switch {
	case h.Alert == "disabled":
		converted.Problem = "GitLab has disabled it after failed deliveries, until a test delivery succeeds"
	case h.Alert == "temporarily_disabled":
		until := h.DisabledUntil.UTC().Format("2006-01-02 15:04 UTC")
		converted.Problem = "GitLab has paused it after failed deliveries, until " + until
	case h.HasToken != nil && !*h.HasToken && !h.Signs:
		converted.Problem = "it has no secret"
	}
	return converted
}

func (a *adapter) Webhooks(ctx context.Context, repo string) ([]forge.Webhook, error) {
	hooks, err := list[hook](ctx, a, call{action: "list the webhooks of " + repo, path: projectPath(repo) + "/hooks"})
	return rest.Map(hooks, hook.convert), rest.NeedsAdmin(err, repo, adminRights)
}

type hookSettings struct {
	URL          string `json:"url"`
	Token        string `json:"token"`
	SigningToken string `json:"signing_token,omitempty"`
	Requests     bool   `json:"merge_requests_events"`
	Notes        bool   `json:"note_events"`
	Pushes       bool   `json:"push_events"`
	Pipelines    bool   `json:"pipeline_events"`
}

// PutWebhook saves a secret that starts with whsec_ as a signing token. A GitLab without signing tokens silently
// ignores that, and the same text is then saved as the secret token.
func (a *adapter) PutWebhook(ctx context.Context, repo string, id int64, url, secret string) error {
	id, err := rest.HookID(ctx, a, repo, id, url)
	if err != nil {
		return err
	}
	settings := hookSettings{URL: url, Token: secret, Requests: true, Notes: true, Pushes: true, Pipelines: true}
	if strings.HasPrefix(secret, signingPrefix) {
		signing := settings
		signing.Token, signing.SigningToken = "", secret
		saved, err := a.saveHook(ctx, repo, id, signing)
		if err != nil || saved.Signs {
			return err
		}
		id = saved.ID
	}
	_, err = a.saveHook(ctx, repo, id, settings)
	return err
}

func (a *adapter) saveHook(ctx context.Context, repo string, id int64, settings hookSettings) (hook, error) {
	path := projectPath(repo) + "/hooks"
	c := call{action: "set the webhook of " + repo, method: http.MethodPost, path: path, body: settings}
	if id != 0 {
		c.method = http.MethodPut
		c.path = fmt.Sprint(path, "/", id)
	}
	saved, err := one[hook](ctx, a, c)
	switch rest.Status(err) {
	case http.StatusUnprocessableEntity:
		return saved, fmt.Errorf("%w; GitLab sends to a private address only if its administrator "+
			"allows that under Network, Outbound requests", err)
	case http.StatusNotFound:
		return saved, err
	}
	if saved.Alert == "disabled" {
		// Only a test delivery enables the webhook again. If that fails too, Webhooks still reports the problem.
		test := fmt.Sprintf("%s/%d/test/push_events", path, saved.ID)
		_, _ = a.do(ctx, call{method: http.MethodPost, path: test}, nil)
	}
	return saved, rest.NeedsAdmin(err, repo, adminRights)
}
