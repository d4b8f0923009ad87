package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// repair returns the reply to an /untaint or a /force-unlock.
func (reader Reader) repair(run *record.Run) string {
	r := run.Repair
	switch run.Phase {
	case record.Refused:
		return reader.refused(r.Command, run.Refusals)
	case record.Failed:
		heading := "### ❌ " + markdown.Code("/"+r.Command) + " failed in " + markdown.Code(r.Root)
		return heading + "\n\n" + report.Diagnostics(r.Errors, 4000)
	case record.Succeeded:
		footer := "<sub>Asked for by " + markdown.Code(run.Actor.Login) + "</sub>"
		return paragraphs("### ✅ "+repaired(r, markdown.Code), "The summary will show a new plan.", footer)
	}
	return "### ⏳ Working on the state of " + rootName(r.Root, markdown.Code)
}

func repaired(r *record.Repair, quote func(string) string) string {
	if r.Untaints() {
		return quote(r.Subject) + " in " + rootName(r.Root, quote) + " is no longer tainted"
	}
	return "The lock " + quote(r.Subject) + " on the state of " + rootName(r.Root, quote) + " is freed"
}
