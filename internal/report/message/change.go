package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// changeName returns the name of a change ticket in Markdown, or a generic name while the ticket does not exist.
func changeName(receipt record.TicketReceipt) string {
	if receipt.Name == "" {
		return "the change ticket"
	}
	return "change " + ticketLink(receipt)
}

// capital makes the first letter of a sentence upper case. The sentence must start with an ASCII character.
func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }

// plannedDates returns the period in which an approved change lets an apply start.
func plannedDates(state record.ChangeState) string {
	const layout = "Mon 2 Jan 2006 15:04"
	start, end := state.Start.Time.Format(layout), state.End.Time.Format(layout)
	return fmt.Sprintf("from %s until %s (%s)", start, end, state.Start.Zone)
}

// changeComment returns the comment that shows the status of a change ticket.
func changeComment(c *record.ChangeTicket) string {
	switch {
	case c.Phase == record.ChangeAwaitsPlans:
		return "### ⏳ The change ticket waits for the plan\n\nIt is opened as soon as the plan is ready."
	case c.Opened.IsZero() && !c.Followed:
		return "### ⚠️ No change ticket was opened\n\nThis repository no longer uses change tickets."
	case c.Opened.IsZero() && c.Trouble == "":
		return "### ⏳ A change ticket is being opened"
	case c.Opened.IsZero():
		return "### ⏳ The change ticket could not be opened yet\n\n" + stillTrying(c.Trouble)
	}
	status, body := changeStatus(c)
	name := "Change "
	if c.Emergency != "" {
		name = "Emergency change "
	}
	notes := []string{markdown.Text(c.State.Reason), markdown.Text(c.Receipt.Warning), markdown.Text(c.Warning)}
	if c.Trouble != "" {
		notes = append(notes, "The ticket is not up to date. "+stillTrying(c.Trouble))
	}
	return paragraphs(append([]string{"### 🎫 " + name + ticketLink(c.Receipt) + " " + status, body}, notes...)...)
}

// changeStatus returns the status, which ends the heading of a change ticket's comment, and the text below it.
func changeStatus(c *record.ChangeTicket) (status, body string) {
	const another = "Comment `/change` to open a new one."
	closed := c.State.Stage == record.StageClosed
	switch {
	case c.Phase == record.ChangeApplied && closed:
		return "is closed", "Its plan was applied."
	case c.Phase == record.ChangeApplied:
		return "is applied", "The result is in the ticket's log."
	case c.Phase == record.ChangeUnfinished:
		return "was not completed", "The result is in the ticket's log. Close the ticket in iTop when the work is done."
	case c.Emergency != "":
		return "is filed", "The apply does not wait for it. It still needs an approval in iTop."
	case c.Phase == record.ChangeOutdated:
		return "no longer counts",
			"The plan is not the one that this ticket describes, so it needs a new approval. " + another
	case c.Phase == record.ChangeReplaced:
		return "no longer counts", "Another change ticket has taken its place."
	case c.Phase == record.ChangeAbandoned:
		return "no longer counts", "Its log says why. " + another
	case c.Phase == record.ChangeWithdrawn:
		return "was closed in iTop", "Its plan was not applied in full. " + another
	case c.State.Stage == record.StageRejected:
		return "is rejected", "Read the reason in iTop. To ask again, comment `/change`."
	case c.State.Stage == record.StageApproved:
		return "is approved", approvedBy(c.State) + " this plan " + plannedDates(c.State) + ". " +
			"Comment `/apply` in that time, or add `--in-window` now to start it automatically."
	}
	return "waits for approval", "It describes the plan of commit " + markdown.Code(Short(c.Head)) + ". " +
		"`/apply` works once a person has approved it in iTop, and only within its planned dates. " +
		"With `--in-window`, the apply waits for both."
}

func approvedBy(state record.ChangeState) string {
	if state.Approver == "" {
		return "It allows"
	}
	return markdown.Text(state.Approver) + " has approved"
}

