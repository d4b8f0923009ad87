package gitlab_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/testbed"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
)

var (
	byPipeline = gitlabbed.Settings{PipelinesMustSucceed: true}
	byThread   = gitlabbed.Settings{ThreadsMustResolve: true}
)

// gated is an open request on the fake, and the bot's adapter.
type gated struct {
	*gitlabbed.Repo
	t      *testing.T
	server *gitlabbed.Server
	bot    forge.Forge
	number int64
	// on is the pipeline that the gate's status was last set in.
	on int64
}

func newGated(t *testing.T, settings gitlabbed.Settings) *gated {
	t.Parallel()
	g := &gated{t: t, server: gitlabbed.New(t)}
	g.Repo = g.server.NewRepo(t, nil).(*gitlabbed.Repo)
	g.Configure(settings)
	g.Push(testbed.Operator, "change", testbed.Files{"main.tf": "\n"})
	g.number = g.Open(testbed.Author, "change", "main", "Change")
	g.bot = g.as(testbed.Bot)
	return g
}

func (g *gated) as(login string) forge.Forge {
	f, err := gitlab.New(forge.Options{URL: g.server.URL(), Token: g.server.Token(login), WebhookSecret: "s"})
	g.check(err)
	return f
}

func (g *gated) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *gated) read() forge.Request {
	g.t.Helper()
	r, err := g.bot.Request(g.t.Context(), g.Path(), g.number)
	g.check(err)
	return r
}

// set sets the gate's status, and expects GitLab's detailed_merge_status after that.
func (g *gated) set(state forge.StatusState, want string) {
	g.t.Helper()
	var err error
	status := forge.Status{Name: forge.GateStatus, State: state, Pipeline: g.on}
	g.on, err = g.bot.SetStatus(g.t.Context(), g.read(), status)
	expect(g.t, "merge status after "+string(state), g.MergeStatus(g.number), err, want)
}

func (g *gated) expectObstacles(want ...string) {
	g.t.Helper()
	got, err := g.bot.Mergeability(g.t.Context(), g.read(), []string{forge.GateStatus})
	expect(g.t, "obstacles", got.Obstacles, err, want)
}

func TestEveryKindOfPipelineHoldsTheMergeWheneverItAppears(t *testing.T) {
	for name, kind := range map[string]gitlabbed.PipelineKind{
		"branch": gitlabbed.BranchPipeline, "request": gitlabbed.RequestPipeline,
		"merged results": gitlabbed.MergedResultsPipeline,
	} {
		ci := gitlabbed.CI{Kind: kind, Test: "success"}
		for when, start := range map[string]func(*gated){
			"before":    func(g *gated) { g.RunCI(g.number, ci) },
			"meanwhile": func(g *gated) { g.RunCIBeforeNextStatus(g.number, ci) },
			"after": func(g *gated) {
				g.set(forge.Pending, "ci_still_running")
				g.RunCI(g.number, ci)
			},
		} {
			t.Run(name+" "+when, func(t *testing.T) {
				g := newGated(t, byPipeline)
				start(g)
				g.set(forge.Pending, "ci_still_running")
				expect(t, "pipeline", g.on, nil, g.read().Pipeline)
				g.expectObstacles()
				g.set(forge.Success, "mergeable")
				for _, p := range g.Pipelines(g.Head(g.number)) {
					expect(t, "a job is left pending on "+p.Ref, p.Jobs[forge.GateStatus] == "pending", nil, false)
				}
			})
		}
	}
}

