package github_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/testbed"
	githubbed "github.com/planwarden/planwarden/internal/testbed/github"
)

// gated is an open request that needs our pending status, and the bot's adapter.
type gated struct {
	*githubbed.Repo
	t       *testing.T
	server  *githubbed.Server
	bot     forge.Forge
	request forge.Request
}

func newGated(t *testing.T) gated {
	g := gated{t: t}
	g.server, g.Repo, g.request = onFake(t)
	g.bot = open(t, forge.Options{URL: g.server.URL(), Token: g.server.Token(testbed.Bot), WebhookSecret: "s"})
	g.Protect(forge.GateStatus)
	g.SetStatus(g.request.Head, forge.GateStatus, "pending")
	return g
}

func (g gated) expectObstacles(want ...string) {
	g.t.Helper()
	got, err := g.bot.Mergeability(g.t.Context(), g.request, []string{forge.GateStatus})
	expect(g.t, "obstacles", got.Obstacles, err, want)
}

func TestRequiredReviewsOfABranchProtection(t *testing.T) {
	const missing = "it lacks a review that GitHub requires, such as a code owner's"
	g := newGated(t)
	g.SetRules(githubbed.Rules{Approvals: 1, CodeOwner: testbed.Operator})
	g.expectObstacles(missing)
	g.Approve(testbed.Reviewer, 1)
	g.expectObstacles(missing)
	g.Approve(testbed.Operator, 1)
	g.expectObstacles()
}

func TestRequiredReviewsOfARuleset(t *testing.T) {
	g := newGated(t)
	g.SetRules(githubbed.Rules{Ruleset: true, Approvals: 1, CodeOwner: testbed.Operator})
	g.Push(testbed.Admin, "main", testbed.Files{
		".github/CODEOWNERS": "* @reviewer\nnot [valid\n*.tf @boss @" + testbed.Group + "\n/docs/ @outsider\n",
		"CODEOWNERS":         "* @outsider\n",
	})
	g.Approve(testbed.Reader, 1)
	g.expectObstacles("it has 0 of the 1 approvals that a ruleset requires")
	g.Approve(testbed.Reviewer, 1)
	g.expectObstacles("it lacks the approval of the code owner boss or infra/operators")
	g.Approve(testbed.Operator, 1)
	g.expectObstacles()
}

func TestACodeOwnerWhoIsNamedByEmail(t *testing.T) {
	const missing = "it lacks the approval of the code owner "
	g := newGated(t)
	g.SetRules(githubbed.Rules{Ruleset: true, Approvals: 1, CodeOwner: testbed.Operator})
	g.Push(testbed.Admin, "main", testbed.Files{"CODEOWNERS": "* stranger@example.test\n"})
	g.Approve(testbed.Reviewer, 1)
	g.expectObstacles(missing + "stranger@example.test " +
		"(no commit shows which account has that email address: use @LOGIN in CODEOWNERS)")

	owner := testbed.Operator + "@example.test"
	g.Push(testbed.Admin, "main", testbed.Files{"CODEOWNERS": "* " + owner + "\n"})
	g.expectObstacles(missing + owner)
	g.Approve(testbed.Operator, 1)
	g.expectObstacles()
}

func TestAFineGrainedTokenReadsActionsInPlaceOfChecks(t *testing.T) {
	g := newGated(t)
	g.Hide("checks")
	g.expectObstacles()
	g.RunWorkflow(g.request.Head, 1, "lint", "failure")
	g.expectObstacles("the check lint has failed")
	g.RunWorkflow(g.request.Head, 1, "lint", "success")
	g.Protect(forge.GateStatus, "lint")
	g.expectObstacles()

	g.SetRules(githubbed.Rules{Ruleset: true, Checks: []string{"sonar"}})
	g.SetCheckRun(g.request.Head, "sonar", "failure")
	g.expectObstacles("the required check sonar has not started, or belongs to a GitHub App " +
		"(reading an App's checks needs a classic token or the permission checks: read)")
	g.Hide("checks", "actions")
	g.expectObstacles("its check runs are hidden: a fine-grained token needs to read Actions")
}

func TestASupersededCheckRunIsNoObstacle(t *testing.T) {
	g := newGated(t)
	g.RunWorkflow(g.request.Head, 1, "test", "cancelled")
	g.RunWorkflow(g.request.Head, 1, "test", "success")
	g.expectObstacles()

	g.RunWorkflow(g.request.Head, 2, "test", "failure")
	g.RunWorkflow(g.request.Head, 1, "test", "success")
	g.expectObstacles("the check test has failed") // Another workflow's job only has the same name.
}

