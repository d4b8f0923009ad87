package forge_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/support/retry"
)

var someRequest = forge.Request{Repo: "infra/prod", Number: 7, Head: "1a2b3c4d", Source: "change"}

func eachAdapter(t *testing.T, test func(*testing.T, func(forge.Options) (forge.Forge, error))) {
	for kind, newForge := range adapters {
		t.Run(kind, func(t *testing.T) { test(t, newForge) })
	}
}

func TestFailuresCarryAdvice(t *testing.T) {
	type header = map[string]string
	inAnHour := fmt.Sprint(time.Now().Add(time.Hour + 30*time.Second).Unix())
	for name, tc := range map[string]struct {
		answer   canned.Answer
		says     string
		final    bool
		notFound bool
		wait     time.Duration
	}{
		"bad request": {
			answer: canned.Answer{Status: 400, Body: `{"message":"too long"}`}, says: "too long", final: true,
		},
		"unprocessable": {
			answer: canned.Answer{Status: 422, Body: `{"message":"invalid","errors":"text"}`},
			says:   "invalid", final: true,
		},
		"bad token": {
			answer: canned.Answer{Status: 401, Body: `{"message":"bad ` + canned.Token + `"}`},
			says:   "has these rights",
		},
		"forbidden": {
			answer: canned.Answer{
				Status: 403, Header: header{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": inAnHour},
			}, says: "has these rights",
		},
		"not found":   {answer: canned.Answer{Status: 404}, says: "not found", notFound: true},
		"bad gateway": {answer: canned.Answer{Status: 502, Body: strings.Repeat("<p>down</p>\n", 999)}, says: "502"},
		"maintenance": {
			answer: canned.Answer{Status: 503, Header: header{"Retry-After": "120"}}, says: "503",
			wait: 2 * time.Minute,
		},
		"sign-in page": {answer: canned.Answer{Body: "<html>"}, says: "url and kind"},
		"told to wait": {
			answer: canned.Answer{Status: 429, Header: header{"Retry-After": "180"}}, says: "rate limit",
			wait: 3 * time.Minute,
		},
		"bare limit": {answer: canned.Answer{Status: 429}, says: "rate limit", wait: time.Minute},
		"limit resets": {
			answer: canned.Answer{Status: 429, Header: header{"RateLimit-Reset": inAnHour}}, says: "rate limit",
			wait: time.Hour,
		},
		"quota spent": {
			answer: canned.Answer{
				Status: 403, Header: header{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": inAnHour},
			}, says: "rate limit", wait: time.Hour,
		},
		"second limit": {
			answer: canned.Answer{
				Status: 403, Header: header{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": inAnHour},
				Body: `{"message":"a secondary rate limit"}`,
			},
			says: "rate limit", wait: time.Minute,
		},
		"write made a read": {
			answer: canned.Answer{Status: 301, Header: header{"Location": "/elsewhere"}}, says: "POST to a GET",
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
				server := canned.Serve(t, canned.Script{"": {tc.answer}})
				_, err := must(newForge(server.Options))(t).CreateComment(t.Context(), someRequest, "text")
				text := fmt.Sprint(err)
				if !strings.HasPrefix(text, "comment on infra/prod") || !strings.Contains(text, tc.says) ||
					strings.Contains(text, canned.Token) || strings.Contains(text, "\n") || len(text) > 700 {
					t.Errorf("got %q, want a short line with the action and %q, and no token", text, tc.says)
				}
				equal(t, "calls", len(server.Bodies()), 1)
				equal(t, "final", retry.IsFinal(err), tc.final)
				equal(t, "not found", errors.Is(err, forge.ErrNotFound), tc.notFound)
				equal(t, "wait", retry.Wait(err).Truncate(time.Minute), tc.wait)
			})
		})
	}
}

