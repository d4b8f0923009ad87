package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func TestPlanReplace(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitea, roots: []string{"web"}, embedded: true})
	w.deploy(testbed.Files{"web/main.tf": `resource "terraform_data" "vm" { for_each = toset(["a b", "c"]) }`})
	r := w.open(testbed.Files{"README.md": "Rebuild one VM\n"})
	r.status("apply", "success")

	r.say(testbed.Author, "/plan web --replace terraform_data.typo")
	r.summary("terraform_data.typo names no existing resource")
	r.say(testbed.Author, " Planwarden PLAN Web/ —replace terraform_data.vm[“a b”]\r\n")
	r.summary("1 resource will be destroyed and created again", `terraform_data.vm["a b"]`)
	r.status("apply", "pending")
	r.applied(r.confirm(), "1 to replace", "a new plan shows no changes")
}

func TestBadCommandsGetAReplyThatNamesTheCause(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "line\n/close\n```\n/merge\n@all", "a")})
	r.planned()
	r.refused("/plan wbe", "no root `wbe`", "`web`")
	r.refused("/apply wbe", "no root `wbe`", "`web`")
	r.refused("/apply --force", "no flag `--force`")
	r.refused("/apply --confirm yes", "not a fingerprint")
	r.refused("/aply", "Did you mean `/apply`")
	r.refused("/plan \"@all</details>\"", "no root `@all</details>`")
	ignored := []int64{r.say(testbed.Operator, "> /apply"), r.say(testbed.Operator, "```\n/apply\n```"),
		r.say(testbed.Operator, "Please /apply")}
	r.outcome(r.say(testbed.Reader, "/help"), "/plan", "/apply", "/release")
	w.repo.EditComment(testbed.Operator, r.number, ignored[2], "/apply")
	r.outcome(r.say(testbed.Reader, "/help"))

	r.applied("/apply")
	for _, id := range ignored {
		if replies := r.ours(fmt.Sprint("reply:", id)); len(replies) != 0 {
			t.Errorf("a comment that is no command got %+v", replies)
		}
	}
	if actions := w.repo.(*gitlab.Repo).QuickActions(); len(actions) != 0 {
		t.Errorf("our comments ran the quick actions %q", actions)
	}
}

func TestConflictAndBadProjectFile(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitea, roots: []string{"web"}})
	r := w.open(testbed.Files{
		"web/main.tf": vm("web01", "ours", "a"), ".planwarden.yaml": "roots:\n  - path: web\n    engin: tofu\n",
	})
	r.status("plan", "failure")
	r.summary(".planwarden.yaml:3", "engin", `"engine"`)
	r.push(testbed.Files{".planwarden.yaml": testbed.Deleted})
	r.planned("ours")

	w.repo.Push(testbed.Operator, "main", testbed.Files{"web/main.tf": vm("web01", "theirs", "a")})
	r.summary("merge conflict", "`web/main.tf`")
	r.status("plan", "failure")
	r.refused("/apply", "merge conflict", "`web/main.tf`")
	r.refused("/plan", "merge conflict")
	w.wantLive("web")
}

func TestOnlyTheDefaultBranchIsATarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, repo: "branches: [release/*]"})
	into := func(target string) *request {
		w.repo.Push(testbed.Author, target, testbed.Files{"README.md": target})
		w.repo.Push(testbed.Author, "for-"+target, testbed.Files{"web/main.tf": vm("web01", "1", "a")})
		return &request{world: w, number: w.repo.Open(testbed.Author, "for-"+target, target, "A change")}
	}
	stacked := into("feature")
	stacked.refused("/apply", "target branch", "`feature`")
	if statuses := w.repo.Statuses(w.repo.Head(stacked.number)); len(statuses)+len(stacked.ours("summary")) != 0 {
		t.Errorf("want neither status nor summary, got %v", statuses)
	}
	into("release/1").planned("planned for release/1")
}

func TestCommandsFromBeforeTheFirstStartAreIgnored(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	old := r.say(testbed.Operator, "/apply")
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // Times are compared in whole seconds.
	w.service.start()

	r.planned()
	r.applied("/apply")
	if replies := r.ours(fmt.Sprint("reply:", old)); len(replies) != 0 {
		t.Fatalf("the old command got %+v", replies)
	}
}
