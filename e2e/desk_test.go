package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// logOf waits until a ticket's log has n entries, and fails if it has more.
func (w *world) logOf(ticket, n int) (log []string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%d entries in the log", n), func() bool {
		log = w.itop.Tickets()[ticket].Log
		return len(log) >= n
	})
	if len(log) != n {
		w.t.Fatalf("want %d entries, got %q", n, log)
	}
	return log
}

func TestReviewThenIncidentThenRecovery(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web", "dns"}, repo: fmt.Sprintf("itop: {org: %s}", itop.OtherOrg)})
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})

	w.itop.LoseNextReplyTo("Attachment")
	r := w.open(testbed.Files{"web/main.tf": "# none\n"})
	r.planned("will be destroyed")
	r.outcome(r.say(testbed.Operator, "/review Is <web01> unused?"), "[R-000001]", "The review is attached")
	review := w.itop.Tickets()[0]
	if review.Priority != "4" || review.Fields["org_name"] != itop.OtherOrg || len(review.Attachments) != 1 {
		t.Fatalf("got %+v", review)
	}
	wantAll(t, review.Description, "Is &lt;web01&gt; unused?", "web: ")
	wantAll(t, review.Attachments[0].Data, "terraform_data.web01", "destroyed")
	r.applied(r.confirm())

	// The second /incident waits for the first one's ticket.
	w.itop.SetMaintenance(true)
	first := r.say(testbed.Operator, "/incident It was in use")
	r.reply(first, "could not be opened yet", "maintenance")
	second := r.say(testbed.Operator, "/incident The password is "+itop.Password)
	r.reply(second, "could not be opened yet", "that ticket's log")
	w.itop.SetMaintenance(false)
	r.outcome(first, "[I-000002]", "is open")
	r.outcome(second, "Added to the log of [I-000002]")
	w.heard("Ticket I-000002 is open")
	incident := w.itop.Tickets()[1]
	wantAll(t, incident.Priority+incident.Title+incident.Description, "2Incident: terraform_data.web01 destroyed",
		"It was in use", "<h2>What is down</h2>", "/dismiss terraform_data.web01")
	r.merge()

	// Of other requests, only those on its root go into the log.
	w.deploy(testbed.Files{"dns/main.tf": vm("ns1", "1", "a")})
	w.itop.LoseNextReply()
	recovery := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	recovery.planned("terraform_data.web01 is missing", "[I-000002]")
	recovery.refused("/apply", "needs confirmation")
	recovery.applied(recovery.confirm())
	log := w.logOf(1, 2)
	wantAll(t, log[0], "operator reports an incident", "The password is")
	wantNone(t, log[0], itop.Password, "What is down")
	wantAll(t, log[1], "Applied", fmt.Sprint("!", recovery.number), "terraform_data.web01 in web: create")

	// Nobody reads the log of a resolved ticket.
	w.itop.Resolve("I-000002")
	r.outcome(r.say(testbed.Operator, "/incident Still broken"), "[I-000003]", "is open")
	w.wantTickets(3)
	w.logOf(0, 0)
	w.logOf(1, 2)
}

func TestWithoutITopTheLogIsAnIssuesComments(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, noITop: true})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", "echo 'VM is locked (backup)'; exit 1")})
	r.outcome(r.say(testbed.Operator, "/review"), "is open", "in its first comment")
	r.outcome(r.say(testbed.Operator, "/incident"), "is open")
	reply := r.outcome(r.say(testbed.Operator, "/apply"), "The apply failed", "qm unlock")
	if strings.Index(reply, "**Cause:**") > strings.Index(reply, "**Error:**") {
		t.Errorf("the cause is not above the error:\n%s", reply)
	}
	r.outcome(r.say(testbed.Operator, "/incident @all look\n/close"), "Added to the log")

	issues := w.repo.Issues()
	slices.SortFunc(issues, func(a, b testbed.Issue) int { return int(a.Number - b.Number) })
	if len(issues) != 2 || len(issues[0].Comments) != 1 || len(issues[1].Comments) != 2 || issues[1].Closed {
		t.Fatalf("got %+v", issues)
	}
	wantAll(t, issues[0].Comments[0].Body, "terraform_data.web01")
	wantAll(t, issues[1].Body, "has destroyed anything")
	wantAll(t, issues[1].Comments[0].Body, "The apply failed", "Cause: The guest is locked")
	wantAll(t, issues[1].Comments[1].Body, "all look")
	wantNone(t, issues[1].Comments[1].Body, "@all", "\n/close")
}

func TestInTheSimpleModelAnIncidentIsARequestThatLinksItsMachine(t *testing.T) {
	t.Parallel()
	d := newDatacenter(t, "", "web")
	d.itop.UseSimpleModel()
	d.itop.AddMachine(itop.Org, "web01")
	d.pve.Put(proxmox.Guest{VMID: 1201, Name: "web01", Pool: "terraform"})
	r := d.open(d.files("web", recorded(t, "bpg-replace-create-fails")))
	r.reply(r.say(testbed.Operator, r.confirm()), "R-000001")
	r.outcome(r.say(testbed.Operator, "/review"), "R-000002", "The review is attached")

	for i, want := range []string{"P2 incident", "P4 service_request"} {
		eventually(t, "the link to the CMDB",
			func() bool { return slices.Equal(d.itop.Tickets()[i].Machines, []string{"web01"}) })
		if got := d.itop.Tickets()[i]; "P"+got.Priority+" "+got.Fields["request_type"] != want {
			t.Errorf("got %+v, want a %s", got, want)
		}
	}
	d.heard("Cause: The Proxmox storage has no room")
}
