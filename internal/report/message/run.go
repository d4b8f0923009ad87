package message

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Run is the one reply to an /apply, as it should read now.
func Run(run *record.Run) string {
	switch {
	case run.Phase == record.Cancelled:
		return "### 🚫 Cancelled\n\n" + markdown.Code(run.CancelledBy.Login) + " stopped this before it started. Nothing was changed."
	case run.Repair != nil:
		return repair(run)
	case run.Phase == record.Refused:
		return Refusal(command.Apply, run.Refusals)
	case run.Pending() && len(run.Steps) == 0:
		return "### ⏳ The apply is waiting\n\nIt waits for " + run.Waiting + ", and then goes on by itself." + strings.TrimRight("\n\n"+backupNote(run), "\n")
	}
	blocks := []string{runHeading(run), incidentNote(run)}
	if run.WentWrong() {
		for _, group := range ledgerGroups(run) {
			blocks = append(blocks, list("**"+group.heading+"**", group.lines(markdown.Code)))
		}
	}
	blocks = append(blocks, stepTable(run), backupNote(run))
	for _, step := range run.Steps {
		blocks = append(blocks, stepNotes(step)...)
	}
	blocks = append(blocks, afterRun(run), runFooter(run))
	return strings.Join(slices.DeleteFunc(blocks, func(b string) bool { return b == "" }), "\n\n")
}

func runHeading(run *record.Run) string {
	switch {
	case run.Phase == record.Started && run.Cancelled():
		return "### ⏳ Stopping the apply"
	case run.Phase == record.Started || run.Pending():
		return "### ⏳ Applying"
	case run.Phase == record.Succeeded && len(run.Deferred) > 0:
		return "### ☑️ " + outcomeTitle(run)
	case run.DestructiveFailure():
		return "### 🚨 " + outcomeTitle(run)
	case run.WentWrong():
		return "### ❌ " + outcomeTitle(run)
	case unsettled(run) || guestsUnwell(run):
		return "### ⚠️ " + outcomeTitle(run)
	}
	return "### ✅ " + outcomeTitle(run)
}

// outcomeTitle says in plain text how a run ended.
func outcomeTitle(run *record.Run) string {
	title := "The apply failed"
	switch run.Phase {
	case record.Succeeded:
		if len(run.Deferred) > 0 {
			return "Applied in part"
		}
		if unsettled(run) {
			return "Applied, but the plan afterwards is not empty"
		}
		if guestsUnwell(run) {
			return "Applied, but a guest needs a look"
		}
		if !slices.ContainsFunc(run.Steps, func(s *record.Step) bool { return s.Kind != record.Rollback }) {
			return "Applied: rolled back to the target branch"
		}
		return "Applied"
	case record.Unknown:
		return "The outcome of the apply is unknown"
	case record.Interrupted:
		title = interruption(run)
	}
	if run.DestructiveFailure() {
		title += " after a destructive step began"
	}
	return title
}

func unsettled(run *record.Run) bool {
	return slices.ContainsFunc(run.Steps, func(s *record.Step) bool { return s.Check.Unsettled() })
}

func afterRun(run *record.Run) string {
	switch {
	case run.Phase == record.Unknown:
		return "**Next:** the host of this apply stopped answering, and the engine may still be running there. If it comes back, the true outcome appears here. Otherwise make sure that the engine has stopped, then comment `/release`."
	case slices.ContainsFunc(run.Steps, func(s *record.Step) bool { return s.ErroredState != "" }):
		return "**Next:** push that state, then comment `/plan`. Until then the summary's plan is wrong, and cannot be applied."
	case run.DestructiveFailure():
		return "**Next:** to get back what is gone, follow the ticket's recovery steps before any `/apply`, since the new plan would create it empty. " +
			"Otherwise check what was begun, mend the cause, and read the new plan in the summary. Nothing is retried by itself."
	case run.Phase == record.Interrupted:
		return "**Next:** check for resources that were begun and are in no state, then read the new plan in the summary. Nothing is retried by itself."
	case run.Phase == record.Failed:
		return "**Next:** mend the cause, read the new plan in the summary, and `/apply` that. Nothing is retried by itself."
	case run.Pending():
		return "The rest waits for " + run.Waiting + "."
	case run.Phase == record.Succeeded && len(run.Deferred) > 0:
		return "**Not applied:** " + markdown.Codes(run.Deferred) + ", which had to be planned again after the above.\n" + refusalList(run.Refusals)
	}
	return ""
}

func runFooter(run *record.Run) string {
	parts := []string{"Commit " + markdown.Code(Short(run.Head)), "asked for by " + markdown.Code(run.Actor.Login)}
	if len(run.Approvers) > 0 {
		parts = append(parts, "approved by "+markdown.Codes(logins(run)))
	}
	if run.Emergency != "" {
		parts = append(parts, "**as an emergency:** "+markdown.Text(run.Emergency))
	}
	if run.Cancelled() {
		parts = append(parts, "cancelled by "+markdown.Code(run.CancelledBy.Login))
	}
	if !run.Ended.IsZero() {
		parts = append(parts, max(run.Ended.Sub(run.Started).Round(time.Second), time.Second).String())
	}
	return "<sub>" + strings.Join(parts, " · ") + "</sub>"
}

func logins(run *record.Run) (names []string) {
	for _, user := range run.Approvers {
		names = append(names, user.Login)
	}
	return names
}

// Consent says in plain text who wanted a run.
func Consent(run *record.Run) string { return "Applied by " + consent(run) }

// Trail is a run's entry in the audit log, which outlasts the run's own record.
func Trail(run *record.Run) string {
	var text string
	for _, step := range run.Steps {
		text += step.Root + ": " + step.Counts.String() + ". "
	}
	return text + "Asked for by " + consent(run)
}

func consent(run *record.Run) string {
	approval := "No approval was needed."
	if len(run.Approvers) > 0 {
		approval = "Approved by " + strings.Join(logins(run), ", ") + "."
	}
	if run.Emergency != "" {
		approval = strings.TrimPrefix(approval, "No approval was needed.") + " As an emergency: " + run.Emergency
	}
	return fmt.Sprintf("%s, at commit %s. %s", run.Actor.Login, Short(run.Head), strings.TrimSpace(approval))
}

// Ahead says which run another waits for.
func Ahead(run *record.Run, request forge.Request, dialect forge.Dialect) string {
	return "the apply that " + markdown.Code(run.Actor.Login) + " asked for in " + markdown.Link(Name(request, dialect), request.URL)
}

// Retrying says that a run waits for an error to pass.
func Retrying(cause string) string {
	return "an error to pass: " + markdown.Code(markdown.Cut(cause, 500))
}

// RunWords are the parts of a run's reply that its page repeats.
type RunWords struct {
	// Outcome is plain text, and means nothing until a run that started has ended.
	Outcome string
	// Backups and Next are Markdown.
	Backups, Next string
}

// Words returns what a run's page has in common with its reply.
func Words(run *record.Run) RunWords {
	words := RunWords{Outcome: outcomeTitle(run), Backups: backupNote(run)}
	if !run.Pending() {
		words.Next = afterRun(run)
	}
	return words
}
