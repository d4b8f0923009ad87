package sample

import (
	"bytes"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

// guests writes the guest lists of some states. The state of FailedRoot has lost its only guest.
func (d day) guests() {
	d.guestList(Prod, "prod/web", "bpg-create-clean")
	d.guestList(Payroll, "payroll-app", "bpg-noop")

	cache := d.guestList(Prod, "prod/cache", "bpg-destroy-vm-and-ct")
	cache.Guests[0].CMDB.Warning = "iTop has two virtual machines of this name: delete one."
	cache.Guests[0].LastApply = record.RunEvent{Ref: cache.Repo.With(3), Run: 30, At: d.now.AddDate(-1, 0, 0)}
	applied := record.RunEvent{Ref: cache.Repo.With(38), Run: 380, At: d.now.Add(-30 * time.Hour)}
	cache.Guests[1].GuestEvents = record.GuestEvents{
		LastApply: applied, LastBackup: applied, Archive: "pbs-local:backup/vm/1201/2026-03-09T02:20:11Z",
	}

	runners := d.guestList(Lab, "runners", "telmate-drift")
	d.tx.DriftReport(runners.Repo).Findings = []record.DriftFinding{{
		Path: runners.Root, Review: &rules.Review{Changes: []plan.Change{{Address: runners.Guests[0].Address}}},
	}}
}

// guestList gives a root the guests of a plan in the corpus.
func (d day) guestList(repo forge.Repo, root, name string) *record.GuestList {
	read, err := plan.Read(bytes.NewReader(corpus.File(d.t, "plans", name, "plan.json")), plan.Options{Inventory: true})
	if err != nil {
		d.t.Fatal(err)
	}
	ref, lock := d.tx.Identify("gitlab", repo, d.now), record.StateLock(root)
	list := d.tx.GuestList(ref, lock)
	*list = record.GuestList{Repo: ref, Root: root, Lock: lock, Taken: d.now}
	for _, guest := range read.Inventory.Guests {
		list.Guests = append(list.Guests, record.ListedGuest{ManagedGuest: guest})
	}
	return list
}