func TestNoReadMistakesAnOutageForAnAnswer(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		f, ctx, r := must(newForge(canned.Serve(t, canned.Script{"": {{Status: 500}}}).Options))(t),
			t.Context(), someRequest
		second := func(_ any, err error) error { return err }
		for method, err := range map[string]error{
			"Self": second(f.Self(ctx)), "Repos": second(f.Repos(ctx)),
			"DefaultBranch": second(f.DefaultBranch(ctx, r.Repo)),
			"OpenRequests":  second(f.OpenRequests(ctx, r.Repo)), "Request": second(f.Request(ctx, r.Repo, r.Number)),
			"Comments":  second(f.Comments(ctx, r)),
			"CanWrite":  second(f.CanWrite(ctx, r.Repo, forge.User{ID: 1, Login: "author"})),
			"Approvals": second(f.Approvals(ctx, r)), "Pusher": second(f.Pusher(ctx, r)),
			"Recent": second(f.Recent(ctx, r.Repo, time.Time{})), "Tip": second(f.Tip(ctx, r.Repo, "main")),
			"RepoByID":  second(f.RepoByID(ctx, 1)),
			"Objectors": second(f.Objectors(ctx, r)),
			"InGroup":   second(f.InGroup(ctx, "infra/ops", forge.User{ID: 1, Login: "author"})),
			"Access":    second(f.Access(ctx, r.Repo)), "Webhooks": second(f.Webhooks(ctx, r.Repo)),
			"Mergeability": second(f.Mergeability(ctx, r, nil)),
			"FindIssue":    second(f.FindIssue(ctx, r.Repo, "marker")),
		} {
			if err == nil || errors.Is(err, forge.ErrNotFound) || retry.IsFinal(err) {
				t.Errorf("%s: got %v, want an error worth another try", method, err)
			}
		}
	})
}

func TestPusherIsUnknownWhereTheForgeDoesNotTell(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		for _, answer := range []canned.Answer{{Status: 403}, {Status: 404}, {Body: "[]"}} {
			script := canned.Script{
				"": {answer}, someRequest.Head: {{Status: answer.Status, Body: `{"committer":null}`}},
			}
			f := must(newForge(canned.Serve(t, script).Options))(t)
			equal(t, "pusher", must(f.Pusher(t.Context(), someRequest))(t), forge.User{})
		}
	})
}

func TestSelfIsAskedUntilItIsKnown(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		server := canned.Serve(t,
			canned.Script{"/user": {{Status: 502}, {Body: "{}"}, {Body: `{"id":4,"login":"bot","username":"bot"}`}}})
		f := must(newForge(server.Options))(t)
		equal(t, "calls by New", len(server.Bodies()), 0)
		for range 2 {
			if self, err := f.Self(t.Context()); err == nil {
				t.Errorf("a bad answer gave %+v", self)
			}
		}
		for range 2 {
			equal(t, "self", must(f.Self(t.Context()))(t), forge.User{ID: 4, Login: "bot"})
		}
		equal(t, "calls", len(server.Bodies()), 3)
	})
}

func TestACancelledCallSpoilsNoOther(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		f := must(newForge(canned.Serve(t, canned.Script{"": canned.JSON(`{"default_branch":"main"}`)}).Options))(t)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		failures := make(chan error, 20)
		for range cap(failures) {
			go func() {
				_, err := f.DefaultBranch(cancelled, "infra/test")
				failures <- err
			}()
			equal(t, "branch", must(f.DefaultBranch(t.Context(), "infra/prod"))(t), "main")
		}
		for range cap(failures) {
			equal(t, "cancelled", errors.Is(<-failures, context.Canceled), true)
		}
	})
}