func TestOurSuccessDoesNotStandInForTheProjectsCI(t *testing.T) {
	skippedSucceeds := gitlabbed.Settings{PipelinesMustSucceed: true, SkippedSucceeds: true}
	skip := func(g *gated) { g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.BranchPipeline}) }
	invalid := func(g *gated) { g.RunCI(g.number, gitlabbed.CI{InvalidYAML: true}) }
	configured := func(g *gated) { g.Push(testbed.Operator, "main", testbed.Files{".gitlab-ci.yml": "test: {}\n"}) }
	jenkins := func(g *gated) {
		g.SetStatus(g.Push(testbed.Operator, "main", testbed.Files{"Jenkinsfile": "\n"}), "jenkins", "success")
	}
	for name, tc := range map[string]struct {
		settings gitlabbed.Settings
		prepare  func(*gated)
		want     string
	}{
		"skip ci": {byPipeline, skip, "ci_must_pass"},
		"skip ci on an old GitLab": {byPipeline, func(g *gated) {
			g.BeOld()
			skip(g)
		}, "ci_must_pass"},
		"skip ci, which is allowed":       {skippedSucceeds, skip, "mergeable"},
		"invalid YAML":                    {byPipeline, invalid, "ci_must_pass"},
		"invalid YAML, skipping allowed":  {skippedSucceeds, invalid, "ci_must_pass"},
		"no pipeline":                     {byPipeline, configured, "ci_must_pass"},
		"no pipeline, skipping allowed":   {skippedSucceeds, configured, "ci_must_pass"},
		"another system has not reported": {byPipeline, jenkins, "ci_must_pass"},
		"a project without CI":            {byPipeline, func(*gated) {}, "mergeable"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGated(t, tc.settings)
			tc.prepare(g)
			_, err := g.bot.SetStatus(t.Context(), g.read(), forge.Status{Name: forge.GateStatus, State: forge.Pending})
			expect(t, "mergeable before the apply", g.MergeStatus(g.number) == "mergeable", err, false)
			g.set(forge.Success, tc.want)

			g.NewPipeline(g.number)
			g.set(forge.Success, "mergeable")
		})
	}
}

func TestAnotherCISystemMayReportAfterUs(t *testing.T) {
	g := newGated(t, byPipeline)
	g.SetStatus(g.Push(testbed.Operator, "main", testbed.Files{"Jenkinsfile": "\n"}), "jenkins", "success")
	g.set(forge.Success, "ci_must_pass")
	g.SetStatus(g.Head(g.number), "jenkins", "success")
	expect(t, "merge status", g.MergeStatus(g.number), nil, "mergeable")
}

func TestAnOldGitLabKeepsTheRequestsFailedPipeline(t *testing.T) {
	g := newGated(t, byPipeline)
	g.BeOld()
	g.server.SetVersion("16.11.3")
	g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.BranchPipeline, Test: "success"})
	g.set(forge.Pending, "ci_still_running")
	failed := g.RunCI(g.number, gitlabbed.CI{Test: "failed"})
	g.set(forge.Success, "ci_must_pass")
	expect(t, "pipeline", g.read().Pipeline, nil, failed)
}

func TestTheMergedResultOfAnEarlierCommitIsLeftAlone(t *testing.T) {
	g := newGated(t, byPipeline)
	earlier := g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.MergedResultsPipeline, Test: "failed"})
	g.expectObstacles("the check test has failed")
	g.Push(testbed.Author, "change", testbed.Files{"more.tf": "\n"})
	g.set(forge.Pending, "ci_still_running")
	expect(t, "joined the earlier pipeline", g.on == earlier, nil, false)
}

func TestAnAbandonedStatusEndsInAMergedResultsPipeline(t *testing.T) {
	for name, settings := range map[string]gitlabbed.Settings{"gated": byPipeline, "ungated": {}} {
		t.Run(name, func(t *testing.T) {
			g := newGated(t, settings)
			g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.MergedResultsPipeline, Test: "success"})
			status := forge.Status{Name: forge.GateStatus, State: forge.Pending}
			var err error
			status.Pipeline, err = g.bot.SetStatus(t.Context(), g.read(), status)
			g.check(err)
			status.State = forge.Abandoned
			_, err = g.bot.SetStatus(t.Context(), g.read(), status)
			g.Configure(byPipeline)
			expect(t, "merge status", g.MergeStatus(g.number), err, "ci_must_pass")
		})
	}
}

