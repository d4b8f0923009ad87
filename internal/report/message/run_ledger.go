package message

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

const goneHeading = "Gone"

// group is the entries of a run's ledgers that met one fate.
type group struct {
	heading string
	entries []rootEntry
}

type rootEntry struct {
	plan.Entry
	root string
	// hit is true when the entry destroyed something, or may have.
	hit bool
}

// ledgerGroups sorts a run's changes by their fate, worst first.
func ledgerGroups(run *record.Run) []group {
	const (
		gone = iota
		unknown
		failed
		begun
		notStarted
		done
	)
	groups := []group{{heading: goneHeading}, {heading: "Outcome unknown"}, {heading: "Failed"}, {heading: "Begun and not finished"}, {heading: "Never started"}, {heading: "Done"}}
	fates := map[plan.Status]int{plan.Failed: failed, plan.Begun: begun, plan.NotStarted: notStarted, plan.Done: done}
	for _, step := range run.Steps {
		for _, entry := range step.Ledger.Entries {
			add := func(fate int) {
				groups[fate].entries = append(groups[fate].entries, rootEntry{entry, step.Root, step.Hit(entry)})
			}
			lost := entry.Destructive && (entry.Gone || entry.Status == plan.Done)
			if lost {
				add(gone)
			}
			switch {
			case lost && entry.Status == plan.Done:
			case step.Uncertain() && entry.Status != plan.Done && entry.Status != plan.Failed:
				add(unknown)
			default:
				add(fates[entry.Status])
			}
		}
	}
	for _, g := range groups {
		slices.SortStableFunc(g.entries, func(a, b rootEntry) int { return rank(b) - rank(a) })
	}
	return slices.DeleteFunc(groups, func(g group) bool { return len(g.entries) == 0 })
}

// lossGroups is ledgerGroups with only what a run destroyed, or may have.
func lossGroups(run *record.Run) []group {
	groups := ledgerGroups(run)
	for i, g := range groups {
		groups[i].entries = slices.DeleteFunc(g.entries, func(e rootEntry) bool { return !e.hit })
	}
	return slices.DeleteFunc(groups, func(g group) bool { return len(g.entries) == 0 })
}

func rank(e rootEntry) int {
	if e.Destructive {
		return 1
	}
	return 0
}

// lines words a group's entries, passing each name through quote.
func (g group) lines(quote func(string) string) []string {
	lines := make([]string, len(g.entries))
	for i, e := range g.entries {
		name := quote(e.Address)
		if e.Label != e.Address {
			name = quote(e.Label) + ", " + name + ","
		}
		lines[i] = fmt.Sprintf("%s in %s: %s", name, quote(e.root), g.fate(e.Entry))
	}
	return lines
}

func (g group) fate(e plan.Entry) string {
	switch {
	case e.Action == plan.Replace && e.Gone && g.heading != goneHeading:
		return "creating it again"
	case e.Action == plan.Replace && e.Status == plan.Done:
		return "destroyed, and a new one created"
	case e.Action == plan.Replace && e.Gone:
		return "destroyed, and its replacement is not complete"
	case e.Action == plan.Delete && e.Gone:
		return "destroyed"
	case e.Action == plan.Update && e.Destructive:
		return "update that removes a disk"
	case e.Spared:
		return string(e.Action) + "; the old one was not touched"
	case e.Action == plan.Delete:
		return "destroy"
	}
	return string(e.Action)
}