// changeExists returns the reply to a /change for plans that already have a change ticket.
func changeExists(c *record.ChangeTicket) string {
	return "### 🎫 " + capital(changeName(c.Receipt)) + " already covers this plan\n\n" +
		"No second ticket was opened. Any text after `/change` goes into its log."
}

// changeSteps returns either what must happen to the change ticket before the roots can be applied (first), or the
// period in which the approved ticket allows the apply (limit). Both are "" if the roots need no change ticket.
func (v Summarizer) changeSteps(roots []gate.Root) (first, limit string) {
	switch c := v.Change; {
	case len(v.NeedingChange(roots)) == 0:
		return "", ""
	case c == nil:
		return "`/change` and its approval in iTop", ""
	case c.State.Stage == record.StageRejected:
		return "a new `/change` and its approval in iTop (" + changeName(c.Receipt) + " is rejected)", ""
	case c.State.Lapsed(v.Now):
		return "a new `/change` and its approval in iTop (the dates of " + changeName(c.Receipt) + " have passed)", ""
	case c.State.Stage != record.StageApproved:
		return "approval of " + changeName(c.Receipt) + " in iTop", ""
	}
	return "", changeName(v.Change.Receipt) + " is approved " + plannedDates(v.Change.State)
}

// changeRefusal explains why a change ticket does not allow an apply, or cannot be opened.
func (r Reader) changeRefusal(refusal record.Refusal) Refusal {
	const inWindow = "With `--in-window`, the apply waits and then starts automatically."
	name := changeName(record.TicketReceipt{})
	var state record.ChangeState
	if refusal.Change != nil {
		name = changeName(refusal.Change.Receipt)
		state = refusal.Change.State
	}
	switch refusal.Kind {
	case record.RefuseNoChanges:
		return Refusal{"This repository does not use change tickets.", "An operator turns them on with `itop.changes`."}
	case record.RefuseNothingForChange:
		return Refusal{"There is no plan with changes to describe.", "Comment `/change` when the summary shows one."}
	case record.RefuseNoChange:
		reason := "The plan of " + markdown.Codes(refusal.Roots) + " needs an approved change ticket."
		if refusal.Change == nil {
			return Refusal{reason, "Comment `/change` to open one."}
		}
		return Refusal{
			reason,
			"planwarden opens it now, and links it in the summary. Apply again once it is approved. " + inWindow,
		}
	case record.RefuseChangeUnapproved:
		return Refusal{
			strings.TrimSpace(capital(name) + " is not approved. " + markdown.Text(state.Reason)),
			"Have it approved in iTop, then apply again. " + inWindow,
		}
	case record.RefuseChangeRejected:
		return Refusal{capital(name) + " is rejected.", "Read the reason in iTop. To ask again, comment `/change`."}
	case record.RefuseChangeUnread:
		return Refusal{
			"iTop did not say whether " + name + " is approved: " + errorCode(refusal.Cause) + ".",
			"Apply again when iTop answers.",
		}
	case record.RefuseChangeEarly:
		return Refusal{
			capital(name) + " is approved only " + plannedDates(state) + ".",
			"Apply again in that time. " + inWindow,
		}
	case record.RefuseChangeLapsed:
		return Refusal{
			capital(name) + " was approved " + plannedDates(state) + ", and that time has passed.",
			"Comment `/change` to open a new one.",
		}
	case record.RefuseChangeBackups:
		return Refusal{
			"The fallback plan of " + name + " is to restore the backups that `--no-backup` skips.",
			"Remove the flag. Or close that ticket in iTop and repeat this command, to open a ticket without backups.",
		}
	case record.RefuseChangeEnded:
		return Refusal{
			"The change ticket that this apply waited for no longer counts.",
			"Read the summary, and repeat the command if you still want it.",
		}
	case record.RefuseChangeMissesWindow:
		return Refusal{
			capital(name) + " is approved " + plannedDates(state) + ", but the maintenance windows and freezes " +
				"allow no apply before " + formatTime(refusal.Timing.Next.At) + ".",
			"Close that ticket in iTop, then comment `/change`. The dates of the new ticket must be in a window.",
		}
	}
	return Refusal{}
}