func TestAThreadHoldsTheMerge(t *testing.T) {
	const held = "discussions_not_resolved"
	g := newGated(t, byThread)
	g.LoseNextReply(http.MethodPost, "/discussions")
	pending := forge.Status{Name: forge.GateStatus, State: forge.Pending}
	if _, err := g.bot.SetStatus(t.Context(), g.read(), pending); err == nil {
		t.Error("a lost reply was no error")
	}
	g.set(forge.Pending, held)
	g.expectObstacles()
	expect(t, "no open thread", g.read().NoOpenThread, nil, false)

	g.ResolveThreads(testbed.Author, g.number)
	expect(t, "no open thread, once it is resolved by hand", g.read().NoOpenThread, nil, true)
	g.set(forge.Pending, held)
	g.set(forge.Success, "mergeable")
	g.set(forge.Failure, held)
	expect(t, "threads", len(g.Comments(g.number)), nil, 1)

	g.Push(testbed.Operator, "main", testbed.Files{"main.tf": "# at odds\n"})
	g.expectObstacles(rest.Conflict)
	g.StartThread(testbed.Reviewer, g.number, "Why?")
	g.expectObstacles("it has unresolved threads")
	g.set(forge.Success, held)
}

func TestHoldingTheMergeReadsOnePageOfThreads(t *testing.T) {
	g := newGated(t, byThread)
	g.set(forge.Pending, "discussions_not_resolved")
	g.AddOldComments(testbed.Reader, g.number, 200)
	before := len(g.Calls())
	g.set(forge.Failure, "discussions_not_resolved")
	expect(t, "listings", strings.Count(fmt.Sprint(g.Calls()[before:]), "/discussions"), nil, 1)
	g.set(forge.Success, "mergeable")
}

func TestTheSuccessOfAnEarlierCommitResolvesNoThread(t *testing.T) {
	g := newGated(t, byThread)
	earlier := g.read()
	g.Push(testbed.Author, "change", testbed.Files{"more.tf": "\n"})
	g.set(forge.Pending, "discussions_not_resolved")
	_, err := g.bot.SetStatus(t.Context(), earlier, forge.Status{Name: forge.GateStatus, State: forge.Success})
	expect(t, "merge status", g.MergeStatus(g.number), err, "discussions_not_resolved")
}

func TestAThreadHoldsAForkWhosePipelineCannotBeJoined(t *testing.T) {
	g := newGated(t, gitlabbed.Settings{PipelinesMustSucceed: true, ThreadsMustResolve: true})
	g.number = g.OpenFromFork(testbed.Outsider, "From afar", testbed.Files{"theirs.tf": "\n"})
	g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.ForkPipeline, Test: "success"})
	g.set(forge.Pending, "discussions_not_resolved")
	g.set(forge.Success, "mergeable")
}

func TestWhereOnlyAThreadGatesThePipelineEnds(t *testing.T) {
	g := newGated(t, byThread)
	g.NewPipeline(g.number)
	g.set(forge.Pending, "discussions_not_resolved")
	want := map[string]string{"test": "success", forge.GateStatus: "skipped"}
	expect(t, "jobs", g.Pipelines(g.Head(g.number))[0].Jobs, nil, want)
}

func TestANewPipelineIsNoticed(t *testing.T) {
	g := newGated(t, byPipeline)
	hints := make(chan forge.Hint, 2)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hint, _ := g.bot.Receive(r.Header, body)
		hints <- hint
	}))
	defer receiver.Close()
	g.SetWebhook(receiver.URL, "s")
	r := g.read()
	polled := func() []int64 {
		recent, err := g.bot.Recent(t.Context(), r.Repo, r.Updated)
		g.check(err)
		return rest.Map(recent, func(r forge.Request) int64 { return r.Pipeline })
	}

	ofBranch := g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.BranchPipeline, Test: "running"})
	expect(t, "hint", <-hints, nil, forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Source: "change"})
	expect(t, "polled", polled(), nil, []int64{ofBranch})

	ofRequest := g.RunCI(g.number, gitlabbed.CI{Test: "running"})
	expect(t, "hint", <-hints, nil, forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Number: r.Number})
	g.RunCI(g.number, gitlabbed.CI{Kind: gitlabbed.BranchPipeline, Test: "running"})
	expect(t, "polled, with both kinds", polled(), nil, []int64{ofRequest})

	// The request's own change is now too old for the list, but the pipeline is not.
	r.Updated = r.Updated.Add(time.Minute + time.Millisecond)
	expect(t, "polled, a minute on", polled(), nil, []int64{ofRequest})
}

