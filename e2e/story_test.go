package e2e

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestFromPushToTicket(t *testing.T) {
	onForges(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"prod/web"}, approvals: 1})

		harmless := w.open(testbed.Files{"prod/web/main.tf": vm("web01", "small", "debian-12")})
		harmless.planned("Nothing is lost", "`prod/web`", "terraform_data.web01", "1 approval, then `/apply`")
		harmless.status("apply", "pending")
		harmless.refused("/apply", "needs 1 approval and has 0")
		w.wantLive("prod/web")
		harmless.approve(testbed.Reviewer)
		command := harmless.say(testbed.Operator, "/apply")
		harmless.outcome(command, "✅ Applied", "a new plan shows no changes", "`operator`", "`reviewer`")
		eventually(t, "a reaction",
			func() bool { return slices.Contains(w.repo.Reactions(harmless.number, command), "eyes") })
		harmless.status("apply", "success")
		harmless.summary("Applied: 1 added")
		w.wantLive("prod/web", "web01=small")
		w.heard("Applied", "prod/web: 1 added")
		harmless.merge()

		replace := w.open(testbed.Files{
			"prod/web/main.tf": vm("web01", "large", "debian-13", "echo no space left; exit 1"),
		})
		replace.planned("🛑 1 resource will be destroyed and created again", "triggers_replace",
			"debian-12", "debian-13")
		w.heard("will be destroyed", "terraform_data.web01")
		replace.approve(testbed.Reviewer)
		replace.refused("/apply", "needs confirmation", replace.confirm())
		replace.refused("/apply --confirm 0123456789ab", "does not match this plan")
		w.wantLive("prod/web", "web01=small")

		command = replace.say(testbed.Operator, replace.confirm())
		replace.outcome(command, "The apply failed after a destructive step began", "**Gone**", "no space left")
		replace.reply(command, "I-000001")
		replace.status("apply", "failure")
		replace.summary("terraform_data.web01 is missing", "I-000001")
		w.heard("The apply failed", "Gone")
		w.heard("I-000001")
		tickets := w.itop.Tickets()
		if len(tickets) != 1 || tickets[0].Class != "Incident" || tickets[0].Priority != "2" {
			t.Fatalf("want one Incident of priority 2, got %+v", tickets)
		}
		wantAll(t, tickets[0].Description, "What is down", "terraform_data.web01", "Applied by operator",
			"Approved by reviewer", "Way B: go back", w.forge.URL()+"/"+w.repo.Path())
	}, forges...)
}
