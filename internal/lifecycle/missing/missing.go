// Package missing keeps track of the resources that are gone, and should not be.
//
// A resource stays missing across requests until it is restored or untainted, a confirmed apply creates or imports
// it again, or an applier dismisses it.
package missing

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Loss is a resource that an entry of a step's ledger has destroyed, or may have. Its Cause is not set yet.
type Loss struct {
	record.Missing
	Entry plan.Entry
}

// Losses lists the resources that a step has destroyed, and that someone could want back. That excludes a deposed
// object, and the incomplete replacement of a resource that was already missing.
func Losses(tx *lifecycle.Tx, run *record.Run, step *record.Step) (losses []Loss) {
	hit := sets.Filter(step.Ledger.Entries, step.Hit)
	if len(hit) == 0 {
		return nil
	}
	applied := tx.Records.Plan(step.Plan)
	changes := currentChanges(applied)
	stateLocks := sets.Filter(applied.Locks, func(name string) bool { return !record.IsGroupLock(name) })
	for _, entry := range hit {
		change, planned := changes[entry.Address]
		if !planned || change.Label() != entry.Label || slices.Contains(step.Recreates, entry.Address) {
			continue
		}
		m := record.Missing{
			Address: entry.Address, Label: entry.Label, Guest: change.Guest, Since: tx.Now(),
			Ref: run.Ref, Run: run.ID, Root: step.Root, Ownership: applied.Ownership, Locks: stateLocks,
			ByRollback: step.Kind == record.Rollback,
		}
		if backup := run.BackupOf(step.Root, entry.Address); backup != nil {
			m.Archive = backup.Archive
		}
		losses = append(losses, Loss{Missing: m, Entry: entry})
	}
	return losses
}

// currentChanges returns a plan's changes by address, without those of deposed objects.
func currentChanges(p *record.Plan) map[string]plan.Change {
	changes := map[string]plan.Change{}
	for _, change := range p.Review.Changes {
		if change.Deposed == "" {
			changes[change.Address] = change
		}
	}
	return changes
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

// AfterStep records what an ended step has destroyed, what it leaves missing, and what it has created again.
func AfterStep(tx *lifecycle.Tx, run *record.Run, step *record.Step) {
	applied := tx.Records.Plan(step.Plan)
	if slices.ContainsFunc(step.Ledger.Entries, step.Hit) {
		tx.Request().Destroyed = sets.Add(tx.Request().Destroyed, step.Root)
		locks.MarkFingerprintUsed(tx, applied.Locks, step.Fingerprint)
	}
	if before := tx.Records.MissingUnder(applied.Locks); len(before) > 0 {
		done := completedChanges(step, applied)
		for _, m := range before {
			if slices.ContainsFunc(done, func(change plan.Change) bool { return replaces(step, applied, change, m) }) {
				Clear(tx, m)
			}
		}
	}
	for _, address := range step.SeenIntact {
		step.Recovered = sets.Remove(step.Recovered, address)
	}
	step.SeenIntact = nil
	for _, loss := range Losses(tx, run, step) {
		m := loss.Missing
		m.Cause = causeOf(step, loss.Entry)
		m.Ticket = run.ID
		if m.Cause != "" && !slices.Contains(step.Recovered, m.Address) {
			add(tx, m)
		} else {
			// The step's outcome may have been unknown until now.
			remove(tx, m)
		}
	}
}

// completedChanges lists the changes to current objects that a step has made in full.
func completedChanges(step *record.Step, applied *record.Plan) (done []plan.Change) {
	changes := currentChanges(applied)
	for _, entry := range step.Ledger.Entries {
		change, planned := changes[entry.Address]
		if planned && (entry.Status == plan.Done || step.Phase == record.Succeeded) {
			done = append(done, change)
		}
	}
	return done
}

// replaces reports whether a change is a confirmed create of a missing resource, or its import.
func replaces(step *record.Step, applied *record.Plan, change plan.Change, m record.Missing) bool {
	confirmed := slices.Contains(step.Recreates, change.Address) && m.CreatedBy(change, applied)
	return confirmed || change.Imported && change.Address == m.Address
}

// MarkMistaken marks as missing all that some of the request's runs have destroyed, after an /incident. It skips a
// run that failed: that run's own ticket says what is down, and its other destroys were intended.
func MarkMistaken(tx *lifecycle.Tx, runs []int64, ticket int64) {
	for _, id := range runs {
		run := tx.Run(id)
		if run.FailedWithIncident() {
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
	for _, loss := range Losses(tx, run, step) {
		if m := loss.Missing; !slices.Contains(step.Recovered, m.Address) {
			m.Cause = record.Mistaken
			m.Ticket = ticket
			add(tx, m)
		}
	}
}

// AfterPlan clears the resources that may be gone, but that a plan shows intact. The plan must be of their own
// state, and newer than every change to that state.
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
		foundIntact := m.Cause == record.MayBeGone && slices.Contains(p.Intact, m.Address)
		if !foundIntact || slices.ContainsFunc(m.Locks, unsure) {
			continue
		}
		Clear(tx, m)
		if step := tx.Records.Run(m.RunKey()).Step(m.Root); step != nil && step.Phase == record.Unknown {
			step.SeenIntact = sets.Add(step.SeenIntact, m.Address)
		}
	}
}

// Clear records that a resource exists again, or was dismissed.
func Clear(tx *lifecycle.Tx, m record.Missing) {
	step := tx.Records.Run(m.RunKey()).Step(m.Root)
	if step != nil {
		step.Recovered = sets.Add(step.Recovered, m.Address)
		step.SeenIntact = sets.Remove(step.SeenIntact, m.Address)
	}
	remove(tx, m)
}

// Restored records that a /restore has brought a guest back.
func Restored(tx *lifecycle.Tx, m record.Missing) {
	if step := tx.Records.Run(m.RunKey()).Step(m.Root); step != nil {
		step.Restored = sets.Add(step.Restored, m.Address)
	}
	Clear(tx, m)
	tx.Records.Wake(lifecycle.ReconcileQueue, m.Ref.Child(lifecycle.OwnNews))
}

// add records a missing resource on its locks. It keeps an earlier loss at the same address, because the backup
// of that loss has the data.
func add(tx *lifecycle.Tx, m record.Missing) {
	for _, name := range m.Locks {
		lock := tx.Records.Lock(name)
		i := slices.IndexFunc(lock.Missing, func(other record.Missing) bool { return other.Address == m.Address })
		switch {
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

// Announce wakes each request whose summary shows a missing resource.
func Announce(tx *lifecycle.Tx, m record.Missing) {
	refs := []record.Ref{m.Ref}
	for _, name := range m.Locks {
		refs = append(refs, tx.Records.Lock(name).Watchers...)
	}
	for _, ref := range refs {
		tx.Records.Wake(lifecycle.ReconcileQueue, ref.Child(lifecycle.OwnNews))
	}
}
