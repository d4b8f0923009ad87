package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

const (
	goneHeading    = "Gone"
	plannedHeading = "Replaced or destroyed as planned"
)

// group holds the entries of a run's ledgers that had the same outcome.
type group struct {
	heading string
	entries []rootEntry
}

type rootEntry struct {
	plan.Entry
	root string
	// hit is true when the entry destroyed something, or may have.
	hit bool
	// alteration is set for an update that changes a guest irreversibly and removes no disk.
	alteration plan.Alteration
}

func newRootEntry(run *record.Run, step *record.Step, entry plan.Entry) rootEntry {
	e := rootEntry{Entry: entry, root: step.Root, hit: step.Hit(entry)}
	if backup := backupFor(run, step, entry); backup != nil && len(backup.Disks) == 0 {
		e.alteration = backup.Alteration
	}
	return e
}

// ledgerGroups groups a run's changes by their outcome, worst first.
func ledgerGroups(run *record.Run) []group {
	const (
		gone = iota
		unknown
		failed
		begun
		planned
		notStarted
		done
	)
	groups := []group{
		{heading: goneHeading}, {heading: "Outcome unknown"}, {heading: "Failed"}, {heading: "Begun and not finished"},
		{heading: plannedHeading}, {heading: "Never started"}, {heading: "Done"},
	}
	outcomes := map[plan.Status]int{
		plan.Failed: failed, plan.Begun: begun, plan.NotStarted: notStarted, plan.Done: done,
	}
	for _, step := range run.Steps {
		for _, entry := range step.Ledger.Entries {
			add := func(outcome int) {
				groups[outcome].entries = append(groups[outcome].entries, newRootEntry(run, step, entry))
			}
			if entry.Destructive && entry.Gone && entry.Status != plan.Done {
				add(gone)
			}
			switch {
			case entry.Destructive && entry.Status == plan.Done:
				add(planned)
			case step.Uncertain() && entry.Status != plan.Done && entry.Status != plan.Failed:
				add(unknown)
			default:
				add(outcomes[entry.Status])
			}
		}
	}
	for _, g := range groups {
		slices.SortStableFunc(g.entries, func(a, b rootEntry) int { return rank(b) - rank(a) })
	}
	return slices.DeleteFunc(groups, func(g group) bool { return len(g.entries) == 0 })
}

func rank(e rootEntry) int {
	if e.Destructive {
		return 1
	}
	return 0
}

// lines returns a line for each entry of the group. It passes each name through quote.
func (g group) lines(quote func(string) string) []string {
	lines := make([]string, len(g.entries))
	for i, e := range g.entries {
		what := e.outcome()
		if e.Action == plan.Replace && e.Gone && e.Status != plan.Done && g.heading != goneHeading {
			what = "creating it again"
		}
		lines[i] = e.name(quote) + ": " + what
	}
	return lines
}

func (e rootEntry) name(quote func(string) string) string {
	name := quote(e.Address)
	if e.Label != e.Address {
		name = quote(e.Label) + ", " + name + ","
	}
	return name + " in " + rootName(e.root, quote)
}

func (e rootEntry) outcome() string {
	switch {
	case e.Action == plan.Replace && e.Status == plan.Done:
		return "destroyed, and a new one created"
	case e.Action == plan.Replace && e.Gone:
		return "destroyed, and its replacement is not complete"
	case e.Action == plan.Delete && e.Gone:
		return "destroyed"
	case e.Action == plan.Update && e.Destructive:
		return e.update()
	case e.Spared:
		return string(e.Action) + "; the old one was not touched"
	case e.Action == plan.Delete:
		return "destroy"
	}
	return string(e.Action)
}

// update describes an update that cannot be undone.
func (e rootEntry) update() string {
	switch e.alteration {
	case plan.BecomesTemplate:
		return "update that turns it into a template"
	case plan.ImportChangesHardware:
		return "import that changes its hardware"
	}
	return "update that removes a disk"
}
