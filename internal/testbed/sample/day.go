package sample

import (
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Secret is in every name and text that belongs to Payroll, and in no other.
const Secret = "payroll"

// The repositories. Payroll shares a state and a group with Prod.
var (
	Prod    = forge.Repo{ID: 1, Path: "infra/prod"}
	Lab     = forge.Repo{ID: 2, Path: "infra/lab"}
	Payroll = forge.Repo{ID: 3, Path: "acme/" + Secret}
)

// The keys of some records.
const (
	FailedRun      = "gitlab:infra/prod:41:410"
	RunningRun     = "gitlab:infra/prod:44:440"
	WaitingRun     = "gitlab:infra/prod:45:450"
	RefusedRun     = "gitlab:infra/prod:46:460"
	AppliedRun     = "gitlab:infra/prod:38:380"
	HeldRequest    = "gitlab:infra/prod:41"
	PlannedRequest = "gitlab:infra/prod:46"
	FailedRoot     = "gitlab:infra/prod:prod/web"
	DriftedRoot    = "gitlab:infra/lab:runners"
	SecretRun      = "gitlab:acme/payroll:7:70"
	SecretRequest  = "gitlab:acme/payroll:7"
	SecretRoot     = "gitlab:acme/payroll:payroll-db"
)

// TicketURL is the URL of FailedRun's ticket.
const TicketURL = "https://itop.example.com/pages/UI.php?id=118"

func (d day) write() {
	d.history()
	upgrade := d.request(Prod, 41, "Move web01 to the Debian 13 template", forge.Open)
	failed := d.run(upgrade, 410, "operator", 47*time.Minute)
	d.apply(failed, "prod/web", "bpg-replace-create-fails", record.Failed)
	failed.Backups.List = []*record.Backup{{
		Root: "prod/web", State: record.BackupDone, Node: "pve01",
		Archive: "pbs-local:backup/vm/1201/2026-03-10T08:20:11Z",
		Loss: cluster.Loss{
			Address: "proxmox_virtual_environment_vm.web01", Type: "proxmox_virtual_environment_vm",
			Label:  "web01 (VM 1201 on pve01)",
			Action: plan.Replace, Guest: *d.tx.Plan(failed.Steps[0].Plan).Review.Changes[0].Guest,
		},
	}}
	d.incident(failed, "web01 was destroyed, and creating it again failed",
		record.TicketReceipt{Name: "I-000118", URL: TicketURL})

	resize := d.request(Prod, 44, "Give the database servers more memory", forge.Open)
	running := d.run(resize, 440, "author", 95*time.Second)
	d.apply(running, "prod/db", "bpg-success", record.Started)

	d.drift(Lab, "runners").LeftOut = []record.LeftOutRoot{
		{Path: "dns", Kind: record.LeftOutHeld, By: record.Ref{Forge: "gitlab", Repo: Payroll.Path, Number: 7}},
		{Path: "ci", Kind: record.LeftOutHeld, By: record.Ref{Forge: "gitlab", Repo: Lab.Path, Number: 12}},
		{Path: "mail", Reason: "it is held by acme/payroll!7"}, // As format 1 has it.
	}
	*d.tx.Freezes() = []record.Freeze{
		{
			Match: "infra/lab", Reason: "Ceph upgrade on the lab cluster", By: "admin token (reviewer)",
			Since: d.now, Until: d.now.Add(5 * time.Hour),
		},
		{
			Match: "infra/prod", Reason: "This one is over", Since: d.now.Add(-2 * time.Hour),
			Until: d.now.Add(-time.Hour),
		},
	}
	*d.tx.TokenExpiries() = []record.TokenExpiry{
		{Forge: "gitlab", Setting: "forges.gitlab.token", At: d.now.AddDate(0, 0, 15)},
		{Forge: "gitlab", Setting: "state_token", Customer: Payroll.Path, At: d.now.AddDate(0, 0, 13)},
	}
	d.shared()
	d.guests()
}

func (d day) history() {
	for i, title := range []string{"Add a second web server", "Grow the disk of web01"} {
		number := int64(37 + i)
		age := time.Duration(80-50*i) * time.Hour
		run := d.run(d.request(Prod, number, title, forge.Merged), 10*number, "author", age)
		d.apply(run, "prod/web", "bpg-success", record.Succeeded)
	}
	run := d.run(d.request(Lab, 12, "Add two CI runners", forge.Merged), 120, "operator", 5*time.Hour)
	d.apply(run, "runners", "telmate-success", record.Succeeded)
}

// shared writes the records in which Payroll blocks Prod.
func (d day) shared() {
	secret := d.request(Payroll, 7, "Rebuild the payroll database", forge.Open)
	failed := d.run(secret, 70, "payroll-admin", 3*time.Hour)
	d.apply(failed, "payroll-db", "telmate-replace-create-fails", record.Failed)
	d.incident(failed, "The payroll database is gone",
		record.TicketReceipt{Name: "I-payroll", URL: "https://itop.example.com/payroll"})
	ahead := d.run(secret, 71, "payroll-admin", time.Minute)
	d.apply(ahead, "payroll-app", "telmate-success", record.Started)
	d.drift(Payroll, "payroll-dns")
	*d.tx.Freezes() = append(*d.tx.Freezes(),
		record.Freeze{Match: "acme/{payroll,hr}", Reason: "payroll day", By: "admin token", Since: d.now})
	d.audit(record.Audit{Actor: "admin token", Event: "freeze", Detail: "acme/{payroll,hr}: payroll day"})
	d.hold(record.StateLock("s3-payroll"), secret)

	waiting := d.request(Prod, 45, "Tag the DNS servers", forge.Open)
	d.plan(waiting, "prod/dns", "plans/bpg-tag-change")
	d.wait(d.run(waiting, 450, "reviewer", 30*time.Second), ahead, record.GroupLock("cluster-a"))

	stale := d.request(Prod, 46, "Retire the old cache and resize the proxies", forge.Open)
	d.plan(stale, "prod/cache", "plans/bpg-destroy-vm-and-ct")
	d.plan(stale, "prod/proxy", "plans/bpg-reboot-cpu-memory")
	d.plan(stale, "prod/mail", "plans/bpg-clone-source-replace")
	network := d.plan(stale, "network", "plans/bpg-tag-change")
	network.Locks = append(network.Locks, record.StateLock("http-5f1c"))
	d.tx.AddPlan(network, nil)
	d.hold(record.StateLock("http-5f1c"), secret)
	d.tx.SetClaimed(stale.Ref, []string{"1201"})
	d.tx.SetClaimants("1201", []record.Claimant{
		{Ref: stale.Ref, Claim: cluster.Claim{What: "VMID", Value: "1201", Label: "web01"}},
		{Ref: secret.Ref, Claim: cluster.Claim{What: "VMID", Value: "1201", Label: "payroll01"}},
	})
	d.refuse(d.run(stale, 460, "operator", 12*time.Minute),
		record.Refusal{
			Kind: record.RefuseHeld, Root: "network", Hold: &record.Hold{By: secret.Ref, Kind: record.HoldUnmerged},
		},
		// As format 1 has it.
		record.Refusal{Reason: "`dns` is held by " + markdown.Link("acme/payroll!7", secret.Facts.URL) + "."},
		record.Refusal{Kind: record.RefuseApprovals, Approvals: &record.ApprovalShortfall{Required: 1}})
}

func (d day) incident(run *record.Run, title string, receipt record.TicketReceipt) {
	run.Incident = &record.Incident{Runbook: "RB-12", Receipt: &receipt}
	d.tx.AddTicket(record.Ticket{
		Ref: run.Ref, ID: run.ID, Run: run.ID, Kind: record.IncidentTicket, Title: title, Receipt: receipt,
		Opened: run.Ended,
	})
	step := run.Steps[0]
	name := record.RootLock(run.Ref, step.Root)
	for _, entry := range step.Ledger.Entries {
		if !entry.Gone || entry.Status == plan.Done {
			continue
		}
		lost := record.Missing{
			Address: entry.Address, Label: entry.Label, Cause: record.NotReplaced, Since: run.Ended,
			Ref: run.Ref, Run: run.ID, Root: step.Root, Ticket: run.ID, Locks: []string{name},
		}
		if backup := run.BackupOf(step.Root, entry.Address); backup != nil {
			lost.Guest = &backup.Guest
			lost.Archive = backup.Archive
			d.tx.SetSnapshot(run.Key(), step.Root, []byte("CANARY-snapshot"))
		}
		d.tx.Lock(name).Missing = append(d.tx.Lock(name).Missing, lost)
	}
}

func (d day) drift(repo forge.Repo, root string) *record.Drift {
	ref := d.tx.Identify("gitlab", repo, d.now)
	*d.tx.Drift(ref) = record.Drift{
		Repo: ref, Path: repo.Path, Checked: d.now,
		IssueURL: fmt.Sprintf("https://gitlab.example.com/%s/-/issues/3", repo.Path),
		Roots: []record.DriftedRoot{{
			Path: root, Since: d.now.Add(-4 * time.Hour), Counts: plan.Counts{Update: 1},
			Changes: []record.DriftedChange{{Address: "proxmox_vm_qemu.runner[0]", Action: plan.Update}},
		}},
	}
	return d.tx.Drift(ref)
}
