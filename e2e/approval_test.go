package e2e

import (
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/github"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func TestApprovalCoversOnlyThePlanThatIsShown(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		image := newOutside(t, "debian-12")
		w := newWorld(t, setup{forge: kind, roots: []string{"web", "idle"}, approvals: 1, files: testbed.Files{
			"web/outside.tf": image.hcl(), "idle/main.tf": vm("idle01", "1", "a"),
		}})
		w.deploy(testbed.Files{
			"web/main.tf": vmFromOutside("web01", "triggers_replace"), "web/db.tf": vm("db01", "1", "a"),
		})
		r := w.open(testbed.Files{"web/new.tf": vm("new01", "1", "a")})
		r.planned()
		r.approve(testbed.Reviewer)

		// A root that the approver never saw.
		r.say(testbed.Author, "/plan idle")
		r.planned("idle01")
		r.refused("/apply idle", "needs 1 approval and has 0", "before the current plan of `idle`")

		// Drift that adds a replace.
		image.set("debian-13")
		r.say(testbed.Author, "/plan web")
		r.refused(r.confirm(), "needs 1 approval and has 0")
		r.approve(testbed.Reviewer)

		// A push that adds a destroy.
		r.push(testbed.Files{"web/db.tf": testbed.Deleted})
		r.planned("db01")
		r.refused(r.confirm(), "it is for an earlier commit")
		w.wantLive("web", "web01=", "db01=1")

		// A replan with the same changes keeps the approval.
		r.approve(testbed.Reviewer)
		command := r.confirm()
		r.say(testbed.Author, "/plan")
		r.applied(command)
		w.wantLive("web", "web01=", "new01=1")
	})
}

func TestWhoMayApproveAndApply(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}, approvals: 1})
		r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
		w.repo.Push(testbed.Reviewer, r.branch, testbed.Files{"web/main.tf": vm("web01", "2", "a")})
		r.planned(`"2"`)
		r.approve(testbed.Reviewer)
		r.approve(testbed.Reader)
		w.repo.SetDraft(r.number, true)

		r.outcome(r.say(testbed.Reader, "/apply"), "was refused", "`reader` has no write access", "is a draft",
			"`reviewer` does not count: they pushed the last commit",
			"`reader` does not count: they have no write access")
		r.outcome(r.say(testbed.Reader, "/plan"), "was refused", "no write access")
		w.wantLive("web")

		w.repo.SetDraft(r.number, false)
		r.approve(testbed.Operator)
		r.outcome(r.say(testbed.Author, "/apply"), "Applied", "approved by `operator`")
	})
}

func TestGitLabApprovalThatNobodyGave(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, approvals: 1, repo: "require_mergeable: true"})
	repo := w.repo.(*gitlab.Repo)
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r.planned()
	r.refused("/apply", "needs 1 approval and has 0")
	r.approve(testbed.Author)
	r.refused("/apply", "it is the author's own")
	r.approve(testbed.Reviewer)

	repo.SetMergeStatus(r.number, "need_rebase")
	r.refused("/apply", "cannot be merged", "behind its target")
	repo.SetMergeStatus(r.number, "invented_status")
	r.refused("/apply", "cannot be merged")
	repo.SetMergeStatus(r.number, "checking")
	command := r.say(testbed.Operator, "/apply")
	r.reply(command, "waits for the Git host to report")
	r.outcome(command, "was refused", "has not reported")
	w.wantLive("web")
}

func TestOurOwnStatusDoesNotBlockTheApply(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}, repo: "require_mergeable: true"})
		w.repo.Protect("planwarden/apply", "ci/lint")
		r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
		r.planned()
		head := w.repo.Head(r.number)
		w.repo.SetStatus(head, "ci/lint", "failure")
		r.refused("/apply", "cannot be merged", "ci/lint")

		w.repo.SetStatus(head, "ci/lint", "success")
		r.status("apply", "pending")
		r.applied("/apply")
		r.status("apply", "success")
		r.merge()
	})
}

func TestApprovalThatGitHubMovedToANewCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{forge: onGitHub, roots: []string{"web"}, approvals: 1})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r.planned()
	r.approve(testbed.Reviewer)
	head := r.push(testbed.Files{"README.md": "The same plan, on another commit\n"})
	w.repo.(*github.Repo).MoveApprovals(r.number)
	r.planned(head[:7])

	r.refused("/apply", "before the plan of this commit was shown")
	r.approve(testbed.Reviewer)
	r.applied("/apply")
}

func TestForkIsPlannedOnlyOnAWritersWord(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		value := newOutside(t, "small")
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}})
		r := &request{
			world: w, number: w.repo.OpenFromFork(testbed.Outsider, "A gift",
				testbed.Files{"web/main.tf": value.hcl() + vmFromOutside("web01", "input")}),
		}
		r.summary("not planned until a user with write access asks", "fork")
		r.outcome(r.say(testbed.Outsider, "/plan"), "no write access")
		r.refused("/apply", "not planned until a user with write access asks")
		r.status("plan", "pending")
		if value.reads.Load() != 0 {
			t.Fatal("the fork's code ran before a writer asked")
		}

		r.say(testbed.Reviewer, "/plan")
		r.planned("small")
		w.repo.(interface {
			PushToFork(int64, testbed.Files) string
		}).PushToFork(r.number, testbed.Files{"web/more.tf": vm("more", "1", "a")})
		r.summary("not planned until a user with write access asks")
		if reads := value.reads.Load(); reads != 1 {
			t.Fatalf("want the one plan that was asked for, got %d", reads)
		}
	})
}