func TestAMergeQueueGetsOurStatus(t *testing.T) {
	g := newGated(t)
	ctx := t.Context()
	g.SetRules(githubbed.Rules{MergeQueue: true})
	g.SetStatus(g.request.Head, forge.GateStatus, "success")
	hints := make(chan forge.Hint, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hint, _ := g.bot.Receive(r.Header, body)
		hints <- hint
	}))
	defer receiver.Close()
	g.SetWebhook(receiver.URL, "s")

	for range 2 {
		expect(t, "state after Merge", g.State(1), g.bot.Merge(ctx, g.request), "open")
	}
	g.AwaitDeliveries()
	if len(hints) == 0 {
		t.Fatal("the request was not queued")
	}
	expect(t, "the request that the queue's push names", (<-hints).Number, nil, 1)
	g.SetWebhook("", "")
	first, err := g.bot.Request(ctx, g.request.Repo, 1)
	expect(t, "has a pipeline", first.Pipeline != 0, err, true)

	// Another request has merged, and the queue builds this one anew.
	g.Push(testbed.Operator, "main", testbed.Files{"other.tf": "\n"})
	g.Enqueue(testbed.Admin, 1)
	applied := forge.Status{Name: forge.GateStatus, State: forge.Success}
	_, err = g.bot.SetStatus(ctx, first, applied)
	expect(t, "merged by a status for the earlier build", g.LeaveQueue(1), err, false)

	polled, err := g.bot.Recent(ctx, g.request.Repo, time.Now().Add(time.Hour))
	if err != nil || len(polled) != 1 || polled[0].Pipeline == first.Pipeline {
		t.Fatalf("the poll found %+v, %v", polled, err)
	}
	on, err := g.bot.SetStatus(ctx, polled[0], applied)
	expect(t, "pipeline", on, err, polled[0].Pipeline)
	expect(t, "merged", g.LeaveQueue(1), nil, true)
}

func TestTheTextOfAReviewIsAComment(t *testing.T) {
	g := newGated(t)
	type text struct {
		Author, Body string
		Edited       bool
	}
	expectTexts := func(want ...text) []forge.Comment {
		t.Helper()
		comments, err := g.bot.Comments(t.Context(), g.request)
		got := rest.Map(comments, func(c forge.Comment) text { return text{c.Author.Login, c.Body, c.Edited} })
		expect(t, "comments", got, err, want)
		return comments
	}
	g.Comment(testbed.Author, 1, "Ready")
	g.Approve(testbed.Reviewer, 1)
	g.WriteReview(testbed.Operator, 1, "/plan")
	comments := expectTexts(text{testbed.Author, "Ready", false}, text{testbed.Operator, "/plan", false})
	for _, comment := range comments {
		if err := g.bot.React(t.Context(), g.request, comment.ID); err != nil {
			t.Errorf("a reaction to %q: %v", comment.Body, err)
		}
	}
	g.EditReview(1, "/apply")
	expectTexts(text{testbed.Author, "Ready", false}, text{testbed.Operator, "/apply", true})
}

func TestAReviewThatCannotBeCheckedCountsAsEdited(t *testing.T) {
	comments, err := play(t, canned.Script{
		"/comments": canned.JSON(`[{"id":5,"body":"Ready"}]`),
		"/reviews":  canned.JSON(`[{"id":5,"body":"/apply"},{"id":6,"body":"/plan","state":"PENDING"}]`),
	}).Comments(t.Context(), request)
	if err != nil || len(comments) != 2 || comments[0].ID == comments[1].ID || !comments[1].Edited {
		t.Errorf("got %+v, %v", comments, err)
	}
}

func TestAnIdlePollIsFreeOfTheHourlyLimit(t *testing.T) {
	g := newGated(t)
	g.SetRules(githubbed.Rules{MergeQueue: true})
	for name, f := range map[string]forge.Forge{"token": g.bot, "App": open(t, asApp(g.server.URL()))} {
		poll := func() error {
			_, reposErr := f.Repos(t.Context())
			_, recentErr := f.Recent(t.Context(), g.request.Repo, time.Now())
			tip, tipErr := f.Tip(t.Context(), g.request.Repo, "change")
			expect(t, "tip", tip, tipErr, g.Head(1))
			return errors.Join(reposErr, recentErr)
		}
		firstErr := poll()
		before := g.server.Charged()
		err := errors.Join(firstErr, poll())
		expect(t, "calls that count for the "+name, g.server.Charged()-before, err, 0)

		g.Push(testbed.Author, "change", testbed.Files{name: "\n"})
		expect(t, "a poll after a push", poll(), nil, nil)
	}
}
