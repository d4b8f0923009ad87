package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed"
	githubbed "github.com/planwarden/planwarden/internal/testbed/github"
)

func asApp(site string) forge.Options {
	return forge.Options{URL: site, AppID: githubbed.AppID, AppKey: githubbed.AppKey(), WebhookSecret: "s"}
}

func onFake(t *testing.T) (*githubbed.Server, *githubbed.Repo, forge.Request) {
	t.Parallel()
	server := githubbed.New(t)
	repo := server.NewRepo(t, nil).(*githubbed.Repo)
	head := repo.Push(testbed.Author, "change", testbed.Files{"main.tf": "\n"})
	return server, repo, forge.Request{
		Repo: repo.Path(), Number: repo.Open(testbed.Author, "change", "main", "Change"), Head: head,
	}
}

func TestAnAppRenewsItsTokens(t *testing.T) {
	server, _, r := onFake(t)
	f := open(t, asApp(server.URL()))
	credentials := func(repo string) string {
		remote, err := f.Remote(t.Context(), repo, r.Number)
		expect(t, "has credentials", remote.Authorization != "", err, true)
		return remote.Authorization
	}
	server.SetTokenLife(10 * time.Minute)
	first := credentials(r.Repo)
	server.SetTokenLife(time.Hour)
	second := credentials(r.Repo)
	expect(t, "a token near its end is kept", second == first, nil, false)
	expect(t, "a fresh token is kept", credentials(r.Repo) == second, nil, true)

	status := func(repo string) int {
		fetch, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL()+"/"+repo+".git/info/refs", nil)
		fetch.Header.Set("Authorization", second)
		response, err := http.DefaultClient.Do(fetch)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		return response.StatusCode
	}
	expect(t, "its own repository, and another", []int{status(r.Repo), status(server.NewRepo(t, nil).Path())}, nil,
		[]int{200, 404})

	server.RevokeTokens()
	_, err := f.Comments(t.Context(), r)
	expect(t, "a revoked token is worth another try", err != nil && !retry.IsFinal(err), nil, true)
	_, err = f.Comments(t.Context(), r)
	expect(t, "a revoked token is kept", credentials(r.Repo) == second, err, false)
}

func TestAnAppsMistakesAreNamed(t *testing.T) {
	server, _, r := onFake(t)
	options := asApp(server.URL())
	_, absent := open(t, options).Request(t.Context(), "infra/absent", 1)
	options.AppID++
	_, wrongID := open(t, options).Remote(t.Context(), r.Repo, 1)
	options.AppKey = "hunter2"
	_, badKey := github.New(options)
	echo := canned.Serve(t,
		canned.Script{"": {{Status: 500, Body: `{"message":"hunter ghs_1_hunter2.a-b and eyJhunter2.b.c"}`}}})
	_, echoed := open(t, asApp(echo.Options.URL)).Self(t.Context())
	for says, err := range map[string]error{
		"install the App": absent, "check the App's id": wrongID, ".pem file": badKey, "[token] and [token]": echoed,
	} {
		if text := fmt.Sprint(err); !strings.Contains(text, says) || strings.Contains(text, "hunter2") {
			t.Errorf("got %q, want %q and no secret", text, says)
		}
	}
}

func TestAFailingInstallationHidesNoOthersRepository(t *testing.T) {
	server := canned.Serve(t, canned.Script{
		"/app/installations":             canned.JSON(`[{"id":1},{"id":2}]`),
		"/installations/1/access_tokens": {{Status: 403, Body: `{"message":"IP allow list"}`}},
		"/installations/2/access_tokens": canned.JSON(`{"token":"ghs_2"}`),
		"/installation/repositories":     canned.JSON(`{"repositories":[{"id":7,"full_name":"infra/vms"}]}`),
	})
	f := open(t, asApp(server.Options.URL))
	repo, err := f.RepoByID(t.Context(), 7)
	expect(t, "a repository of the other installation", repo.Path, err, "infra/vms")

	// The failing installation may have it, so it must not count as deleted.
	_, err = f.RepoByID(t.Context(), 8)
	if errors.Is(err, forge.ErrNotFound) || !strings.Contains(fmt.Sprint(err), "installation 1") {
		t.Errorf("a repository that is not listed: got %v, want the installation's failure", err)
	}
}

func TestAnAppHasOneWebhook(t *testing.T) {
	server, _, r := onFake(t)
	f := open(t, asApp(server.URL()))
	hooks, err := f.Webhooks(t.Context(), r.Repo)
	expect(t, "at first", hooks, err, nil)
	err = f.PutWebhook(t.Context(), r.Repo, 0, "http://127.0.0.1:1/", "s")
	hooks, listErr := f.Webhooks(t.Context(), r.Repo)
	expect(t, "once set", hooks, errors.Join(err, listErr),
		[]forge.Webhook{{ID: githubbed.AppID, URL: "http://127.0.0.1:1/", Active: true, MissingEvents: []string{}}})
}

func TestAJobsTokenIsKnownByItsLogin(t *testing.T) {
	server, _, r := onFake(t)
	f := open(t, forge.Options{
		APIURL: server.URL() + "/api/v3", Token: server.Token(githubbed.Actions), Login: githubbed.Actions,
	})
	self, selfErr := f.Self(t.Context())
	comment, err := f.CreateComment(t.Context(), r, "A plan")
	expect(t, "self", self, errors.Join(selfErr, err), comment.Author)
}

func TestADismissedReviewCountsForNothing(t *testing.T) {
	server, repo, r := onFake(t)
	f := open(t, asApp(server.URL()))
	repo.Approve(testbed.Reviewer, r.Number)
	repo.RequestChanges(testbed.Reviewer, r.Number)
	repo.Dismiss(testbed.Reviewer, r.Number)
	approvals, err := f.Approvals(t.Context(), r)
	expect(t, "approvals", approvals, err, nil)
	objectors, err := f.Objectors(t.Context(), r)
	expect(t, "objectors", objectors, err, nil)
}

func TestMergeTakesAnAllowedMethod(t *testing.T) {
	server, repo, r := onFake(t)
	repo.AllowMethods("rebase")
	err := open(t, asApp(server.URL())).Merge(t.Context(), r)
	expect(t, "state", repo.State(r.Number), err, "merged")
}

func TestASecondaryLimitIsWaitedOut(t *testing.T) {
	server, repo, r := onFake(t)
	f := open(t, forge.Options{URL: server.URL(), Token: server.Token(testbed.Bot)})
	repo.RateLimit(time.Hour)
	for range 2 {
		_, err := f.Comments(t.Context(), r)
		expect(t, "pause", retry.Wait(err).Round(10*time.Minute), nil, time.Hour)
	}
	expect(t, "calls", len(repo.Calls()), nil, 1)
}