func TestWhoPushedBeforeTheRequestWasOpened(t *testing.T) {
	g := newGated(t, byPipeline)
	g.NewBranch(testbed.Reviewer, "copy", "change")
	pusher, err := g.bot.Pusher(t.Context(), g.read())
	expect(t, "pusher", pusher.Login, err, testbed.Operator)
}

func TestTheAuthorCannotClearAnObjection(t *testing.T) {
	g := newGated(t, byPipeline)
	expectObjectors := func(after string, want ...string) {
		t.Helper()
		objectors, err := g.bot.Objectors(t.Context(), g.read())
		expect(t, "objectors after "+after, rest.Map(objectors, func(u forge.User) string { return u.Login }), err,
			want)
	}
	g.RequestChanges(testbed.Reviewer, g.number)
	g.RequestReview(testbed.Author, g.number, testbed.Reviewer)
	expectObjectors("a request for another review", testbed.Reviewer)
	g.RemoveReviewer(testbed.Operator, g.number, testbed.Reviewer)
	expectObjectors("a Developer removed them", testbed.Reviewer)
	g.RemoveReviewer(testbed.Admin, g.number, testbed.Reviewer)
	expectObjectors("a Maintainer removed them")

	g.RequestChanges(testbed.Reviewer, g.number)
	g.RequestReview(testbed.Author, g.number, testbed.Reviewer)
	expectObjectors("a second objection", testbed.Reviewer)
	g.DelayApprovalNotes()
	g.Approve(testbed.Reviewer, g.number)
	expectObjectors("their approval")
}

func TestAnApprovalIsKnownBeforeItsLateNote(t *testing.T) {
	g := newGated(t, byPipeline)
	only := func() forge.Approval {
		t.Helper()
		approvals, err := g.bot.Approvals(t.Context(), g.read())
		if err != nil || len(approvals) != 1 {
			t.Fatalf("got %+v, %v", approvals, err)
		}
		return approvals[0]
	}
	g.BeOld()
	writeNotes := g.DelayApprovalNotes()
	g.Approve(testbed.Reviewer, g.number)
	g.Push(testbed.Author, "change", testbed.Files{"more.tf": "\n"})
	undated := only()
	expect(t, "an undated approval counts", undated.OfHead, nil, false)
	writeNotes()
	expect(t, "its id once it is dated", only().ID, nil, undated.ID)
	g.Approve(testbed.Reviewer, g.number)
	expect(t, "the next approval has that id", only().ID == undated.ID, nil, false)
}

func TestAnAdministratorMayWriteWhereTheTokenCanTell(t *testing.T) {
	g := newGated(t, byPipeline)
	root := forge.User{ID: g.server.User(gitlabbed.Root).ID}
	for login, want := range map[string]bool{gitlabbed.Root: true, testbed.Bot: false} {
		got, err := g.as(login).CanWrite(t.Context(), g.Path(), root)
		expect(t, "asked by "+login, got, err, want)
	}
}

func TestAlertsGetATitleWhereTheyDoNotRender(t *testing.T) {
	const alert = "> [!CAUTION]\n> web01 is destroyed"
	g := newGated(t, byPipeline)
	for version, want := range map[string]string{
		"17.9.8-ee": "> **Caution**\n>\n> web01 is destroyed", "17.10.0": alert, "18.0.1": alert, "": alert,
	} {
		g.server.SetVersion(version)
		comment, err := g.as(testbed.Bot).CreateComment(t.Context(), g.read(), alert)
		expect(t, version, strings.TrimSpace(comment.Body), err, want)
	}
}
