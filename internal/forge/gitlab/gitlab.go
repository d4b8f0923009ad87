// Package gitlab adapts GitLab to package forge.
//
// Responses are decoded into small types of our own. The types of client-go lack fields that we need, and fail to
// decode fields that we do not need.
package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

const rights = "the scope api, and the role Developer in the project"

type adapter struct {
	receiver
	site   *rest.Site
	client *sdk.Client
	quota  *rest.Quota
	// bots holds, by user id, whether an account is a bot's. That never changes.
	bots    sync.Map
	commits commitLocks
	// lastRead caches merge requests by subject, and lastSettings caches each project's settings.
	lastRead     rest.Memo[mergeRequest]
	lastSettings rest.Memo[settings]
	version      atomic.Pointer[release]
}

// New returns the GitLab at options.URL, or gitlab.com when that is empty.
func New(options forge.Options) (forge.Forge, error) {
	options.URL = cmp.Or(options.URL, "https://gitlab.com")
	options.AppID = 0 // Only on GitHub does an App stand in for the token.
	site, err := rest.NewSite(options, rights)
	if err != nil {
		return nil, err
	}
	quota := &rest.Quota{Next: site.Client.Transport}
	site.Client.Transport = rest.Brake(quota)
	receiver, err := newReceiver(options.WebhookSecret)
	if err != nil {
		return nil, err
	}
	client, err := sdk.NewClient(site.Token, sdk.WithBaseURL(cmp.Or(site.API, site.URL)),
		sdk.WithHTTPClient(site.Client), sdk.WithoutRetries(), sdk.WithCustomLimiter(unlimited{}))
	if err != nil {
		return nil, fmt.Errorf("set up the client for %s: %w", site.URL, err)
	}
	return &adapter{receiver: receiver, site: site, client: client, quota: quota, commits: newCommitLocks()}, nil
}

// unlimited disables client-go's own rate limiter, since the caller waits for rate limits.
type unlimited struct{}

func (unlimited) Wait(context.Context) error { return nil }

func (a *adapter) Dialect() forge.Dialect {
	return forge.Dialect{
		Noun: "merge request", Sigil: "!", CommentLimit: 1_000_000,
		Reapprove: "revoke the approval, then approve again",
		HiddenWriters: "An administrator, or a member through an invited group, " +
			"may have to be added to the project as a member.",
		SuggestionReach: 100, SuggestionOffsets: true,
	}
}

func (a *adapter) PollPause(string) time.Duration { return a.quota.Pause() }

func (a *adapter) Remote(_ context.Context, repo string, number int64) (forge.Remote, error) {
	return a.site.Remote(repo, "oauth2", a.site.Token, headRef(number)), nil
}

func headRef(number int64) string { return fmt.Sprintf("refs/merge-requests/%d/head", number) }

func projectPath(repo string) string { return "projects/" + sdk.PathEscape(repo) }

func requestPath(r forge.Request) string {
	return fmt.Sprintf("%s/merge_requests/%d", projectPath(r.Repo), r.Number)
}

func subject(r forge.Request) string { return fmt.Sprintf("%s!%d", r.Repo, r.Number) }

// call is one use of the API.
type call struct {
	// action says what the call is for, in an error.
	action string
	// method is GET when empty.
	method string
	path   string
	query  url.Values
	body   any
}

// do makes a call and decodes its answer. It returns the next page's number, if there is one.
func (a *adapter) do(ctx context.Context, c call, answer any) (next int, err error) {
	options := []sdk.RequestOptionFunc{sdk.WithContext(ctx)}
	request, err := a.client.NewRequest(cmp.Or(c.method, http.MethodGet), c.path, c.body, options)
	if err != nil {
		return 0, a.site.Explain(c.action, nil, err)
	}
	request.URL.RawQuery = c.query.Encode()
	response, err := a.client.Do(request, answer)
	if response == nil {
		return 0, a.site.Explain(c.action, nil, err)
	}
	return int(response.NextPage), a.site.Explain(c.action, response.Response, err)
}

func one[T any](ctx context.Context, a *adapter, c call) (T, error) {
	var answer T
	_, err := a.do(ctx, c, &answer)
	return answer, err
}

// pages returns a function that fetches one page of a list.
func pages[T any](ctx context.Context, a *adapter, c call) func(page int) ([]T, int, error) {
	if c.query == nil {
		c.query = url.Values{}
	}
	c.query.Set("per_page", "100")
	return func(page int) ([]T, int, error) {
		c.query.Set("page", strconv.Itoa(page))
		var items []T
		next, err := a.do(ctx, c, &items)
		return items, next, err
	}
}

func list[T any](ctx context.Context, a *adapter, c call) ([]T, error) {
	return rest.Pages(pages[T](ctx, a, c))
}
