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
	// notReplaced means that the resource is destroyed, and its replacement is not complete.
	notReplaced harm = iota
	// mistaken means that it was destroyed as planned, and an /incident reports that as a mistake.
	mistaken
	// maybeLost means that the change did not finish, so the resource may still be intact.
	maybeLost
	// stillMissing means that an earlier run lost the resource, and this run failed to create it again.
	stillMissing
	asPlanned
)

// lostResource is a resource that a run has, or may have, destroyed or changed irreversibly.
type lostResource struct {
	rootEntry
	harm harm
	run  *record.Run
	// backup is nil unless the resource is a guest. A guest has a backup record even if no backup was taken.
	backup *record.Backup
	// restorable is true when /restore can bring it back.
	restorable bool
	// archive is the backup archive that /restore uses.
	archive string
	// byRoot is the backup record of that archive if only the root user may restore it, and otherwise nil.
	byRoot *record.Backup
}

// lostResources returns the resources that a run has lost and that are not recovered yet, worst first.
func lostResources(run *record.Run) (all []lostResource) {
	for _, step := range run.Steps {
		for _, entry := range step.Ledger.Entries {
			c := lostResource{rootEntry: newRootEntry(run, step, entry), run: run, backup: backupFor(run, step, entry)}
			// The cluster can show a loss that the plan does not.
			begun := step.Uncertain() || entry.Status != plan.NotStarted && !entry.Spared
			harmed := c.hit || c.backup != nil && begun
			if !harmed || slices.Contains(step.Recovered, entry.Address) {
				continue
			}
			c.harm = harmOf(step, entry)
			// If the actions differ, the backup belongs to another guest, from which this resource takes a disk.
			backedUp := c.backup != nil && c.backup.State == record.BackupDone && c.backup.Action == entry.Action
			switch {
			case slices.Contains(step.Recreates, entry.Address):
				// This run's backup is of an empty replacement. The data is in the earlier run's backup.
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
	return maybeLost
}

// worstFirst sorts resources by their harm. For the same harm, guests come before other resources.
func worstFirst(all []lostResource) []lostResource {
	rank := func(c lostResource) int {
		if c.backup == nil {
			return 2*int(c.harm) + 1
		}
		return 2 * int(c.harm)
	}
	slices.SortStableFunc(all, func(a, b lostResource) int { return rank(a) - rank(b) })
	return all
}

// reportedLosses returns the lost resources of the runs that an /incident is about. The runs are given oldest first.
// If a resource was lost twice, only the first loss is returned, because its backup has the original data.
func reportedLosses(runs []*record.Run) (all []lostResource) {
	for _, run := range runs {
		for _, c := range lostResources(run) {
			// A failed run has its own ticket, which lists these changes as planned, so they are no mistake.
			recreated := slices.Contains(run.Step(c.root).Recreates, c.Address)
			if c.harm == asPlanned && !run.FailedWithIncident() && !recreated {
				c.harm = mistaken
			}
			lostBefore := func(earlier lostResource) bool {
				return earlier.run != run && earlier.down() && earlier.root == c.root && earlier.Address == c.Address
			}
			if !slices.ContainsFunc(all, lostBefore) {
				all = append(all, c)
			}
		}
	}
	return worstFirst(all)
}

func (c lostResource) down() bool { return c.harm != asPlanned }

// managed reports whether the state had the resource at its address. That is false for a deposed or an overwritten
// guest.
func (c lostResource) managed() bool {
	return c.backup == nil || c.backup.IsCurrentGuest()
}

// missing reports whether the resource counts as missing, and can therefore be dismissed.
func (c lostResource) missing() bool {
	return c.down() && c.hit && c.managed() && (c.Action != plan.Update || c.harm == mistaken)
}

// onlyDisks reports whether a guest has lost some disks and is otherwise unchanged.
func (c lostResource) onlyDisks() bool {
	return c.backup != nil && !c.backup.Whole() && c.backup.Alteration == ""
}

// needsRestore reports whether the resource is down and /restore is the way to bring it back.
func (c lostResource) needsRestore() bool { return c.down() && c.restorable && !c.onlyDisks() }

func asLosses(all []lostResource) (lost []record.Missing) {
	for _, c := range all {
		m := record.Missing{Address: c.Address, Label: c.Label, Root: c.root}
		if c.backup != nil {
			m.Guest = &c.backup.Guest
		}
		lost = append(lost, m)
	}
	return lost
}

// restoreDownLine returns the /restore command for the guests that need it. The command names no guest if a plain
// /restore selects exactly those.
func restoreDownLine(all []lostResource) string {
	needsNames := func(c lostResource) bool { return c.restorable && c.needsRestore() != c.missing() }
	if slices.ContainsFunc(all, needsNames) {
		return restoreLine(asLosses(sets.Filter(all, lostResource.needsRestore)))
	}
	return "/restore"
}

// line says in plain text what happened to the resource.
func (c lostResource) line() string {
	what := c.outcome()
	switch {
	case !c.managed() && c.backup.Overwritten():
		return c.backup.Label + ", which is not in the code: " + c.overwrite() + " by " + c.name(asIs)
	case c.harm == maybeLost && c.Action == plan.Update:
		what = "may be changed: " + c.update() + " did not finish"
	case c.harm == maybeLost:
		what = "may be destroyed"
	case c.harm == stillMissing:
		what = "missing since an earlier apply, and this apply did not create it"
	}
	return c.name(asIs) + ": " + what
}

func (c lostResource) overwrite() string {
	if c.Status == plan.Done {
		return "overwritten"
	}
	return "may be overwritten"
}
