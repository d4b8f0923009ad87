package gitlab_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/testbed"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
)

const signingToken = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// onFake opens a request in a project of a subgroup.
func onFake(t *testing.T) (forge.Forge, *gitlabbed.Repo, func() forge.Request) {
	t.Parallel()
	server := gitlabbed.New(t)
	repo := server.NewRepo(t, nil).(*gitlabbed.Repo)
	repo.Move("infra/eu/prod.v2")
	repo.Push(testbed.Author, "change", testbed.Files{"main.tf": "\n"})
	number := repo.Open(testbed.Author, "change", "main", "Change")
	f, err := gitlab.New(forge.Options{
		URL: "https://gitlab.example.com", APIURL: server.URL() + "/api/v4", Token: server.Token(testbed.Admin),
		WebhookSecret: signingToken,
	})
	if err != nil {
		t.Fatal(err)
	}
	return f, repo, func() forge.Request {
		r, err := f.Request(t.Context(), repo.Path(), number)
		expect(t, "path", r.Repo, err, "infra/eu/prod.v2")
		return r
	}
}

func TestAPendingStatusFollowsToANewPipeline(t *testing.T) {
	f, repo, read := onFake(t)
	status := forge.Status{Name: "apply", State: forge.Pending}
	first, err := f.SetStatus(t.Context(), read(), status)
	expect(t, "first pipeline", first, err, read().Pipeline)
	second := repo.NewPipeline(1)
	status.Pipeline = first
	on, err := f.SetStatus(t.Context(), read(), status)
	expect(t, "second pipeline", on, err, second)
	expect(t, "pipelines", repo.Pipelines(read().Head), nil, []gitlabbed.Pipeline{
		{ID: first, Ref: "change", Jobs: map[string]string{"apply": "canceled"}},
		{ID: second, Ref: "refs/merge-requests/1/head", Jobs: map[string]string{"test": "success", "apply": "pending"}},
	})
}

func TestAnUnmetRuleIsAnObstacle(t *testing.T) {
	f, repo, read := onFake(t)
	obstacles := func(want ...string) {
		t.Helper()
		got, err := f.Mergeability(t.Context(), read(), nil)
		expect(t, "obstacles", got.Obstacles, err, want)
	}
	repo.RequireApproval("Storage")
	obstacles("GitLab's approval rule Storage is not met")
	repo.SetMergeStatus(1, "ci_still_running")
	obstacles("GitLab's approval rule Storage is not met")
	repo.Approve(testbed.Reviewer, 1)
	obstacles()
}

func TestAnOldGitLabDatesApprovalsByItsNotes(t *testing.T) {
	f, repo, read := onFake(t)
	ofHead := func(want bool) {
		t.Helper()
		approvals, err := f.Approvals(t.Context(), read())
		expect(t, "approvals", rest.Map(approvals, func(a forge.Approval) bool { return a.OfHead }), err, []bool{want})
	}
	repo.BeOld()
	repo.Approve(testbed.Reviewer, 1)
	ofHead(true)
	repo.Push(testbed.Author, "next", testbed.Files{"next.tf": "\n"})
	repo.Retarget(1, "next")
	ofHead(false)
}

func TestASigningTokenWorksWhereGitLabHasNone(t *testing.T) {
	for name, old := range map[string]bool{"signed": false, "in plain": true} {
		t.Run(name, func(t *testing.T) {
			f, repo, read := onFake(t)
			if old {
				repo.BeOld()
			}
			hints := make(chan string, 1)
			receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				hint, err := f.Receive(r.Header, body)
				hints <- fmt.Sprint(hint.Number, err, r.Header.Get("X-Gitlab-Token") != "")
			}))
			defer receiver.Close()
			if err := f.PutWebhook(t.Context(), read().Repo, 0, receiver.URL, signingToken); err != nil {
				t.Fatal(err)
			}
			repo.NewPipeline(1)
			repo.AwaitDeliveries()
			if len(hints) == 0 {
				t.Fatal("a new pipeline sent no webhook")
			}
			expect(t, "request, error, and whether the token was sent", <-hints, nil, fmt.Sprint(1, nil, old))
		})
	}
}

func TestTroubledWebhooksAndTokens(t *testing.T) {
	f, _ := play(t, canned.Script{
		"/hooks": canned.JSON(`[{"id":1,"push_events":true,"alert_status":"disabled"},
			{"id":2,"push_events":true,"note_events":true,"merge_requests_events":true,
			"pipeline_events":true,"token_present":false}]`),
		"/prod": canned.JSON("{}"), "/user": canned.JSON(`{"id":5}`),
		"/members/all/5": canned.JSON(`{"access_level":30}`),
		"/self":          canned.JSON(`{"scopes":["read_api"]}`),
	})
	hooks, err := f.Webhooks(t.Context(), request.Repo)
	expect(t, "webhooks", hooks, err, []forge.Webhook{
		{
			ID: 1, MissingEvents: []string{"Comments", "Merge request events", "Pipeline events"},
			Problem: "GitLab has disabled it after failed deliveries, until a test delivery succeeds",
		},
		{ID: 2, Active: true, Problem: "it has no secret"},
	})
	access, err := f.Access(t.Context(), request.Repo)
	expect(t, "access", access, err, forge.Access{Write: true, MissingScopes: []string{"api"}})
}

func TestADisabledWebhookIsRevived(t *testing.T) {
	for alert, calls := range map[string]int{"executable": 1, "disabled": 2} {
		f, server := play(t, canned.Script{"/hooks/3": canned.JSON(`{"id":3,"alert_status":"` + alert + `"}`)})
		err := f.PutWebhook(t.Context(), request.Repo, 3, "https://bot.example.com", "s")
		expect(t, alert, len(server.Bodies()), err, calls)
	}
}
