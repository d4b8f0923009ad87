// Package github adapts github.com, ghe.com and GitHub Enterprise Server to package forge.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	publicSite = "https://github.com"
	// cloudCallsPerMinute is a secondary rate limit. Unlike the hourly limit, it also counts 304 responses.
	cloudCallsPerMinute = 900

	rights = "write access to the repository, and the scope repo " +
		"(fine-grained: read Contents; write Pull requests, Issues and Commit statuses)"
)

type adapter struct {
	site   *rest.Site
	api    *url.URL
	secret string
	login  string
	// Either user or app is set.
	user  *client
	app   *app
	cache *pageCache
	// hasQueue holds, by repository and branch, whether there may be a merge queue.
	hasQueue rest.Memo[bool]
	// noQueue has the same keys. For a branch without a merge queue, it holds when that was last checked.
	noQueue sync.Map
}

// client makes calls with one credential.
type client struct {
	*sdk.Client
	quota *rest.Quota
}

// New returns the GitHub at options.URL, or github.com when that is empty.
func New(options forge.Options) (forge.Forge, error) {
	options.URL = cmp.Or(options.URL, publicSite)
	site, err := rest.NewSite(options, rights)
	if err != nil {
		return nil, err
	}
	a := &adapter{site: site, secret: options.WebhookSecret, login: options.Login, cache: newPageCache(cacheSize)}
	if a.api, err = apiRoot(site); err != nil {
		return nil, fmt.Errorf("set up the client for %s: %w", site.URL, err)
	}
	if options.AppID == 0 {
		a.user = a.newClient(fixedToken(site.Token))
		return a, nil
	}
	if a.app, err = newApp(a, options.AppID, options.AppKey); err != nil {
		return nil, err
	}
	return a, nil
}

// apiRoot does not use WithEnterpriseURLs, which leaves out the prefix for some host names.
func apiRoot(site *rest.Site) (*url.URL, error) {
	if site.API != "" {
		return url.Parse(site.API + "/")
	}
	root, err := url.Parse(site.URL)
	if err != nil {
		return nil, err
	}
	host := strings.TrimPrefix(strings.ToLower(root.Host), "www.")
	if inCloud(host) {
		return &url.URL{Scheme: "https", Host: "api." + host, Path: "/"}, nil
	}
	return url.Parse(site.URL + "/api/v3/")
}

// inCloud reports whether a site is run by GitHub, as opposed to an Enterprise Server.
func inCloud(host string) bool { return host == "github.com" || strings.HasSuffix(host, ".ghe.com") }

func (a *adapter) newClient(c credential) *client {
	signedIn := *a.site.Client
	quota := &rest.Quota{Next: signedIn.Transport}
	if inCloud(strings.TrimPrefix(a.api.Host, "api.")) {
		quota.PerMinute = cloudCallsPerMinute
	}
	signedIn.Transport = bearer{c, rest.Brake(revalidator{next: quota, cache: a.cache})}
	made := &client{Client: sdk.NewClient(&signedIn), quota: quota}
	made.BaseURL = a.api
	return made
}

// client returns the client for calls about a repository.
func (a *adapter) client(repo string) *client {
	if a.app == nil {
		return a.user
	}
	return a.app.onRepo(repo).client
}

// poller returns the client for the calls that a poll makes about a repository.
func (a *adapter) poller(repo string) *client {
	if a.app == nil {
		return a.user
	}
	return a.app.forPolling(repo).client
}

func (a *adapter) PollPause(repo string) time.Duration {
	if repo == "" && a.app != nil {
		return 0 // Each installation has a limit of its own.
	}
	return a.poller(repo).quota.Pause()
}

func (a *adapter) Dialect() forge.Dialect {
	return forge.Dialect{
		Noun: "pull request", Sigil: "#", CommentLimit: 65_536, Reapprove: "submit a new approving review",
		SuggestionReach: diffContext,
	}
}

func (a *adapter) Remote(ctx context.Context, repo string, number int64) (forge.Remote, error) {
	token := a.site.Token
	if a.app != nil {
		var err error
		if token, err = a.app.onRepo(repo).token(ctx); err != nil {
			return forge.Remote{}, err
		}
	}
	return a.site.Remote(repo, "x-access-token", token, fmt.Sprintf("refs/pull/%d/head", number)), nil
}

// split returns a repository's owner and name, escaped, which go-github leaves to its caller.
func split(repo string) (owner, name string) {
	owner, name, _ = strings.Cut(repo, "/")
	return url.PathEscape(owner), url.PathEscape(name)
}

func subject(r forge.Request) string { return fmt.Sprintf("%s#%d", r.Repo, r.Number) }

// explain is Site.Explain, but also handles the rate limit errors that go-github returns from memory, which have no
// headers.
func (a *adapter) explain(action string, response *sdk.Response, err error) error {
	if limit, ok := errors.AsType[*sdk.RateLimitError](err); ok && len(limit.Response.Header) == 0 {
		return retry.After(max(time.Until(limit.Rate.Reset.Time), time.Second), a.site.Explain(action, nil, err))
	}
	if limit, ok := errors.AsType[*sdk.AbuseRateLimitError](err); ok {
		return retry.After(max(limit.GetRetryAfter(), time.Second), a.site.Explain(action, nil, err))
	}
	if response == nil {
		return a.site.Explain(action, nil, err)
	}
	// go-github drops the whole reason when its "errors" is a string, as it is for a bad status.
	if refusal, ok := errors.AsType[*sdk.ErrorResponse](err); ok && refusal.Message == "" {
		body, _ := io.ReadAll(response.Body) // go-github has read it into memory.
		refusal.Message = string(body)
	}
	return a.site.Explain(action, response.Response, err)
}

func list[T any](a *adapter, action string, fetch func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	return rest.Pages(func(page int) ([]T, int, error) {
		items, response, err := fetch(sdk.ListOptions{Page: page, PerPage: fullPage})
		if err != nil {
			return nil, 0, a.explain(action, response, err)
		}
		return items, nextPage(response, page, len(items)), nil
	})
}

// fullPage is the most items that GitHub puts on a page.
const fullPage = 100

// nextPage returns the number of the next page, or 0 after the last. An ETag covers only the body, so a full page
// that is unchanged may no longer be the last.
func nextPage(response *sdk.Response, page, items int) int {
	if items == fullPage && response.Header.Get(unchangedHeader) != "" {
		return page + 1
	}
	return response.NextPage
}
