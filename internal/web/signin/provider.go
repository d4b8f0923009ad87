package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/httpclient"
)

const (
	askTimeout = 10 * time.Second
	maxAnswer  = 4 << 20
)

// errHidden means that the forge denied access, with HTTP 401, 403 or 404.
var errHidden = errors.New("the Git host does not show it to this user")

// provider calls a forge with the OAuth tokens of its users.
type provider struct {
	kind    string
	api     string
	oauth   oauth2.Config
	client  *http.Client
	answers answers
}

func newProvider(f config.Forge, callback string, client *http.Client) *provider {
	// A redirect, for example to a proxy's login page, must not count as access granted by the forge.
	p := &provider{kind: f.Kind, client: httpclient.WithoutRedirects(client), oauth: oauth2.Config{
		ClientID: f.OAuth.ClientID, ClientSecret: f.OAuth.ClientSecret, RedirectURL: callback,
		Endpoint: oauth2.Endpoint{
			AuthURL:   f.URL + "/login/oauth/authorize",
			TokenURL:  f.URL + "/login/oauth/access_token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}}
	switch f.Kind {
	case config.GitLab:
		p.api = f.URL + "/api/v4"
		p.oauth.Scopes = []string{"read_api"}
		p.oauth.Endpoint.AuthURL = f.URL + "/oauth/authorize"
		p.oauth.Endpoint.TokenURL = f.URL + "/oauth/token"
	case config.GitHub:
		p.api = githubAPI(f.URL)
		// GitHub has no narrower scope that sees private repositories. A GitHub App ignores it.
		p.oauth.Scopes = []string{"repo"}
	default:
		p.api = f.URL + "/api/v1"
		p.oauth.Scopes = []string{"read:user", "read:repository"}
	}
	return p
}

func githubAPI(site string) string {
	if u, err := url.Parse(site); err == nil {
		host := strings.TrimPrefix(strings.ToLower(u.Host), "www.")
		if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
			return "https://api." + host
		}
	}
	return site + "/api/v3"
}

func (p *provider) login(ctx context.Context, token string) (string, error) {
	user, err := get[struct{ Login, Username string }](ctx, p, token, "/user")
	if err == nil && user.Login+user.Username == "" {
		err = errors.New("the answer names no user")
	}
	if err != nil {
		return "", fmt.Errorf("asking the Git host who signed in: %w", err)
	}
	return cmp.Or(user.Login, user.Username), nil
}

// checkToken returns ErrNotSignedIn for a token that was revoked, or whose user is blocked.
func (p *provider) checkToken(ctx context.Context, token string, now time.Time) error {
	yes, err := p.answers.recall(question{token: digest(token)}, now, func() error {
		_, err := p.login(ctx, token)
		return err
	})
	if err == nil && !yes {
		return ErrNotSignedIn
	}
	return err
}

func (p *provider) reads(ctx context.Context, token string, id int64, now time.Time) (bool, error) {
	ask := func() error { return p.listRequests(ctx, token, id) }
	return p.answers.recall(question{token: digest(token), repo: id}, now, ask)
}

// listRequests tests access by listing a repository's merge requests. Seeing the repository is not enough: a GitLab
// guest, or a Gitea team with access to issues only, sees the repository but not its code.
func (p *provider) listRequests(ctx context.Context, token string, id int64) error {
	path := fmt.Sprintf("/repositories/%d/pulls?per_page=1", id)
	switch p.kind {
	case config.GitLab:
		path = fmt.Sprintf("/projects/%d/merge_requests?view=simple&per_page=1", id)
	case config.Gitea:
		repo, err := get[struct {
			FullName string `json:"full_name"`
		}](ctx, p, token, fmt.Sprint("/repositories/", id))
		if err != nil {
			return err
		}
		path = (&url.URL{Path: "/repos/" + repo.FullName}).EscapedPath() + "/pulls?limit=1"
	}
	_, err := get[[]struct{}](ctx, p, token, path)
	return err
}

func get[T any](ctx context.Context, p *provider, token, path string) (found T, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.api+path, nil)
	if err != nil {
		return found, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Accept", "application/json")
	answer, err := p.client.Do(request)
	if err != nil {
		return found, err
	}
	defer func() { _ = answer.Body.Close() }()
	// GitHub says 403 for a rate limit too.
	limited := answer.Header.Get("Retry-After") != "" || answer.Header.Get("X-RateLimit-Remaining") == "0"
	switch status := answer.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusNotFound,
		status == http.StatusForbidden && !limited:
		return found, errHidden
	case status != http.StatusOK:
		return found, fmt.Errorf("GET %s: %s", request.URL.Path, answer.Status)
	}
	if err := json.NewDecoder(io.LimitReader(answer.Body, maxAnswer)).Decode(&found); err != nil {
		return found, fmt.Errorf("GET %s: %w", request.URL.Path, err)
	}
	return found, nil
}
