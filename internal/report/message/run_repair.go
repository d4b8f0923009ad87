package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// repair is the one reply to an /untaint or a /force-unlock.
func repair(run *record.Run) string {
	r := run.Repair
	switch run.Phase {
	case record.Refused:
		return Refusal(command.Name(r.Command), run.Refusals)
	case record.Failed:
		return "### ❌ " + markdown.Code("/"+r.Command) + " failed in " + markdown.Code(r.Root) + "\n\n" + report.Diagnostics(r.Errors, 4000)
	case record.Succeeded:
		return "### ✅ " + repaired(r, markdown.Code) + "\n\nThe summary will show a new plan.\n\n<sub>Asked for by " + markdown.Code(run.Actor.Login) + "</sub>"
	}
	return "### ⏳ Working on the state of " + markdown.Code(r.Root)
}

// Repaired says in plain text what a repair does.
func Repaired(r *record.Repair) string { return repaired(r, asIs) }

func repaired(r *record.Repair, quote func(string) string) string {
	if r.Untaints() {
		return quote(r.Subject) + " in " + quote(r.Root) + " is no longer tainted"
	}
	return "The lock " + quote(r.Subject) + " on the state of " + quote(r.Root) + " is freed"
}
