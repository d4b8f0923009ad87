package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Run returns the current text of the reply to an /apply, a repair or a /restore.
func (r Reader) Run(run *record.Run) string {
	switch {
	case run.Phase == record.Cancelled:
		return "### 🚫 Cancelled\n\n" + markdown.Code(run.CancelledBy.Login) +
			" stopped this before it started. Nothing was changed."
	case run.Repair != nil:
		return r.repair(run)
	case run.Restore != nil:
		return r.restore(run)
	case run.Phase == record.Refused:
		return r.refused(string(command.Apply), run.Refusals)
	case run.Scheduled() && run.Wait.ForOpening():
		return scheduled(run)
	case run.Pending() && len(run.Steps) == 0:
		return paragraphs("### ⏳ The apply is waiting", r.waitNote(run.Wait), backupNote(run))
	}
	blocks := []string{runHeading(run), incidentNote(run)}
	next := r.afterRun(run)
	if run.WentWrong() {
		for i, group := range ledgerGroups(run) {
			blocks = append(blocks, list("**"+group.heading+"**", group.lines(markdown.Code)))
			if i == 0 && run.DestructiveFailure() {
				// The reader is in a hurry, so the next step directly follows the worst group.
				blocks = append(blocks, next)
				next = ""
			}
		}
	}
	blocks = append(blocks, stepTable(run), backupNote(run))
	for _, step := range run.Steps {
		blocks = append(blocks, stepNotes(step)...)
	}
	blocks = append(blocks, next, runFooter(run))
	return paragraphs(blocks...)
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
	case changesRemain(run) || guestCheckFailed(run):
		return "### ⚠️ " + outcomeTitle(run)
	}
	return "### ✅ " + outcomeTitle(run)
}

