package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestRootIsHeldUntilTheMerge(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}})
		a := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
		b := w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")})
		a.planned("terraform_data.a")
		b.planned("terraform_data.b")
		a.applied("/apply")

		holder := fmt.Sprintf("/%d)", a.number)
		b.summary("stale: held by", holder)
		b.say(testbed.Author, "/plan")
		b.summary("stale: held by", holder, "terraform_data.a")
		b.refused("/apply", "is held by", holder, "`/release`")
		w.wantLive("web", "a=1")

		a.merge()
		wantNone(t, b.planned("Nothing is lost: 1 to add"), "stale")
		b.applied("/apply")
		w.wantLive("web", "a=1", "b=2")
	})
}

func TestAppliesRunOneAtATime(t *testing.T) {
	t.Parallel()
	first, second := newLatch(t), newLatch(t)
	w := newWorld(t, setup{
		roots: []string{"web", "dns"},
		files: testbed.Files{".planwarden.yaml": "roots: [{path: '*', lock: cluster-a}]"},
	})
	a := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x", first.script())})
	sameRoot := w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")})
	sameGroup := w.open(testbed.Files{"dns/c.tf": vm("c", "3", "x", second.script())})
	for _, r := range []*request{a, sameRoot, sameGroup} {
		r.planned()
	}
	running := a.say(testbed.Operator, "/apply")
	first.reached()
	a.reply(running, "Applying")
	twice := a.say(testbed.Operator, "/apply")
	a.refused("/release", "is running")
	forRoot := sameRoot.say(testbed.Operator, "/apply")
	sameRoot.reply(forRoot, "waits for the apply", fmt.Sprintf("/%d)", a.number))
	forGroup := sameGroup.say(testbed.Operator, "/apply")
	sameGroup.reply(forGroup, "waits for the apply")
	if second.runs() != 0 {
		t.Fatal("two applies of one group overlapped")
	}

	first.open()
	second.open()
	a.outcome(running, "Applied")
	a.outcome(twice, "nothing to apply")
	sameRoot.outcome(forRoot, "was refused", "is held by")
	sameGroup.outcome(forGroup, "Applied")
	if first.runs() != 1 {
		t.Fatalf("the apply ran %d times", first.runs())
	}
	w.wantLive("web", "a=1")
}

func TestRootsThatShareAStateShareItsHold(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	a := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
	b := w.open(testbed.Files{"copy/backend.tf": w.backend("web"), "copy/b.tf": vm("b", "2", "x")})
	a.planned()
	b.summary("terraform_data.b")
	a.applied("/apply")
	b.refused("/apply", "`copy` is held by")
}

func TestClosedAfterAnApplyIsCalledOut(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}})
		a := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
		a.planned()
		a.applied("/apply")
		w.repo.Close(testbed.Author, a.number)
		a.calledOut("Closed after an apply, and never merged")
		a.refused("/apply", "is closed")

		b := w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")})
		wantNone(t, b.planned("will be destroyed"), "stale")
	})
}

func TestMergedAndNeverAppliedIsCalledOut(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}, approvals: 1})
		r := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
		r.planned()
		r.status("apply", "pending")
		r.approve(testbed.Reviewer)
		r.merge()
		r.calledOut("Merged, but never applied")

		r.applied("/apply")
		r.status("apply", "success")
		wantNone(t, r.summary("Applied: 1 added"), "never applied")
		w.wantLive("web", "a=1")
		wantNone(t, w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")}).planned(), "stale")
	})
}

func TestMergedBeforeWeHeardOfIt(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{
			forge: kind, roots: []string{"web", "dns"}, files: testbed.Files{"dns/main.tf": vm("unrelated", "1", "x")},
		})
		w.service.stop()
		r := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
		r.merge()
		w.service.start()
		r.say(testbed.Author, "Did anyone apply this?")

		r.calledOut("Merged, but never applied")
		wantNone(t, r.planned("terraform_data.a"), "unrelated")
	})
}

// calledOut waits for news in the summary, in a comment of its own and in chat.
func (r *request) calledOut(news string) {
	r.t.Helper()
	r.summary(news)
	r.heard(news)
	eventually(r.t, "a comment with the news", func() bool {
		n := 0
		for _, comment := range r.repo.Comments(r.number) {
			if strings.Contains(comment.Body, news) {
				n++
			}
		}
		return n == 2
	})
}
