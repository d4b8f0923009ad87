package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// scheduleWait says in Markdown what an /apply --in-window waits for.
func scheduleWait(wait *record.Wait) string {
	name := "the change ticket"
	if wait.Change != nil {
		name = changeName(wait.Change.Receipt)
	}
	switch {
	case wait.Cause != "":
		return "iTop to say whether " + name + " is approved (" + errorCode(wait.Cause) + ")"
	case wait.Kind == record.WaitChange:
		return "the approval of " + name + " in iTop, and for its planned dates"
	case wait.At.Time.IsZero():
		return "an operator to lift a freeze that has no end date"
	}
	return "its start time, " + formatTime(wait.At)
}

// scheduled returns the reply to an /apply --in-window that waits for its start time.
func scheduled(run *record.Run) string {
	when := "It waits for " + scheduleWait(run.Wait) + ", and then starts automatically."
	if at := run.Wait.At; !at.Time.IsZero() {
		when = "It starts automatically on **" + formatTime(at) + "**."
	}
	return paragraphs("### 🗓️ The apply is scheduled",
		when+" All checks are made again at that time. Until then it takes no lock and no backup.",
		"A push, a different plan or `/cancel` ends it.")
}

// afterScheduling is the summary's next step while a scheduled run waits.
func (v Summarizer) afterScheduling() string {
	run := v.Scheduled[0]
	if !run.AwaitsOpening() {
		return "wait for the apply that " + markdown.Code(run.Actor.Login) + " scheduled, which is starting"
	}
	next := "wait for " + markdown.Link("the apply", run.URL) + " that " + markdown.Code(run.Actor.Login) +
		" scheduled, or `/cancel` it"
	first, limit := v.changeSteps(v.Unapplied())
	for _, clause := range []string{limit, Limits(v.Limits(v.Unapplied()))} {
		if clause != "" {
			next += "; " + clause
		}
	}
	if first != "" {
		return first + ", then " + next
	}
	return next
}

// scheduleRefusal explains why an /apply --in-window does not wait, or has stopped waiting.
func scheduleRefusal(refusal record.Refusal) Refusal {
	const again = "Read the summary, and repeat the command if you still want it."
	switch refusal.Kind {
	case record.RefuseAlreadyWaiting:
		return Refusal{
			"An apply that " + markdown.Code(refusal.User) + " scheduled is already waiting.",
			"To replace it, comment `/cancel` first.",
		}
	case record.RefusePushed:
		return Refusal{
			"The commit " + markdown.Code(Short(refusal.Subject)) + " was pushed while this apply was waiting.",
			again,
		}
	case record.RefusePlanDiffers:
		return Refusal{
			"The plan of " + markdown.Codes(refusal.Roots) + " is no longer the one that this apply was scheduled for.",
			again,
		}
	}
	return Refusal{}
}

// unstartedNews returns the chat message for a scheduled run that ended without an apply.
func (r Reader) unstartedNews(run *record.Run, request string) notify.Message {
	why := "It did not pass the checks. The reply to its command says why."
	kind := record.RefusalKind("")
	if len(run.Refusals) > 0 {
		kind = run.Refusals[0].Kind
	}
	switch {
	case run.Cancelled():
		why = run.CancelledBy.Login + " cancelled it."
	case kind == record.RefusePushed:
		why = "A new commit was pushed."
	case kind == record.RefusePlanDiffers:
		why = "The plan is now different."
	case kind == record.RefuseChangeRejected:
		why = "Its change ticket is rejected."
	case kind == record.RefuseChangeEnded:
		why = "Its change ticket no longer counts."
	case kind == record.RefuseClosed:
		why = "The " + r.Dialect.Noun + " was closed."
	case kind == record.RefuseNothingToApply:
		why = "Nothing is left to apply."
	}
	return notify.Message{
		Title: "The apply that " + run.Actor.Login + " scheduled will not start",
		Lines: []string{request, why + " This apply changed nothing."},
	}
}
