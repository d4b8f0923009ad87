package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// failedReplace deploys a VM, and asks for a replace of it that fails.
func (w *world) failedReplace() (r *request, command int64) {
	w.t.Helper()
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r = w.open(testbed.Files{"web/main.tf": vm("web01", "1", "b", "exit 1")})
	return r, r.say(testbed.Operator, r.confirm())
}

func (w *world) wantTickets(n int) {
	w.t.Helper()
	if tickets := w.itop.Tickets(); len(tickets) != n {
		w.t.Fatalf("want %d tickets, got %+v", n, tickets)
	}
}

func TestTicketListsWhatIsGoneFailedAndNeverStarted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"a", "b"}})
	w.deploy(testbed.Files{"a/main.tf": vm("web01", "1", "x") + vm("old", "1", "x"), "b/main.tf": vm("db01", "1", "x")})
	r := w.open(testbed.Files{
		"a/main.tf": vm("web01", "1", "y", "exit 1") +
			`resource "terraform_data" "proxy" { input = terraform_data.web01.id }`,
		"b/main.tf": vm("db01", "1", "y", "exit 1"),
	})
	w.itop.LoseNextReply()
	r.reply(r.say(testbed.Operator, r.confirm()), "I-000001")

	w.wantTickets(1)
	sections := map[string]string{}
	for section := range strings.SplitSeq(w.itop.Tickets()[0].Description, "<h2>") {
		heading, text, _ := strings.Cut(section, "</h2>")
		sections[heading] = text
	}
	wantAll(t, sections["What is down"], "terraform_data.web01 in a")
	wantAll(t, sections["Replaced or destroyed as planned"], "terraform_data.old in a")
	wantAll(t, sections["Never started"], "terraform_data.proxy in a", "terraform_data.db01 in b")
	wantNone(t, sections["What is down"], "terraform_data.old", "proxy", "db01")
	w.wantLive("b", "db01=1")

	// A second destructive failure has its own ticket, and is news in the first.
	r.push(testbed.Files{"a/main.tf": vm("web01", "1", "z", "exit 1"), "b/main.tf": vm("db01", "1", "x")})
	r.reply(r.say(testbed.Operator, r.confirm()), "I-000002")
	wantAll(t, w.logOf(0, 1)[0], "The apply failed", "a ticket of its own", "Errors in a")
	w.wantTickets(2)
	w.logOf(1, 0)
}

func TestFailureBeforeAnyDestructiveStepOpensNoTicket(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	createFirst := strings.Replace(vm("web01", "1", "b", "exit 1"), "{\n",
		"{\n  lifecycle { create_before_destroy = true }\n", 1)
	r := w.open(testbed.Files{"web/main.tf": createFirst})
	reply := r.outcome(r.say(testbed.Operator, r.confirm()), "❌ The apply failed", "the old one was not touched")
	wantNone(t, reply, "icket", "Gone")
	r.status("apply", "failure")
	w.heard("The apply failed")
	w.wantTickets(0)

	other := w.open(testbed.Files{"web/other.tf": vm("other", "1", "a")})
	other.summary("stale: held by")
	r.push(testbed.Files{"web/main.tf": vm("web01", "1", "b")})
	r.status("apply", "pending")
	r.applied(r.confirm())
	r.status("apply", "success")
}

func TestTicketOutlastsAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	w.itop.SetMaintenance(true)
	r, command := w.failedReplace()
	r.reply(command, "The ticket could not be opened yet")
	w.service.kill()
	w.itop.SetMaintenance(false)
	w.service.start()

	wantNone(t, r.reply(command, "I-000001"), "could not be opened")
	w.wantTickets(1)
}

func TestWithoutITopTheTicketIsAnIssue(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}, noITop: true})
		r, command := w.failedReplace()
		reply := r.reply(command, "is open")
		issues := w.repo.Issues()
		if len(issues) != 1 {
			t.Fatalf("want one issue, got %+v", issues)
		}
		wantAll(t, issues[0].Body, "What is down", "web01", "operator")
		wantNone(t, issues[0].Body+reply, "runbook")
		wantAll(t, reply, fmt.Sprintf("#%d]", issues[0].Number))
	})
}

func TestApplyOutlivesTheService(t *testing.T) {
	t.Parallel()
	slow := newLatch(t)
	w := newWorld(t, setup{roots: []string{"a", "b"}})
	r := w.open(testbed.Files{"a/main.tf": vm("web01", "1", "x", slow.script()), "b/main.tf": vm("db01", "2", "x")})
	r.planned()
	command := r.say(testbed.Operator, "/apply")
	slow.reached()
	w.service.kill()
	slow.open()
	w.service.start()

	r.outcome(command, "✅ Applied")
	r.status("apply", "success")
	w.wantLive("a", "web01=1")
	w.wantLive("b", "db01=2")
	if slow.runs() != 1 {
		t.Fatalf("the apply ran %d times", slow.runs())
	}
}

func TestAnotherReplicaCallsASilentApplyUnknown(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	slow := newLatch(t)
	w := newWorld(t, setup{roots: []string{"web"}})
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "2", "b", slow.script())})
	command := r.say(testbed.Operator, r.confirm())
	slow.reached()
	first := w.service
	first.kill()
	w.service = newService(t)
	w.service.configure(w.config())
	w.listen()
	w.service.start()

	r.reply(command, "The outcome of the apply is unknown", "I-000001")
	r.status("apply", "failure")
	r.refused("/apply", "may still be running")

	slow.open()
	first.start()
	r.reply(command, "✅ Applied", "I-000001", "can be closed")
	wantAll(t, w.logOf(0, 1)[0], "The real outcome is known now. Applied", "a new one created")
	r.status("apply", "success")
	w.wantLive("web", "web01=2")
	w.wantTickets(1)
	if slow.runs() != 1 {
		t.Fatalf("the apply ran %d times", slow.runs())
	}
}