// outcomeTitle says in plain text how a run ended.
func outcomeTitle(run *record.Run) string {
	if run.Restore != nil {
		return restoreTitle(run)
	}
	title := "The apply failed"
	switch run.Phase {
	case record.Succeeded:
		if len(run.Deferred) > 0 {
			return "Applied in part"
		}
		if changesRemain(run) {
			return "Applied, but the plan afterwards is not empty"
		}
		if guestCheckFailed(run) {
			return "Applied, but a guest failed its check"
		}
		if rolledBack(run) {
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

func changesRemain(run *record.Run) bool {
	return slices.ContainsFunc(run.Steps, func(s *record.Step) bool { return s.Check.Unsettled() })
}

func (r Reader) afterRun(run *record.Run) string {
	switch {
	case run.Restore != nil:
		return r.afterRestore(run)
	case run.Phase == record.Unknown:
		return "**Next:** the host of this apply stopped answering, and the apply may still be running there. " +
			"If the host comes back, the real outcome appears here. " +
			"Otherwise make sure that OpenTofu or Terraform has stopped, then comment `/release`."
	case slices.ContainsFunc(run.Steps, func(s *record.Step) bool { return s.ErroredState != "" }):
		return "**Next:** push that state, then comment `/plan`. " +
			"Until then the summary's plan is wrong, and cannot be applied."
	case run.DestructiveFailure():
		return "**Next:** " + afterLoss(run)
	case run.Phase == record.Interrupted:
		return "**Next:** check for resources that were partly created and are not in the state, " +
			"then read the new plan in the summary. Nothing is retried automatically."
	case run.Phase == record.Failed:
		return "**Next:** fix the cause, read the new plan in the summary, and `/apply` that. " +
			"Nothing is retried automatically."
	case run.Pending():
		return "The rest waits for " + r.Wait(run.Wait) + "."
	case run.Phase == record.Succeeded && len(run.Deferred) > 0:
		return "**Not applied:** " + markdown.Codes(run.Deferred) + ".\n\n" + bulletRefusals(r.Refusals(run.Refusals))
	case run.Phase == record.Succeeded && changesRemain(run):
		return "**Next:** change the code so that it has the values which the provider reads back, " +
			"or every later plan shows these changes. " +
			"`/plan` shows the values, and names the cause if planwarden knows it."
	}
	return ""
}

// afterLoss returns the next steps after a destructive failure. It is a short form of the steps in the ticket.
func afterLoss(run *record.Run) string {
	hit := lostResources(run)
	var first string
	if chosen := sets.Filter(hit, lostResource.needsRestore); len(chosen) > 0 {
		first = "comment " + markdown.Code(restoreDownLine(hit)) + " to bring " +
			markdown.Text(fewNames(asLosses(chosen))) +
			" back from " + byNumber(len(chosen), "its backup. ", "their backups. ")
		if !slices.ContainsFunc(chosen, func(c lostResource) bool { return c.harm != maybeLost }) {
			first = "wait for the new plan, since " + byNumber(len(chosen), "the guest", "the guests") +
				" may be intact. If the summary then still says \"missing\", " + first
		}
	}
	if byHand := sets.Filter(hit, func(c lostResource) bool { return c.down() && !c.needsRestore() }); len(byHand) > 0 {
		lead := "follow"
		if first != "" {
			lead = "Follow"
		}
		first += lead + " the ticket's steps by hand for " + markdown.Text(fewNames(asLosses(byHand))) + ". "
	}
	finish := "fix the cause, then apply the new plan in the summary."
	if slices.ContainsFunc(hit, func(c lostResource) bool { return c.down() && c.Action == plan.Replace }) {
		finish += " That plan creates the destroyed resources again **empty**, so it needs a confirmation."
	}
	back := "comment `/rollback`."
	if rolledBack(run) || slices.ContainsFunc(hit, func(c lostResource) bool { return !c.down() }) {
		back = "follow way B in the ticket, which also covers what was changed as planned."
	}
	return cmp.Or(first, "check the changes that did not finish. ") +
		"Then choose one way. Nothing is retried automatically.\n\n" +
		bullets([]string{"**Finish the change:** " + finish, "**Go back:** " + back})
}

func runFooter(run *record.Run) string {
	parts := []string{"Commit " + markdown.Code(Short(run.Head)), "asked for by " + markdown.Code(run.Actor.Login)}
	if run.Restore != nil {
		parts = []string{"Asked for by " + markdown.Code(run.Actor.Login)}
	}
	if len(run.Approvers) > 0 {
		parts = append(parts, "approved by "+markdown.Codes(run.ApproverLogins()))
	}
	if run.Change != nil && run.Change.Receipt.Name != "" {
		parts = append(parts, changeName(run.Change.Receipt))
	}
	if run.Emergency != "" {
		parts = append(parts, "**as an emergency:** "+markdown.Text(run.Emergency))
	}
	if run.Cancelled() {
		parts = append(parts, "cancelled by "+markdown.Code(run.CancelledBy.Login))
	}
	if !run.Started.IsZero() && !run.Ended.IsZero() {
		parts = append(parts, max(run.Ended.Sub(run.Started).Round(time.Second), time.Second).String())
	}
	return "<sub>" + strings.Join(parts, " · ") + "</sub>"
}

// Authorization says in plain text who asked for a run and who approved it.
func Authorization(run *record.Run) string {
	if run.Restore != nil {
		words := "Asked for by " + run.Actor.Login + "."
		if len(run.Approvers) > 0 {
			words += " Approved by " + strings.Join(run.ApproverLogins(), ", ") + "."
		}
		return words
	}
	apply := record.AuditApply{Head: run.Head, Approvers: run.ApproverLogins(), Emergency: run.Emergency}
	if change := run.ApprovedChange(); change != nil {
		apply.Change = change.Receipt.Name
	}
	return "Applied by " + consent(run.Actor.Login, apply)
}

func consent(actor string, apply record.AuditApply) string {
	sentences := []string{fmt.Sprintf("%s, at commit %s.", actor, Short(apply.Head))}
	if len(apply.Approvers) > 0 {
		sentences = append(sentences, "Approved by "+strings.Join(apply.Approvers, ", ")+".")
	}
	switch {
	case apply.Emergency != "":
		sentences = append(sentences, "As an emergency: "+apply.Emergency)
	case apply.Change != "":
		sentences = append(sentences, "The change "+apply.Change+" was approved.")
	case len(apply.Approvers) == 0:
		sentences = append(sentences, "No approval was needed.")
	}
	return strings.Join(sentences, " ")
}

func (r Reader) waitNote(wait *record.Wait) string {
	return "It waits for " + r.Wait(wait) + ", and then continues automatically."
}

// Wait says in Markdown what a run waits for. A run without a wait is only queued.
func (r Reader) Wait(wait *record.Wait) string {
	if wait == nil {
		return "its turn"
	}
	roots := markdown.Codes(wait.Roots)
	switch wait.Kind {
	case record.WaitSummary:
		return "the summary to be updated"
	case record.WaitPlan:
		return "the plan of " + roots
	case record.WaitFreshPlan:
		return "a fresh plan of " + roots
	case record.WaitEarlierApply:
		return "an earlier apply of " + roots + " in this " + r.Dialect.Noun
	case record.WaitMergeability:
		return "the Git host to report whether this " + r.Dialect.Noun + " can be merged"
	case record.WaitLock:
		if wait.Restore {
			return r.runOf("restore", wait.Other, wait.User)
		}
		return r.runOf("apply", wait.Other, wait.User)
	case record.WaitBackups:
		return awaitedBackups(wait.Count)
	case record.WaitAgent:
		return "the agent " + markdown.Code(wait.Agent) + ", which is offline or does not serve this repository"
	case record.WaitWindow, record.WaitChange:
		return scheduleWait(wait)
	case record.WaitRecheck:
		return "a new check of the plans"
	case record.WaitError:
		return "a retry after an error: " + errorCode(wait.Cause)
	}
	return wait.Cause
}

// RunWords are the parts of a run's reply that its page repeats.
type RunWords struct {
	// Outcome is plain text, and means nothing until a run that started has ended.
	Outcome string
	// Backups and Next are Markdown.
	Backups, Next string
}

// RunWords returns what a run's page has in common with its reply.
func (r Reader) RunWords(run *record.Run) RunWords {
	words := RunWords{Outcome: outcomeTitle(run), Backups: backupNote(run)}
	if !run.Pending() {
		words.Next = r.afterRun(run)
	}
	return words
}
