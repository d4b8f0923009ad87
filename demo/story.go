package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// The failed apply has a root to itself, since its pull request keeps holding that root.
const (
	webRoot  = "prod/web"
	dbRoot   = "prod/db"
	dbBranch = "upgrade-db"
)

const readme = `# Demo infrastructure

Each terraform_data resource stands in for a VM. A new memory size updates it, and a new image replaces it.
`

// play runs the scenario and returns the number of its ticket.
func (s *stage) play(ctx context.Context) (ticket int64, err error) {
	t := scenario{s, ctx}
	err = attempt(func() {
		t.createRepo()
		web, db := vm{name: "web01", image: "debian-12"}, vm{name: "db01", image: "debian-12"}
		t.harmlessChange(web, db)
		t.confirmedReplace(web)
		ticket = t.failedReplace(db)
	})
	return ticket, err
}

func (t scenario) createRepo() {
	t.repo = t.gitea.NewPublicRepo(t, "demo", testbed.Files{
		"README.md":             readme,
		webRoot + "/backend.tf": httpstate.Backend(t.stateServer.URL, webRoot),
		dbRoot + "/backend.tf":  httpstate.Backend(t.stateServer.URL, dbRoot),
	})
	t.repo.Protect("planwarden/plan", "planwarden/apply")
	t.repo.SetWebhook(t.service.url+"/webhooks/gitea", t.service.webhookSecret)

	t.say("\nGitea, OpenTofu and planwarden are real. There is no Proxmox here: " +
		"terraform_data resources stand in for VMs.")
}

func (t scenario) harmlessChange(web, db vm) {
	t.say("\n1. A harmless change: two new VMs")
	r := t.open("add-vms", "Add web01 and db01", testbed.Files{web.file(webRoot): web.hcl(), db.file(dbRoot): db.hcl()})
	r.planned("Nothing is lost", web.address(), db.address())
	r.approve()
	r.command("/apply", "✅ Applied")
	t.wantLive(webRoot, web)
	t.wantLive(dbRoot, db)
	r.merge()
}

func (t scenario) confirmedReplace(old vm) {
	t.say("\n2. A new image replaces web01, so an approval is not enough")
	next := vm{name: old.name, image: "debian-13"}
	r := t.open("upgrade-web", "Move web01 to Debian 13", testbed.Files{next.file(webRoot): next.hcl()})
	confirm := r.plannedLoss(next)
	r.approve()
	r.command("/apply", "was refused", confirm)
	t.wantLive(webRoot, old)
	r.command(confirm, "✅ Applied")
	t.wantLive(webRoot, next)
	r.merge()
}

func (t scenario) failedReplace(old vm) (ticket int64) {
	t.say("\n3. db01 is destroyed, and its replacement fails")
	next := vm{name: old.name, image: "debian-13", fault: "no space left on ceph-vm"}
	r := t.open(dbBranch, "Move db01 to Debian 13", testbed.Files{next.file(dbRoot): next.hcl()})
	confirm := r.plannedLoss(next)
	r.approve()
	r.command(confirm, "The apply failed", "Gone", next.fault)
	r.settled("failure")

	var issues []testbed.Issue
	t.await("a ticket", func() bool {
		issues = t.repo.Issues()
		return len(issues) > 0
	})
	if len(issues) > 1 {
		t.Fatalf("one failure opened %d tickets", len(issues))
	}
	t.want(issues[0].Body, "What is down", next.address(), "Way A: finish the change", "Way B: go back")
	link := fmt.Sprint(t.repo.URL(), "/issues/", issues[0].Number)
	t.await("the ticket's link in the pull request", func() bool {
		return strings.Contains(r.comment("summary"), link)
	})
	t.did(testbed.Bot, "opens a ticket: "+link)
	t.say("   There is no iTop here, so the ticket is an issue on Gitea. With iTop, it is a P2 incident.")
	t.missingVM(r, old, link)
	return issues[0].Number
}

// missingVM continues in the pull request whose replace has failed.
func (t scenario) missingVM(r request, lost vm, ticket string) {
	t.say("\n4. The cause is fixed, but db01 stays missing: the new plan would create it empty")
	fixed := vm{name: lost.name, image: "debian-13"}
	t.repo.Push(testbed.Author, dbBranch, testbed.Files{fixed.file(dbRoot): fixed.hcl()})
	t.did(testbed.Author, "pushes a fix")
	summary := r.planned(lost.address()+" is missing", ticket, "**empty**", "/apply --confirm ")
	r.approve()
	r.command("/apply", "was refused", "needs confirmation", confirmation.FindString(summary))
	r.settled("pending")
	t.say("   With Proxmox, /restore brings the VM back from the backup that was taken before the apply.")
}
