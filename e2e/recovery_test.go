package e2e

import (
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestRollbackReturnsToTheTarget(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web", "dns"}, approvals: 1, repo: "emergency: {users: [operator]}"})
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r := w.open(testbed.Files{
		"web/main.tf": vm("web01", "2", "b"), "dns/main.tf": vm("ns1", "1", "a"),
		"new/main.tf": vm("extra", "1", "a"), "new/backend.tf": w.backend("new"),
	})
	confirm := r.confirm()
	r.refused("/rollback", "nothing to roll back")

	// An emergency stands in for the approval, and for nothing else.
	r.outcome(r.say(testbed.Author, confirm+" --emergency it is down"), "may not use `--emergency`", "needs 1 approval")
	wantNone(t, r.refused("/apply web new --emergency it is down", "needs confirmation"), "approval")
	r.applied(confirm+" web new --emergency it is down", "as an emergency:", "it is down")
	w.heard("Emergency apply by operator", "it is down")
	w.wantLive("new", "extra=1")
	other := w.open(testbed.Files{"web/other.tf": vm("other", "1", "a")})
	other.summary("stale: held by")

	r.outcome(r.say(testbed.Author, "/rollback"), "Planning the rollback", "empty disks")
	back := confirmationOf.FindString(r.summary("This is a rollback", "empty disks",
		"terraform_data.extra", "--confirm"))
	wantNone(t, r.summary("drop the rollback"), "```hcl")
	r.refused(back, "needs 1 approval")
	r.refused("/apply dns", "not part of the rollback")
	r.approve(testbed.Reviewer)
	r.applied(back, "rolled back")
	w.wantLive("web", "web01=1")
	w.wantLive("new")
	w.wantLive("dns")

	// The request is unapplied again, and holds nothing.
	wantNone(t, r.summary("| `new` | 1 |", `triggers_replace: "a" → "b"`, "Rolled back"), "is a rollback")
	r.status("apply", "pending")
	other.await("summary", "the hold to end", func(body string) bool { return !strings.Contains(body, "held by") })
}

func TestForgetAndImportArePlans(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	fleet := func(keys string) string {
		return `resource "terraform_data" "fleet" {` + "\n  for_each = toset([" + keys + "])\n  input = each.key\n}\n"
	}
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	w.deploy(testbed.Files{"web/main.tf": vm("old", "1", "a") + vm("kept", "1", "a") + fleet(`"a", "b"`)})
	r := w.open(testbed.Files{
		"web/main.tf": vm("kept", "1", "a") + fleet(`"a"`) + `resource "terraform_data" "restored" {}`,
	})
	r.planned("comment `/forget terraform_data.old`")
	r.refused("/forget terraform_data.kept", "does not destroy")
	r.refused("/import terraform_data.restored} 1", "is not a resource's address")
	r.outcome(r.say(testbed.Reader, "/forget terraform_data.old"), "no write access")

	r.outcome(r.say(testbed.Author, `/forget terraform_data.old terraform_data.fleet["b"]`), "no longer managed")
	r.outcome(r.say(testbed.Author, "/import terraform_data.restored pve01/${1201}"), "adopt")
	wantNone(t, r.planned("2 to forget", "1 to import", "`/apply`"), "--confirm")
	wantAll(t, string(w.states.State("web")), `"old"`)
	r.applied("/apply", "2 to forget, 1 to import", "a new plan shows no changes")
	w.wantLive("web", "kept=1", `fleet["a"]=a`, "restored=")
	wantAll(t, string(w.states.State("web")), "pve01/${1201}")
}

func TestUntaintKeepsWhatAFailedCreateLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true, repo: "appliers: {users: [operator]}"})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", "exit 1")})
	r.planned()
	r.outcome(r.say(testbed.Operator, "/apply"), "The apply failed")
	r.summary("comment `/untaint terraform_data.web01`", "--confirm")
	r.status("apply", "failure")

	r.outcome(r.say(testbed.Author, "/untaint terraform_data.web01"), "not allowed to apply")
	r.outcome(r.say(testbed.Operator, "/untaint terraform_data.web02"), "`/untaint` failed", "web02")
	r.outcome(r.say(testbed.Operator, "/untaint terraform_data.web01"), "is no longer tainted", "`operator`")
	r.await("summary", "the replace to go",
		func(body string) bool { return holds(body, "no changes") && !holds(body, "--confirm") })
	wantNone(t, string(w.states.State("web")), "tainted")
	r.status("apply", "success")
}
