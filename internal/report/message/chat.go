package message

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/plan/explain"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/internal/ticket"
)

// mostChatLines keeps a chat message to a glance.
const mostChatLines = 10

// DestructivePlan is the chat's news of unapplied plans by which something is lost.
func DestructivePlan(v View) (notify.Message, bool) {
	var losses []string
	for _, root := range v.Unapplied() {
		if root.Planned == nil || root.Failed() {
			continue
		}
		for _, change := range root.Planned.Review.Destructive() {
			losses = append(losses, fmt.Sprintf("%s in %s: %s", change.Label(), root.Path, change.Action))
		}
	}
	facts := v.Request.Facts
	return notify.Message{
		Event: notify.DestructivePlan, Title: report.Headline(reviews(v.Unapplied())...),
		Lines: append([]string{fmt.Sprintf("%s by %s: %s", Name(facts, v.Dialect), facts.Author.Login, facts.Title)}, wording.AtMost(losses, mostChatLines)...),
	}, len(losses) > 0
}

// Outcome is the chat's news of a run that has ended.
func Outcome(run *record.Run, request forge.Request, dialect forge.Dialect) notify.Message {
	m := notify.Message{Event: notify.Applied, Title: outcomeTitle(run), Lines: []string{Name(request, dialect) + ": " + request.Title, Consent(run)}}
	var lines []string
	if run.WentWrong() {
		m.Event = notify.Failed
		m.Lines = append(m.Lines, whatFailed(run)...)
		for _, g := range ledgerGroups(run) {
			for _, line := range g.lines(asIs) {
				lines = append(lines, g.heading+": "+line)
			}
		}
	} else {
		for _, step := range run.Steps {
			lines = append(lines, step.Root+": "+step.Counts.Past())
		}
	}
	m.Lines = append(m.Lines, wording.AtMost(lines, mostChatLines)...)
	return m
}

// whatFailed names each root that went wrong, with the cause or else the words of its first error.
func whatFailed(run *record.Run) (lines []string) {
	for _, step := range run.Steps {
		if step.Phase == record.Succeeded || step.Phase == record.Queued {
			continue
		}
		line := step.Root + ": " + stepOutcome(step)
		if errors := step.Ledger.Errors; len(errors) > 0 {
			explanation, _ := explain.Error(errors[0])
			cause, _, _ := strings.Cut(explanation.Text, "\n")
			line += ". " + cmp.Or(cause, "Error: "+errors[0].Summary)
		}
		lines = append(lines, line)
	}
	return lines
}

// Emergency is the chat's news of an apply that starts as an emergency.
func Emergency(run *record.Run, request forge.Request, dialect forge.Dialect) notify.Message {
	return notify.Message{
		Event: notify.Emergency, Title: "Emergency apply by " + run.Actor.Login,
		Lines: []string{Name(request, dialect) + ": " + request.Title, "Reason: " + run.Emergency},
	}
}

// TicketOpened is the chat's news of a ticket.
func TicketOpened(t ticket.Ticket, receipt ticket.Receipt) notify.Message {
	return notify.Message{
		Event: notify.Ticket, Title: "Ticket " + receipt.Name + " is open", Lines: []string{t.Title}, TicketURL: receipt.URL, Routine: t.Kind == ticket.Review,
	}
}

// Callout is news that code and infrastructure have parted, for the request and for chat.
type Callout struct {
	Comment string
	Chat    notify.Message
}

// CallOut reports a request that ended with its code and the infrastructure at odds.
func CallOut(v View) (Callout, bool) {
	notice, ok := v.callOut()
	facts := v.Request.Facts
	roots := v.Request.Changed
	if facts.State == forge.Merged {
		roots = paths(v.Unapplied())
	}
	return Callout{
		Comment: "### ⚠️ " + notice.Title + "\n\n" + notice.Body,
		Chat: notify.Message{Event: notify.Failed, Title: notice.Title, Lines: []string{
			Name(facts, v.Dialect) + ": " + facts.Title,
			"The target branch and the infrastructure now differ: " + strings.Join(wording.AtMost(roots, mostChatLines), ", "),
		}},
	}, ok
}

func (v View) callOut() (report.Notice, bool) {
	r := v.Request
	target := markdown.Code(r.Facts.Target)
	switch {
	case len(r.Runs) > 0:
	case r.Facts.State == forge.Closed && len(r.Changed) > 0:
		return report.Notice{
			Title: "Closed after an apply, and never merged", Grave: true,
			Body: fmt.Sprintf("What was applied to %s is live, but %s does not have its code, so the next plan there will undo it. "+
				"To keep it, reopen and merge this. To undo it now, reopen this and comment `/rollback`.", markdown.Codes(r.Changed), target),
		}, true
	case r.Facts.State != forge.Merged:
	case r.Obstacle != nil && r.Obstacle.Kind == record.Broken:
		return report.Notice{Title: "Merged, but never applied", Grave: true, Body: target + " has code that could not be planned. The summary says why."}, true
	case r.Obstacle == nil && !v.Planning() && len(v.Unapplied()) > 0:
		return report.Notice{
			Title: "Merged, but never applied", Grave: true,
			Body: fmt.Sprintf("%s has changes to %s that are not live, and the next apply there would carry them along. `/apply` still works here.",
				target, markdown.Codes(paths(v.Unapplied()))),
		}, true
	}
	return report.Notice{}, false
}
