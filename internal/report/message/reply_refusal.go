package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Refusal is the reply to a command that was not carried out.
func Refusal(name command.Name, refusals []record.Refusal) string {
	reply := "### ⛔ " + markdown.Code(markdown.Cut("/"+string(name), 40)) + " was refused\n" + refusalList(refusals)
	if name == command.Apply {
		reply += "\n\nNothing was changed."
	}
	return reply
}

func refusalList(refusals []record.Refusal) string {
	var b strings.Builder
	for _, refusal := range refusals {
		separator := " "
		if strings.HasPrefix(refusal.Remedy, "```") || strings.Contains(refusal.Reason, "\n") {
			separator = "\n\n"
		}
		item := strings.TrimSpace(refusal.Reason + separator + refusal.Remedy)
		b.WriteString("\n- " + strings.ReplaceAll(item, "\n", "\n  "))
	}
	return b.String()
}

// Reasons lists refusals for the audit log.
func Reasons(refusals []record.Refusal) string {
	reasons := make([]string, len(refusals))
	for i, refusal := range refusals {
		reasons[i] = refusal.Reason
	}
	return strings.Join(reasons, "\n")
}

// Trouble is the refusal of a run that an error keeps from being judged.
func Trouble(cause string) record.Refusal {
	return record.Refusal{Reason: "An error does not pass: " + markdown.Code(markdown.Cut(cause, 500)) + ".", Remedy: "Mend its cause, which may be the rights of planwarden's token, and ask again."}
}

// BadBundle is the refusal of a saved plan that is missing or was altered.
func BadBundle(root, cause string) record.Refusal {
	return record.Refusal{
		Reason: "In " + markdown.Code(root) + ", " + markdown.Text(cause) + ".",
		Remedy: "It is being planned again, as `/plan` would: read the summary, then comment `/apply` again.",
	}
}

// Unprepared is the refusal of a root whose tree could not be made ready.
func Unprepared(root string, errors []plan.Diagnostic) record.Refusal {
	return record.Refusal{
		Reason: markdown.Code(root) + " could not be prepared.\n\n" + report.Diagnostics(errors, 4000),
		Remedy: "Resolve that, then comment `/apply` again.",
	}
}

// Restless is the refusal of roots whose state changes faster than they are planned.
func Restless(roots []string) record.Refusal {
	return record.Refusal{
		Reason: "The state of " + markdown.Codes(roots) + " keeps changing between plan and apply.",
		Remedy: "Find what else writes to it and stop that, then comment `/apply` again.",
	}
}

// NotWriter is the refusal of a command from someone without write access.
func NotWriter(user forge.User) record.Refusal {
	return record.Refusal{Reason: markdown.Code(user.Login) + " has no write access to this repository.", Remedy: "Ask someone who has it to give the command."}
}

// NotApplier is the refusal of a command from a writer whom appliers does not name.
func NotApplier(user forge.User, appliers []string) record.Refusal {
	return record.Refusal{Reason: markdown.Code(user.Login) + " is not among those who may apply here.", Remedy: "Ask one of " + markdown.Codes(appliers) + "."}
}

// TooFast is the refusal of the first command past a user's limit.
func TooFast(user forge.User, limit int) record.Refusal {
	return record.Refusal{
		Reason: fmt.Sprintf("%s has given more than %d commands in a minute.", markdown.Code(user.Login), limit),
		Remedy: "Wait a minute, then write it again. Until then, commands other than `/cancel` get no answer.",
	}
}

// SharedDestroy refuses to destroy a removed root whose state other roots have.
func SharedDestroy(path string, heirs []string) *record.Refusal {
	return &record.Refusal{
		Reason: "The state of " + markdown.Code(path) + " is also that of " + markdown.Codes(heirs) + ", so a destroy would end what is managed there.",
		Remedy: "A root that moved needs no destroy. To end some of its resources, take them out of the code that remains.",
	}
}
