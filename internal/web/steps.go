package web

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/web/overview"
)

// ledgerRow is one planned change and its outcome, as the ledger of a step shows it.
type ledgerRow struct {
	plan.Entry
	Badge badge
	// Note says what became of the old object.
	Note string
	// Lost is true when the old object is gone and the change did not complete.
	Lost bool
}

// ledger returns the rows of a step's ledger. While the step runs they keep the plan's order, so that they do not move
// while someone watches. After that, the worst outcomes come first.
func ledger(step overview.StepDetail) []ledgerRow {
	rows := make([]ledgerRow, len(step.Ledger.Entries))
	for i, entry := range step.Ledger.Entries {
		rows[i] = newLedgerRow(step, entry)
	}
	if step.Phase != record.Started {
		order := []plan.Status{plan.Failed, plan.Begun, plan.NotStarted, plan.Done}
		slices.SortStableFunc(rows, func(a, b ledgerRow) int {
			return slices.Index(order, a.Status) - slices.Index(order, b.Status)
		})
	}
	return rows
}

var statusBadges = map[plan.Status]badge{
	plan.Done:       {good, "Done"},
	plan.Failed:     {bad, "Failed"},
	plan.Begun:      {bad, "Unfinished"},
	plan.NotStarted: notStarted,
}

func newLedgerRow(step overview.StepDetail, entry plan.Entry) ledgerRow {
	f := ledgerRow{Entry: entry, Badge: statusBadges[entry.Status]}
	switch {
	case step.Uncertain() && entry.Status != plan.Done && entry.Status != plan.Failed:
		f.Badge = badge{bad, "Unknown"}
	case step.Phase == record.Started && entry.Status == plan.Begun:
		f.Badge = badge{busy, "Running"}
	}
	switch {
	case slices.Contains(step.Recovered, entry.Address):
		f.Note = "no longer missing"
	case entry.Destructive && entry.Gone && entry.Status != plan.Done:
		f.Note = "the old one is gone"
		f.Lost = true
	case entry.Spared:
		f.Note = "the old one was not touched"
	case entry.Destructive && entry.Action == plan.Update:
		f.Note = updateLoss(step.Planned, entry.Address)
	}
	return f
}

// updateLoss describes what a destructive update loses. The details are in its plan, which may have expired.
func updateLoss(planned *record.Plan, address string) string {
	var change plan.Change
	if planned != nil && planned.Review != nil {
		i := slices.IndexFunc(planned.Review.Changes, func(c plan.Change) bool { return c.Address == address })
		if i >= 0 {
			change = planned.Review.Changes[i]
		}
	}
	switch {
	case len(change.DisksLost) > 0:
		return "removes a disk"
	case change.Alteration == plan.BecomesTemplate:
		return "turns it into a template"
	case change.Alteration == plan.ImportChangesHardware:
		return "gives it other hardware"
	}
	return "only a backup can undo it"
}

// lossList names what a run has destroyed, grouped by outcome.
type lossList struct {
	// Down were not created again, and MaybeGone may be gone. Recovered were restored or dismissed.
	Down, MaybeGone, Recovered []string
	// Planned were destroyed or replaced as the plan said.
	Planned []string
}

func losses(run overview.Run) (list lossList) {
	for _, step := range run.Steps {
		for _, entry := range step.Ledger.Entries {
			switch {
			case !step.Hit(entry) || entry.Action == plan.Update:
			case slices.Contains(step.Recovered, entry.Address):
				list.Recovered = append(list.Recovered, entry.Label)
			case entry.Status == plan.Done:
				list.Planned = append(list.Planned, entry.Label)
			case entry.Gone:
				list.Down = append(list.Down, entry.Label)
			default:
				list.MaybeGone = append(list.MaybeGone, entry.Label)
			}
		}
	}
	return list
}

type notes struct{ Outcome, Markdown string }

func stepNotes(step *record.Step) (n notes) {
	n.Outcome, n.Markdown = message.StepWords(step)
	// What comes before the first comma or semicolon is on the badge.
	if i := strings.IndexAny(n.Outcome, ",;"); i >= 0 {
		n.Outcome = strings.TrimSpace(n.Outcome[i+1:])
	} else {
		n.Outcome = ""
	}
	return n
}

// stepReview returns the review as it stood before the apply, or nil once its plan has expired.
func stepReview(step overview.StepDetail) *report.Outline {
	if step.Planned == nil || step.Planned.Review == nil {
		return nil
	}
	// The state Applying leaves out the advice on how to avoid each change, which would come too late here.
	root := report.Root{
		Path: step.Root, State: report.Applying, Engine: step.Planned.Engine, Review: step.Planned.Review,
	}
	return new(root.Outline())
}

// plans are the current plans of a merge request.
type plans struct {
	Ref   record.Ref
	Roots []report.Outline
}

func newPlans(ref record.Ref, summary report.Summary) plans { return plans{ref, summary.Outlines()} }
