package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

func stepTable(run *record.Run) string {
	rows := []string{"| Root | Plan | Outcome |", "|---|---|---|"}
	for _, step := range run.Steps {
		root := markdown.Cell(step.Root)
		rows = append(rows, fmt.Sprintf("| %s | %s | %s |", root, stepWork(step), stepOutcome(step)))
	}
	for _, root := range run.Deferred {
		rows = append(rows, fmt.Sprintf("| %s | comes after the above | not started |", markdown.Cell(root)))
	}
	return strings.Join(rows, "\n")
}

func stepWork(step *record.Step) string {
	if step.Counts == (plan.Counts{}) {
		return "no resource changes"
	}
	return step.Counts.String()
}

func stepOutcome(step *record.Step) string {
	done := 0
	for _, entry := range step.Ledger.Entries {
		if entry.Status == plan.Done {
			done++
		}
	}
	progress := fmt.Sprintf(", %d of %d done", done, len(step.Ledger.Entries))
	switch {
	case step.Phase == record.Queued:
		return "not started"
	case step.Phase == record.Started:
		return "running" + progress
	case step.Phase == record.Unknown:
		return "unknown"
	case step.Phase != record.Succeeded:
		return string(step.Phase) + progress
	case step.Check == nil:
		return "done"
	case len(step.Check.Errors) > 0:
		return "done; not checked"
	case step.Check.Unsettled():
		return "done; changes remain"
	case step.Partial:
		return "done for the targets only"
	}
	return "done; a new plan shows no changes"
}

func stepNotes(step *record.Step) (blocks []string) {
	root := markdown.Code(step.Root)
	blocks = interruptionNotes(step)
	if len(step.Ledger.Errors) > 0 {
		blocks = append(blocks, "Errors in "+root+":", report.Diagnostics(step.Ledger.Errors, 8000))
	}
	if step.ErroredState != "" {
		note := "**The new state of " + root + " did not reach its backend.** " +
			"Before anything else, push it from that root with " + markdown.Code(pushLine(step)) +
			"; the file is on the host that ran the apply." + pushPlace(step, markdown.Code)
		blocks = append(blocks, note)
	}
	blocks = append(blocks, warningNote(step))
	if step.Check == nil {
		return blocks
	}
	if len(step.Check.Errors) > 0 {
		lead := "⚠️ The plan of " + root + " after the apply failed, so it is unknown whether changes remain:"
		blocks = append(blocks, lead, report.Diagnostics(step.Check.Errors, 2000))
	}
	var remains []string
	for _, line := range step.Check.Remains {
		remains = append(remains, markdown.Code(markdown.Cut(line, 300)))
	}
	lead := "⚠️ " + root + " does not match its code yet. A plan after the apply still has these changes:"
	return append(blocks, guestNote(step), list(lead, remains), remainingAdvice(step.Check))
}

// StepWords returns a step's outcome in plain text, and its errors and the results of its checks in Markdown.
func StepWords(step *record.Step) (outcome, notes string) {
	return stepOutcome(step), paragraphs(stepNotes(step)...)
}

// remainingAdvice says why changes remain after an apply, or is "".
func remainingAdvice(check *record.Check) string {
	const mostShown = 3
	var blocks []string
	for _, cause := range check.Causes {
		block := report.Prose(cause.Message + " " + cause.Fix)
		if cause.Snippet != "" {
			block = paragraphs(block, markdown.Fence("hcl", cause.Snippet))
		}
		blocks = append(blocks, block)
	}
	if len(blocks) == 0 {
		return ""
	}
	heading := "**Why changes remain** (" + markdown.Code(rules.NeverSettles) + ")"
	return paragraphs(heading, paragraphs(wording.AtMost(blocks, mostShown)...))
}