func TestTheTokenStaysOnItsSite(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		other := canned.Serve(t, nil)
		server := canned.Serve(t, canned.Script{
			"/moved": {{Status: 307, Header: map[string]string{"Location": other.Options.URL}}},
			"/old":   {{Status: 301, Header: map[string]string{"Location": "/new"}}},
			"/new":   canned.JSON(`{"default_branch":"main"}`),
		})
		f := must(newForge(server.Options))(t)
		equal(t, "branch of a renamed repository", must(f.DefaultBranch(t.Context(), "infra/old"))(t), "main")
		if _, err := f.DefaultBranch(t.Context(), "infra/moved"); !strings.Contains(fmt.Sprint(err),
			"make it the forge's url") {
			t.Errorf("got %v, want the remedy", err)
		}
		equal(t, "calls to the other site", len(other.Bodies()), 0)
	})
}

func TestNewChecksItsOptions(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		for options, says := range map[forge.Options]string{
			{URL: "git.example.com", Token: "t"}:                     "url",
			{URL: "ssh://git.example.com", Token: "t"}:               "url",
			{URL: "https://bot:hunter2@git.example.com", Token: "t"}: "url",
			{URL: "https://git.example.com?page=1", Token: "t"}:      "url",
			{URL: "https://git.example.com", Token: " \n"}:           "token",
			{URL: "https://git.example.com", Token: "hunter2\nmore"}: "token",
		} {
			if _, err := newForge(options); err == nil || !strings.Contains(err.Error(), says) ||
				strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%+v: got %v, want an error about the %s", options, err, says)
			}
		}
		f := must(newForge(forge.Options{URL: "https://example.com/git/", Token: "t\n"}))(t)
		equal(t, "remote below a path", must(f.Remote(t.Context(), "infra/prod", 7))(t).URL,
			"https://example.com/git/infra/prod.git")
	})
}

// transport answers without a network, so that a test can run on a fake clock.
type transport func(*http.Request) (status int, body string)

func (answer transport) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := answer(r)
	return &http.Response{
		StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r,
	}, nil
}

func TestNothingIsSentWhileALimitLasts(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		synctest.Test(t, func(t *testing.T) {
			writes := 0
			client := &http.Client{Transport: transport(func(r *http.Request) (int, string) {
				if r.Method == http.MethodGet {
					return http.StatusOK, "[]"
				}
				writes++
				return http.StatusForbidden, `{"message":"a secondary rate limit"}`
			})}
			f := must(newForge(forge.Options{URL: "https://git.example.com", Token: "t", Client: client}))(t)
			for i, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
				for range 2 {
					_, err := f.CreateComment(t.Context(), someRequest, "text")
					equal(t, "pause", retry.Wait(err), want)
				}
				equal(t, "writes", writes, i+1)
				must(f.Comments(t.Context(), someRequest))(t)
				time.Sleep(want)
			}
		})
	})
}

func TestRecentStopsAtTheFirstOldRequest(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		page := func(next int, days ...int) canned.Answer {
			var requests []string
			for _, day := range days {
				requests = append(requests,
					fmt.Sprintf(`{"iid":%d,"number":%[1]d,"state":"closed","updated_at":"2026-01-0%[1]dT00:00:00Z"}`,
						day))
			}
			more := map[string]string{
				"X-Next-Page": fmt.Sprint(next),
				"Link":        fmt.Sprintf(`<https://git.example.com/?page=%d>; rel="next"`, next),
			}
			return canned.Answer{Header: more, Body: "[" + strings.Join(requests, ",") + "]"}
		}
		server := canned.Serve(t, canned.Script{"": {page(2, 5, 4), page(3, 4, 3, 2), {Body: "{}"}}})
		var got []int64
		for _, r := range must(must(newForge(server.Options))(t).Recent(t.Context(), "infra/prod",
			time.Date(2026, 1, 3, 0, 0, 0, 0, time.UTC)))(t) {
			got = append(got, r.Number)
		}
		equal(t, "requests", got, []int64{5, 4, 3})
		// On GitLab, the project's settings tell whether new pipelines matter.
		want := map[string]int{"gitea": 2, "github": 2, "gitlab": 3}
		equal(t, "calls", len(server.Bodies()), want[path.Base(t.Name())])
	})
}
