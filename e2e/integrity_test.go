package e2e

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
)

// These tests are about applying what was reviewed, and nothing else.

func TestApplyRunsTheSavedPlan(t *testing.T) {
	t.Parallel()
	value := newOutside(t, "reviewed")
	w := newWorld(t, setup{roots: []string{"web"}, files: testbed.Files{"web/outside.tf": value.hcl()}})
	r := w.open(testbed.Files{"web/main.tf": vmFromOutside("web01", "input")})
	r.planned("reviewed")
	value.set("unseen")

	r.applied("/apply", "the plan afterwards is not empty", "update terraform_data.web01: input")
	w.wantLive("web", "web01=reviewed")
	r.status("apply", "success")
	r.summary("changes remain")
}

func TestMissingOrAlteredPlanIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	records, err := store.OpenRedis(w.redis.URL())
	must(t, err)
	t.Cleanup(func() { _ = records.Close() })
	bundle := func() (only store.Record) {
		eventually(t, "one saved plan", func() bool {
			bundles, err := records.List(t.Context(), "bundle/")
			must(t, err)
			if len(bundles) == 1 {
				only = bundles[0]
			}
			return len(bundles) == 1
		})
		return only
	}
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "a")})
	r.planned()

	first := bundle()
	altered := bytes.Clone(first.Value)
	altered[len(altered)/2] ^= 1
	must(t, records.Commit(t.Context(), store.Change{Put: map[string][]byte{first.Key: altered}}))
	r.refused("/apply", "altered")

	eventually(t, "a new plan", func() bool { return bundle().Key != first.Key })
	must(t, records.Commit(t.Context(), store.Change{Put: map[string][]byte{bundle().Key: first.Value}}))
	second := bundle()
	r.refused("/apply", "belongs to another record")

	eventually(t, "a new plan", func() bool { return bundle().Key != second.Key })
	must(t, records.Commit(t.Context(), store.Change{Delete: []string{bundle().Key}}))
	r.refused("/apply", "missing")
	w.wantLive("web")
	r.status("apply", "pending")

	r.applied("/apply")
	w.wantLive("web", "web01=small")
}

func TestStaleBranchIsPlannedOnTheTargetsTip(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{forge: onGitHub, roots: []string{"web"}})
	a := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
	b := w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")})
	a.planned()
	b.planned()
	a.applied("/apply")
	a.merge()

	b.say(testbed.Author, "/plan")
	b.applied("/apply", "1 to add")
	wantNone(t, b.summary("Applied: 1 added"), "destroyed")
	w.wantLive("web", "a=1", "b=2")
}

func TestPlanIsRefusedOnceItsInputsMoveOnTheTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, files: testbed.Files{"web/size.tf": `locals { size = "small" }`}})
	r := w.open(testbed.Files{"web/main.tf": `resource "terraform_data" "web01" { input = local.size }`})
	r.planned("small")
	w.deafen()
	w.repo.Push(testbed.Operator, "main", testbed.Files{"web/size.tf": `locals { size = "large" }`})
	w.listen()

	r.refused("/apply", "had not been shown")
	w.wantLive("web")
	r.planned("large")
	r.applied("/apply")
	w.wantLive("web", "web01=large")
}

func TestOldPlanIsMadeAgainBeforeItIsApplied(t *testing.T) {
	t.Parallel()
	value := newOutside(t, "first")
	w := newWorld(t, setup{
		roots: []string{"web"}, files: testbed.Files{"web/outside.tf": value.hcl()},
		top: "max_plan_age: 1ms", approvals: 1,
	})
	r := w.open(testbed.Files{"web/main.tf": vmFromOutside("web01", "input")})
	r.planned("first")
	r.approve(testbed.Reviewer)
	value.set("second")
	r.refused("/apply", "had not been shown", "it came before the current plan")

	r.planned("second")
	r.approve(testbed.Reviewer)
	reads := value.reads.Load()
	r.applied("/apply")
	w.wantLive("web", "web01=second")
	if plans := value.reads.Load() - reads; plans != 2 {
		t.Errorf("want a plan before the apply and one after it, got %d", plans)
	}
}

func TestStateWrittenByHandIsPlannedAgain(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	w.deploy(testbed.Files{"web/a.tf": vm("a", "1", "x")})
	r := w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")})
	r.planned()
	newer := regexp.MustCompile(`"serial": ?\d+`).ReplaceAll(w.states.State("web"), []byte(`"serial": 50`))
	w.states.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/web", bytes.NewReader(newer)))
	wantAll(t, string(w.states.State("web")), `"serial": 50`)

	r.applied("/apply")
	w.wantLive("web", "a=1", "b=2")
}

func TestPlanOutlivesAnEmptiedDataDir(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "a")})
	r.planned()
	w.service.stop()
	must(t, os.Rename(w.service.dataDir(), w.service.dataDir()+".old"))
	w.service.start()

	r.applied("/apply")
	w.wantLive("web", "web01=small")
	r.refused("/apply", "nothing to apply")
}

func TestApplyInTheSameSecondAsAPushIsRefused(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		value := newOutside(t, "second")
		w := newWorld(t,
			setup{forge: kind, roots: []string{"web"}, files: testbed.Files{"web/outside.tf": value.hcl()}})
		r := w.open(testbed.Files{"web/main.tf": vm("web01", "first", "a")})
		r.planned()
		resume := value.hold(t)
		r.push(testbed.Files{"web/main.tf": vmFromOutside("web01", "input")})
		command := r.say(testbed.Operator, "/apply")
		resume()

		r.outcome(command, "was refused", "had not been shown")
		r.planned("second")
		r.status("apply", "pending")
		w.wantLive("web")
	})
}

func TestApplyStatusWaitsForEveryRoot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{forge: onGitHub, roots: []string{"dns", "web"}})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a"), "dns/main.tf": vm("dns01", "2", "a")})
	r.planned()
	r.applied("/apply web")
	r.summary("| applied |", "**Next:** `/apply`")
	r.status("apply", "pending")
	w.wantLive("dns")

	wantNone(t, r.applied("/apply", "`dns`"), "`web`")
	r.status("apply", "success")
}

func TestEditedSummaryIsRestoredAndShownAnew(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitea, roots: []string{"web"}, approvals: 1})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "a")})
	truth := r.planned()
	w.service.stop()
	w.repo.EditComment(testbed.Author, r.number, r.ours("summary")[0].ID,
		strings.ReplaceAll(truth, "small", "harmless"))
	r.approve(testbed.Reviewer)
	command := r.say(testbed.Operator, "/apply")
	time.Sleep(time.Second) // Gitea's clock counts whole seconds.
	w.service.start()

	r.outcome(command, "had not been shown", "it came before the current plan")
	r.summary(truth)
	w.repo.DeleteComment(testbed.Author, r.number, r.ours("summary")[0].ID)
	r.summary(truth)
	r.approve(testbed.Reviewer)
	r.applied("/apply")
}
