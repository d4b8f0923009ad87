// Package missing keeps track of the resources that are gone, and should not be.
//
// A resource stays missing, whichever request comes next, until it is restored or untainted,
// a confirmed apply creates or imports it again, or an applier dismisses it.
package missing

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Loss describes what an entry of a step's ledger has destroyed, or may have. It has no cause yet.
func Loss(tx *lifecycle.Tx, run *record.Run, step *record.Step, entry plan.Entry) record.Missing {
	applied := tx.Records.Plan(step.Plan)
	m := record.Missing{
		Address: entry.Address, Label: entry.Label, Since: tx.Now(), Ref: run.Ref, Run: run.ID, Root: step.Root,
		Locks: sets.Filter(applied.Locks, func(name string) bool { return !record.IsGroupLock(name) }),
	}
	if change := changeAt(applied, entry.Address); change != nil {
		m.Guest = change.Guest
	}
	if backup := run.BackupOf(step.Root, entry.Address); backup != nil {
		m.Archive = backup.Archive
	}
	return m
}

// changeAt returns the change to the current object at an address, or nil.
func changeAt(p *record.Plan, address string) *plan.Change {
	current := func(c plan.Change) bool { return c.Address == address && c.Deposed == "" }
	if i := slices.IndexFunc(p.Review.Changes, current); i >= 0 {
		return &p.Review.Changes[i]
	}
	return nil
}

// Losses lists the entries of a step that destroyed something which anyone could want back.
// A deposed object is none, and nor is the half-made replacement of what was missing already.
func Losses(tx *lifecycle.Tx, step *record.Step) []plan.Entry {
	applied := tx.Records.Plan(step.Plan)
	return sets.Filter(step.Ledger.Entries, func(e plan.Entry) bool {
		change := changeAt(applied, e.Address)
		current := change != nil && change.Label() == e.Label
		return step.Hit(e) && current && !slices.Contains(step.Recreates, e.Address)
	})
}

// causeOf returns why a loss leaves its resource missing, or "" if it does not.
func causeOf(step *record.Step, e plan.Entry) record.MissingCause {
	switch {
	case e.Status == plan.Done || step.Phase == record.Succeeded:
		return ""
	case e.Gone:
		return record.NotReplaced
	case e.Action == plan.Update:
		return "" // The guest itself stays.
	}
	return record.MayBeGone
}

// AfterStep notes what a step that has ended has destroyed, what it leaves missing, and what it has made again.
func AfterStep(tx *lifecycle.Tx, run *record.Run, step *record.Step) {
	applied := tx.Records.Plan(step.Plan)
	if slices.ContainsFunc(step.Ledger.Entries, step.Hit) {
		tx.Request().Destroyed = sets.Add(tx.Request().Destroyed, step.Root)
		locks.Spend(tx, applied.Locks, step.Fingerprint)
	}
	for _, m := range tx.Records.MissingUnder(applied.Locks) {
		if slices.ContainsFunc(step.Ledger.Entries, func(e plan.Entry) bool { return replaces(step, applied, e, m) }) {
			Clear(tx, m)
		}
	}
	for _, entry := range Losses(tx, step) {
		m := Loss(tx, run, step, entry)
		m.Cause = causeOf(step, entry)
		m.Ticket = run.ID
		if m.Cause != "" && !slices.Contains(step.Recovered, m.Address) {
			add(tx, m)
		} else {
			// The step's outcome may have been unknown until now.
			remove(tx, m)
		}
	}
}

// replaces reports whether an entry has completed a confirmed create of a missing resource, or its import.
func replaces(step *record.Step, applied *record.Plan, e plan.Entry, m record.Missing) bool {
	change := changeAt(applied, e.Address)
	if change == nil || e.Status != plan.Done && step.Phase != record.Succeeded {
		return false
	}
	confirmed := slices.Contains(step.Recreates, e.Address) && m.CreatedBy(*change, applied)
	return confirmed || change.Imported && e.Address == m.Address
}

// CallMistaken makes missing all that some of the request's runs have destroyed, on the word of an /incident.
// It leaves out a run that failed: the ticket for that says what is down, and the rest was meant to go.
func CallMistaken(tx *lifecycle.Tx, runs []int64, ticket int64) {
	for _, id := range runs {
		run := tx.Run(id)
		if run.Incident != nil {
			continue
		}
		for _, step := range run.Steps {
			if step.Phase == record.Succeeded {
				addMistaken(tx, run, step, ticket)
			}
		}
	}
}

func addMistaken(tx *lifecycle.Tx, run *record.Run, step *record.Step, ticket int64) {
	for _, entry := range Losses(tx, step) {
		if !slices.Contains(step.Recovered, entry.Address) {
			m := Loss(tx, run, step, entry)
			m.Cause = record.Mistaken
			m.Ticket = ticket
			add(tx, m)
		}
	}
}

// AfterPlan ends the doubt about the resources that a plan shows intact. The plan must be of
// their own state, and from after all that has happened to it.
func AfterPlan(tx *lifecycle.Tx, job record.PlanJob, p *record.Plan) {
	if len(p.Intact) == 0 {
		return
	}
	for _, m := range tx.Records.MissingUnder(p.Locks) {
		unsure := func(name string) bool {
			lock := tx.Records.Lock(name)
			hold := lock.Hold()
			otherState := record.IsStateLock(name) && !slices.Contains(p.Locks, name)
			return otherState || hold != nil && hold.Kind != record.HoldUnmerged || m.Since.After(job.Asked)
		}
		if m.Cause == record.MayBeGone && slices.Contains(p.Intact, m.Address) && !slices.ContainsFunc(m.Locks, unsure) {
			Clear(tx, m)
		}
	}
}

// Clear notes that a resource is back, or given up.
func Clear(tx *lifecycle.Tx, m record.Missing) {
	step := tx.Records.Run(m.RunKey()).Step(m.Root)
	if step != nil {
		step.Recovered = sets.Add(step.Recovered, m.Address)
	}
	remove(tx, m)
}

// add keeps an earlier loss at the same address, whose backup has the data.
func add(tx *lifecycle.Tx, m record.Missing) {
	for _, name := range m.Locks {
		lock := tx.Records.Lock(name)
		switch i := slices.IndexFunc(lock.Missing, func(other record.Missing) bool { return other.Address == m.Address }); {
		case i < 0:
			lock.Missing = append(lock.Missing, m)
		case lock.Missing[i].Same(m):
			lock.Missing[i].Cause = m.Cause
		}
	}
	Announce(tx, m)
}

func remove(tx *lifecycle.Tx, m record.Missing) {
	if !slices.ContainsFunc(tx.Records.MissingUnder(m.Locks), m.Same) {
		return
	}
	for _, name := range m.Locks {
		lock := tx.Records.Lock(name)
		lock.Missing = slices.DeleteFunc(lock.Missing, m.Same)
	}
	Announce(tx, m)
}

// Announce wakes each request whose summary tells of a missing resource.
func Announce(tx *lifecycle.Tx, m record.Missing) {
	refs := []record.Ref{m.Ref}
	for _, name := range m.Locks {
		refs = append(refs, tx.Records.Lock(name).Watchers...)
	}
	for _, ref := range refs {
		tx.Records.Wake(lifecycle.ReconcileQueue, ref.Child(lifecycle.OwnNews))
	}
}
