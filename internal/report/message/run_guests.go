package message

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// guestNote returns the results of the checks of a step's guests after the apply, or "" if there are none.
func guestNote(step *record.Step) string {
	checks := step.Check.Guests
	root := markdown.Code(step.Root)
	if checks.Trouble != "" {
		return "⚠️ The guests of " + root + " were not checked after the apply, since the cluster did not answer: " +
			errorCode(checks.Trouble) + "."
	}
	// A long list is cut, so the worst comes first.
	guests := slices.SortedStableFunc(slices.Values(checks.Guests), func(a, b record.GuestCheck) int {
		return cmp.Or(len(b.Bad)-len(a.Bad), len(b.Unchecked)-len(a.Unchecked))
	})
	var lines []string
	for _, g := range guests {
		lines = append(lines, guestLine(g))
	}
	return list("The guests of "+root+" after the apply:", lines)
}

func guestLine(g record.GuestCheck) string {
	icon := "✅"
	line := markdown.Text(markdown.Cut(g.Label, 200))
	switch {
	case len(g.Bad) > 0:
		icon = "⚠️"
		line += " **" + markdown.Text(wording.And(g.Bad)) + "**."
		if len(g.Good) > 0 {
			line += " It " + markdown.Text(wording.And(g.Good)) + "."
		}
	case len(g.Good) > 0:
		line += " " + markdown.Text(wording.And(g.Good)) + "."
	default:
		icon = "❔"
		line += "."
	}
	if len(g.Unchecked) > 0 {
		line += " Not checked: " + markdown.Text(strings.Join(g.Unchecked, "; ")) + "."
	}
	return icon + " " + line
}

// guestCheckFailed reports whether a guest failed its check after the apply.
func guestCheckFailed(run *record.Run) bool {
	failed := func(g record.GuestCheck) bool { return len(g.Bad) > 0 }
	return slices.ContainsFunc(run.Steps, func(step *record.Step) bool {
		return step.Check != nil && slices.ContainsFunc(step.Check.Guests.Guests, failed)
	})
}
