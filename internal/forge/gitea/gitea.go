// Package gitea adapts Gitea to package forge.
package gitea

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

const (
	rights = "the scopes write:repository, write:issue and read:user, and write access to the repository"
	// pageSize is Gitea's default maximum. A site may return smaller pages.
	pageSize = 50
)

type adapter struct {
	site *rest.Site
	// base is the URL without "/api/v1".
	base   string
	secret string
	login  string
	// writers caches a repository's assignees, if all of them are known to have write access.
	writers rest.Memo[[]*sdk.User]
}

// New returns the Gitea at options.URL.
func New(options forge.Options) (forge.Forge, error) {
	options.AppID = 0 // Only on GitHub does an App stand in for the token.
	site, err := rest.NewSite(options, rights)
	if err != nil {
		return nil, err
	}
	site.Client.Transport = rest.Brake(site.Client.Transport)
	base := cmp.Or(strings.TrimSuffix(site.API, "/api/v1"), site.URL)
	return &adapter{site: site, base: base, secret: options.WebhookSecret, login: options.Login}, nil
}

// Dialect keeps comments to a size that Gitea renders quickly; it sets no limit of its own.
func (a *adapter) Dialect() forge.Dialect {
	return forge.Dialect{
		Noun: "pull request", Sigil: "#", CommentLimit: 250_000, Reapprove: "submit a new approving review",
	}
}

// PollPause is always 0: Gitea has no rate limit.
func (*adapter) PollPause(string) time.Duration { return 0 }

func (a *adapter) Remote(_ context.Context, repo string, number int64) (forge.Remote, error) {
	return a.site.Remote(repo, "oauth2", a.site.Token, fmt.Sprintf("refs/pull/%d/head", number)), nil
}

// client returns a client for one call, because the SDK keeps the context in
// the client. All of them share the site's connections.
func (a *adapter) client(ctx context.Context) *sdk.Client {
	// With no version to ask the server for, none of these options can fail.
	client, _ := sdk.NewClient(a.base, sdk.SetGiteaVersion(""),
		sdk.SetHTTPClient(a.site.Client), sdk.SetToken(a.site.Token), sdk.SetContext(ctx))
	return client
}

func (a *adapter) get(ctx context.Context, repo, path string, answer any) (*sdk.Response, error) {
	return a.call(ctx, http.MethodGet, repo, path, nil, answer)
}

// call calls an API path below a repository, for cases that the SDK does not cover. sent and answer may be nil.
func (a *adapter) call(ctx context.Context, method, repo, path string, sent, answer any) (*sdk.Response, error) {
	var encoded bytes.Buffer
	if sent != nil {
		if err := json.NewEncoder(&encoded).Encode(sent); err != nil {
			return nil, err
		}
	}
	owner, name := split(repo)
	address := fmt.Sprintf("%s/api/v1/repos/%s/%s/%s", a.base, url.PathEscape(owner), url.PathEscape(name), path)
	request, err := http.NewRequestWithContext(ctx, method, address, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "token "+a.site.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.site.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = errors.New(string(body))
	} else if err == nil && answer != nil {
		err = json.Unmarshal(body, answer)
	}
	return &sdk.Response{Response: response}, err
}

func split(repo string) (owner, name string) {
	owner, name, _ = strings.Cut(repo, "/")
	return owner, name
}

func subject(r forge.Request) string { return fmt.Sprintf("%s#%d", r.Repo, r.Number) }

func (a *adapter) explain(action string, response *sdk.Response, err error) error {
	if response == nil {
		return a.site.Explain(action, nil, err)
	}
	return a.site.Explain(action, response.Response, err)
}

// pages returns a function that fetches a list's pages in turn. Some of Gitea's
// lists link to the next page, and others only give their total.
func pages[T any](
	a *adapter, action string, size int, fetch func(sdk.ListOptions) ([]T, *sdk.Response, error),
) func(page int) ([]T, int, error) {
	seen := 0
	return func(page int) ([]T, int, error) {
		items, response, err := fetch(sdk.ListOptions{Page: page, PageSize: size})
		if err != nil {
			return nil, 0, a.explain(action, response, err)
		}
		seen += len(items)
		if total, _ := strconv.Atoi(response.Header.Get("X-Total-Count")); seen < total && len(items) > 0 {
			return items, page + 1, nil
		}
		return items, response.NextPage, nil
	}
}

func list[T any](a *adapter, action string, fetch func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	return rest.Pages(pages(a, action, pageSize, fetch))
}
