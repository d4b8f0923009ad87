package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// revert returns the one request that the bot has opened, which must be the newest.
func (w *world) revert(words ...string) *request {
	w.t.Helper()
	all := w.repo.Requests()
	for i, r := range all {
		if (r.Author == testbed.Bot) != (i == len(all)-1) {
			w.t.Fatalf("want one request by the bot, got %+v", all)
		}
	}
	last := all[len(all)-1]
	wantAll(w.t, last.Title+"\n"+last.Body, words...)
	return &request{world: w, number: last.Number, branch: last.Source}
}

func TestRollbackOfAMergedRequestOpensARevert(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitea, roots: []string{"web"}, approvals: 1})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "x")})
	r.planned()
	r.approve(testbed.Reviewer)
	r.applied("/apply")
	r.merge()

	r.outcome(r.say(testbed.Operator, "/rollback"), "Opened a revert", "/pulls/2)", "empty disks")
	revert := w.revert(`Revert "Change change-1"`, "/pulls/1)", "`operator`", "empty disks")
	confirm := revert.confirm()
	w.wantLive("web", "web01=1")

	revert.approve(testbed.Operator)
	revert.refused(confirm, "they asked for this revert")
	revert.approve(testbed.Reviewer)
	revert.applied(confirm)
	w.wantLive("web")
	wantNone(t, w.service.log(), w.forge.Token(testbed.Bot))
}

func TestARevertIsOpenedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{embedded: true, files: testbed.Files{"notes": "first\n"}})
	r := w.open(testbed.Files{"notes": "second\n"})
	r.status("plan", "success")
	r.merge()

	r.outcome(r.say(testbed.Reader, "/rollback"), "was refused", "no write access")
	w.repo.Push(testbed.Operator, "main", testbed.Files{"notes": "third\n"})
	r.refused("/rollback", "conflicts with later changes to `main` in `notes`")
	w.repo.Push(testbed.Operator, "main", testbed.Files{"notes": "first\n"})
	r.refused("/rollback", "Nothing is left to revert")
	w.repo.Push(testbed.Operator, "main", testbed.Files{"notes": "second\n"})

	forge := w.repo.(*gitlab.Repo)
	forge.LoseNextReply(http.MethodPost, "/git-receive-pack")
	forge.LoseNextReply(http.MethodPost, "/merge_requests")
	first, second := r.say(testbed.Operator, "/rollback"), r.say(testbed.Author, "/rollback")
	link := fmt.Sprintf("(%s)", forge.RequestURL(r.number+1))
	r.outcome(first, link)
	r.outcome(second, link)
	w.repo.Close(testbed.Operator, w.revert("`operator`").number)
	r.outcome(r.say(testbed.Operator, "/rollback"), "There is a revert already", link)
	w.revert()
}
