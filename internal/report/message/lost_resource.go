package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// harm is what a run has done to a resource.
type harm int

// The kinds of harm, worst first.
const (
	// notReplaced is destroyed, and its replacement is not complete.
	notReplaced harm = iota
	// mistaken was destroyed as planned, and an /incident calls that a mistake.
	mistaken
	// doubtful may still be as it was.
	doubtful
	// stillMissing is the half-made replacement of what an earlier run has lost.
	stillMissing
	asPlanned
)

// casualty is a resource that a run has destroyed or changed for good, or may have.
type casualty struct {
	rootEntry
	harm harm
	run  *record.Run
	// backup is nil for a resource that is no guest. A guest has one even if no backup was taken.
	backup *record.Backup
	// restorable is true when /restore can bring it back.
	restorable bool
	// archive is the one that /restore uses.
	archive string
	// byRoot is the backup with that archive if planwarden's token may not restore it, and otherwise nil.
	byRoot *record.Backup
}

// casualties lists those of a run that are not back yet, worst first.
func casualties(run *record.Run) (all []casualty) {
	for _, step := range run.Steps {
		for _, entry := range step.Ledger.Entries {
			c := casualty{rootEntry: newRootEntry(run, step, entry), run: run, backup: backupFor(run, step, entry)}
			// The cluster can show a loss that the plan does not.
			begun := step.Uncertain() || entry.Status != plan.NotStarted && !entry.Spared
			harmed := c.hit || c.backup != nil && begun
			if !harmed || slices.Contains(step.Recovered, entry.Address) {
				continue
			}
			c.harm = harmOf(step, entry)
			// A backup with another action is that of the guest from which this resource takes a disk.
			backedUp := c.backup != nil && c.backup.State == record.BackupDone && c.backup.Action == entry.Action
			switch {
			case slices.Contains(step.Recreates, entry.Address):
				// This run's backup is of an empty replacement. The data is in that of the earlier loss.
				c.archive = step.Originals[entry.Address]
				c.restorable = c.archive != ""
			case backedUp:
				c.archive = c.backup.Archive
				c.restorable = c.hit && c.managed()
			}
			all = append(all, c)
		}
	}
	return worstFirst(all)
}

func backupFor(run *record.Run, step *record.Step, entry plan.Entry) *record.Backup {
	for _, b := range run.Backups.List {
		if b.Root == step.Root && b.Address == entry.Address && (b.Label == entry.Label || b.Overwritten()) {
			return b
		}
	}
	return nil
}

func harmOf(step *record.Step, entry plan.Entry) harm {
	switch {
	case entry.Status == plan.Done || step.Phase == record.Succeeded:
		return asPlanned
	case slices.Contains(step.Recreates, entry.Address):
		return stillMissing
	case entry.Gone:
		return notReplaced
	}
	return doubtful
}

// worstFirst has guests before other resources with the same harm.
func worstFirst(all []casualty) []casualty {
	rank := func(c casualty) int {
		if c.backup == nil {
			return 2*int(c.harm) + 1
		}
		return 2 * int(c.harm)
	}
	slices.SortStableFunc(all, func(a, b casualty) int { return rank(a) - rank(b) })
	return all
}

// reported lists the casualties of the runs that an /incident is about, which are given oldest first.
// Where a resource was lost twice, the first loss counts, since its backup has the original data.
func reported(runs []*record.Run) (all []casualty) {
	for _, run := range runs {
		for _, c := range casualties(run) {
			// The rest of a failed run was meant to go, as its own ticket says.
			if c.harm == asPlanned && run.Incident == nil && !slices.Contains(run.Step(c.root).Recreates, c.Address) {
				c.harm = mistaken
			}
			lostBefore := func(earlier casualty) bool {
				return earlier.run != run && earlier.down() && earlier.root == c.root && earlier.Address == c.Address
			}
			if !slices.ContainsFunc(all, lostBefore) {
				all = append(all, c)
			}
		}
	}
	return worstFirst(all)
}

func (c casualty) down() bool { return c.harm != asPlanned }

// managed is false for a guest that the state did not have at its address.
func (c casualty) managed() bool {
	return c.backup == nil || c.backup.Deposed == "" && !c.backup.Overwritten()
}

// missing reports whether it counts as missing, and so can be dismissed.
func (c casualty) missing() bool {
	return c.down() && c.hit && c.managed() && (c.Action != plan.Update || c.harm == mistaken)
}

// onlyDisks reports whether a guest stays as it was, but for some disks.
func (c casualty) onlyDisks() bool {
	return c.backup != nil && !c.backup.Whole() && c.backup.Alteration == ""
}

// needsRestore reports whether /restore is the way to get it up again.
func (c casualty) needsRestore() bool { return c.down() && c.restorable && !c.onlyDisks() }

func asLosses(all []casualty) (lost []record.Missing) {
	for _, c := range all {
		m := record.Missing{Address: c.Address, Label: c.Label, Root: c.root}
		if c.backup != nil {
			m.Guest = &c.backup.Guest
		}
		lost = append(lost, m)
	}
	return lost
}

// restoreDownLine writes the /restore of those that need one. It has no names if they are all that is missing.
func restoreDownLine(all []casualty) string {
	needsNames := func(c casualty) bool { return c.restorable && c.needsRestore() != c.missing() }
	if slices.ContainsFunc(all, needsNames) {
		return restoreLine(asLosses(sets.Filter(all, casualty.needsRestore)))
	}
	return "/restore"
}

// line says in plain text what happened to it.
func (c casualty) line() string {
	what := c.outcome()
	switch {
	case !c.managed() && c.backup.Overwritten():
		return c.backup.Label + ", which is not in the code: " + c.overwrite() + " by " + c.name(asIs)
	case c.harm == doubtful && c.Action == plan.Update:
		what = "may be changed: " + c.update() + " did not finish"
	case c.harm == doubtful:
		what = "may be destroyed"
	case c.harm == stillMissing:
		what = "missing since an earlier apply, and this one did not create it"
	}
	return c.name(asIs) + ": " + what
}

func (c casualty) overwrite() string {
	if c.Status == plan.Done {
		return "overwritten"
	}
	return "may be overwritten"
}
