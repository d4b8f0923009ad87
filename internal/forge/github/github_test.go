package github_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/support/retry"
)

var request = forge.Request{Repo: "infra/prod", Number: 7, Head: "head", Source: "change"}

func open(t *testing.T, options forge.Options) forge.Forge {
	t.Helper()
	f, err := github.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func play(t *testing.T, script canned.Script) forge.Forge {
	t.Helper()
	return open(t, canned.Serve(t, script).Options)
}

func expect[T any](t *testing.T, name string, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
	}
}

// unsent keeps a call's address, and sends nothing.
type unsent struct{ url string }

func (u *unsent) RoundTrip(r *http.Request) (*http.Response, error) {
	u.url = r.URL.String()
	return nil, errors.New("not sent")
}

func TestAPIAddress(t *testing.T) {
	for site, want := range map[string]string{
		"":                        "https://api.github.com/user",
		"https://github.com/":     "https://api.github.com/user",
		"https://acme.ghe.com":    "https://api.acme.ghe.com/user",
		"https://git.example.com": "https://git.example.com/api/v3/user",
		"https://api.example.com": "https://api.example.com/api/v3/user",
	} {
		var call unsent
		_, _ = open(t, forge.Options{URL: site, Token: "t", Client: &http.Client{Transport: &call}}).Self(t.Context())
		expect(t, site, call.url, nil, want)
	}
}

func TestARememberedLimitStillSaysHowLong(t *testing.T) {
	for _, limit := range []canned.Answer{
		{
			Status: 403, Header: map[string]string{
				"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": fmt.Sprint(time.Now().Add(time.Hour).Unix()),
			},
		},
		{
			Status: 403, Header: map[string]string{"Retry-After": "3600"},
			Body: `{"documentation_url":"#secondary-rate-limits"}`,
		},
	} {
		f := play(t, canned.Script{"": {limit}})
		for range 2 {
			_, err := f.Pusher(t.Context(), request)
			expect(t, fmt.Sprint(err), retry.Wait(err).Round(10*time.Minute), nil, time.Hour)
		}
	}
}

func TestListedRequests(t *testing.T) {
	f := play(t, canned.Script{"/pulls": canned.JSON(`[
		{"number":1,"state":"open","head":{"repo":{"id":1}},"base":{"repo":{"id":1}}},
		{"number":2,"state":"open","head":{"repo":null},"base":{"repo":{"id":1}}}]`)})
	got, err := f.OpenRequests(t.Context(), request.Repo)
	expect(t, "a deleted fork is a fork", got, err, []forge.Request{
		{Repo: request.Repo, RepoID: 1, Number: 1, State: forge.Open},
		{Repo: request.Repo, RepoID: 1, Number: 2, State: forge.Open, Fork: true},
	})
}

func TestApprovals(t *testing.T) {
	for history, want := range map[string]string{
		"APPROVED@head":              "0 head=true",
		"APPROVED@old":               "0 head=false",
		"APPROVED@":                  "0 head=false",
		"APPROVED@old APPROVED@head": "1 head=true",
		"APPROVED@head COMMENTED@head PENDING@head": "0 head=true",
		"APPROVED@head CHANGES_REQUESTED@head":      "",
		"APPROVED@head DISMISSED@head":              "",
		"CHANGES_REQUESTED@head APPROVED@head":      "1 head=true",
	} {
		var reviews, got []string
		for id, review := range strings.Fields(history) {
			state, commit, _ := strings.Cut(review, "@")
			reviews = append(reviews,
				fmt.Sprintf(`{"id":%d,"user":{"id":5},"state":%q,"commit_id":%q,"submitted_at":"2026-01-01T10:00:00Z"}`,
					id, state, commit))
		}
		reviews = append(reviews, `{"user":null,"state":"APPROVED","commit_id":"head"}`)
		approvals, err := play(t, canned.Script{
			"/reviews": canned.JSON("[" + strings.Join(reviews, ",") + "]"), "/events": canned.JSON("[]"),
		}).Approvals(t.Context(), request)
		for _, a := range approvals {
			got = append(got, fmt.Sprintf("%s head=%t", a.ID, a.OfHead))
		}
		expect(t, history, strings.Join(got, ";"), err, want)
	}
}

func TestPusher(t *testing.T) {
	f := play(t, canned.Script{
		"/activity": canned.JSON(`[{"after":"newer","actor":{"id":1}},{"after":"head","actor":{"id":2,"type":"Bot"}}]`),
	})
	got, err := f.Pusher(t.Context(), request)
	expect(t, "pusher", got, err, forge.User{ID: 2, Bot: true})
}

func TestMergeability(t *testing.T) {
	const blocked = `"mergeable":true,"mergeable_state":"blocked"`
	obstacles := func(all ...string) forge.Mergeability { return forge.Mergeability{Obstacles: all} }
	none := canned.Answer{Body: `{"check_runs":[]}`}
	for name, tc := range map[string]struct {
		pull string
		runs canned.Answer
		want forge.Mergeability
	}{
		"still looking":   {`"mergeable":null`, none, forge.Mergeability{Checking: true}},
		"blocked by ours": {blocked, none, obstacles()},
		"behind": {`"mergeable":true,"mergeable_state":"behind"`, none,
			obstacles("it is behind its target branch")},
		"no checks API": {blocked, canned.Answer{Status: 404}, obstacles()},
		"hidden checks": {
			blocked, canned.Answer{Status: 403},
			obstacles("its check runs are hidden: a fine-grained token needs to read Actions"),
		},
		"hidden but clean": {`"mergeable":true,"mergeable_state":"clean"`, canned.Answer{Status: 403}, obstacles()},
		"check runs": {
			blocked,
			canned.Answer{
				Body: "" +
					`{"check_runs":[{"name":"a","status":"queued"},
				{"name":"b","status":"completed","conclusion":"timed_out"},
				{"name":"c","status":"completed","conclusion":"skipped"}]}`},
			obstacles("the check a has not finished", "the check b has failed"),
		},
	} {
		got, err := play(t, canned.Script{
			"/pulls/7":    canned.JSON(`{"number":7,"state":"open",` + tc.pull + "}"),
			"/check-runs": {tc.runs}, "/actions/runs": {tc.runs},
			"/status": canned.JSON(`{"state":"pending","statuses":[{"context":"OURS","state":"pending"}]}`),
		}).Mergeability(t.Context(), request, []string{"ours"})
		expect(t, name, got, err, tc.want)
	}
}

func TestAnUnchangedListIsNotSentAgain(t *testing.T) {
	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") == `"1"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		_, _ = io.WriteString(w, `[{"number":7,"state":"open"}]`)
	}))
	defer server.Close()
	f := open(t, forge.Options{URL: server.URL, Token: "t"})
	for range 3 {
		got, err := f.Recent(t.Context(), request.Repo, time.Time{})
		expect(t, "requests", len(got), err, 1)
	}
	expect(t, "lists sent", sent.Load(), nil, 1)
}

func TestAccessWhereTheRepositoryTellsNoPermissions(t *testing.T) {
	for level, want := range map[string]bool{"write": true, "read": false} {
		f := play(t, canned.Script{
			"/prod": canned.JSON("{}"), "/user": canned.JSON(`{"id":5,"login":"bot"}`),
			"/bot/permission": canned.JSON(`{"permission":"` + level + `"}`),
		})
		access, err := f.Access(t.Context(), request.Repo)
		expect(t, level, access.Write, err, want)
	}
}
