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

// fate is a line of a step's ledger.
type fate struct {
	plan.Entry
	Badge badge
	// Note says what became of the old object.
	Note string
	// Lost is true when the old object is gone and the change did not complete.
	Lost bool
}

// ledger has the worst first once a step has gone wrong. Until then it keeps
// the plan's order, so that lines stay in place while someone watches.
func ledger(step overview.StepDetail) []fate {
	fates := make([]fate, len(step.Ledger.Entries))
	for i, entry := range step.Ledger.Entries {
		fates[i] = newFate(step, entry)
	}
	if step.Phase != record.Started {
		order := []plan.Status{plan.Failed, plan.Begun, plan.NotStarted, plan.Done}
		slices.SortStableFunc(fates, func(a, b fate) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	}
	return fates
}

func newFate(step overview.StepDetail, entry plan.Entry) fate {
	f := fate{Entry: entry, Badge: map[plan.Status]badge{
		plan.Done: {good, "Done"}, plan.Failed: {bad, "Failed"}, plan.Begun: {bad, "Unfinished"}, plan.NotStarted: {quiet, "Not started"},
	}[entry.Status]}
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
		f.Note, f.Lost = "the old one is gone", true
	case entry.Spared:
		f.Note = "the old one was not touched"
	case entry.Destructive && entry.Action == plan.Update:
		f.Note = updateLoss(step.Planned, entry.Address)
	}
	return f
}

// updateLoss says what a destructive update takes. Only its plan tells, which may have expired.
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
	case change.Alteration == plan.ImportRewires:
		return "gives it other hardware"
	}
	return "only a backup can undo it"
}

// lossList names what a run has destroyed, with what is down apart from the rest.
type lossList struct {
	// Down were not created again, and Doubted may be gone. Recovered are back, or were given up.
	Down, Doubted, Recovered []string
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
				list.Doubted = append(list.Doubted, entry.Label)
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
	// A root that is being applied has no advice on how to avoid it.
	return new(report.Root{Path: step.Root, State: report.Applying, Engine: step.Planned.Engine, Review: step.Planned.Review}.Outline())
}

// plans are a request's current ones.
type plans struct {
	Ref   record.Ref
	Roots []report.Outline
}

func newPlans(ref record.Ref, summary report.Summary) plans { return plans{ref, summary.Outlines()} }
