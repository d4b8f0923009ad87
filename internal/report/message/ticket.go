package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/ticket"
)

// review is the ticket of a /review.
func (d ticketWriter) review(command record.TicketCommand, v Summarizer) ticket.Ticket {
	t := ticket.Ticket{Kind: ticket.Review, Title: "Review " + d.name() + ": " + d.Request.Title, Link: d.Request.URL}
	lead := fmt.Sprintf("%s asks for a review of %s, at commit %s.", command.Actor, d.place(), Short(d.Request.Head))
	t.Sections = []ticket.Section{{Text: lead}}
	if command.Text != "" {
		t.Sections = append(t.Sections, ticket.Section{Text: command.Text})
	}
	plans := ticket.Section{Heading: "The plan", Text: "This " + d.Dialect.Noun + " touches no root."}
	if obstacle := v.Request.Obstacle; obstacle != nil {
		plans.Text = "There is no plan. " + Obstacle(obstacle).Title
	} else if len(v.Roots) > 0 {
		plans.Text = "The whole review comes with this ticket."
		if made := reviews(v.Roots); len(made) == len(v.Roots) {
			plans.Text = report.Headline(made...) + "\n" + plans.Text
		}
		for _, root := range v.Roots {
			plans.Items = append(plans.Items, root.Path+": "+planState(root.Planned))
		}
	}
	t.Sections = append(t.Sections, plans)
	return t
}

func planState(p *record.Plan) string {
	switch {
	case p == nil:
		return "not planned yet"
	case p.Review == nil:
		return "the plan failed"
	}
	return stepWork(&record.Step{Counts: p.Review.Counts})
}

// ticketReply is the reply to the /review or /incident that opens a ticket.
func ticketReply(t *record.Ticket) string {
	switch {
	case t.AwaitsPlans:
		return "### ⏳ The ticket waits for the plan\n\nIt is opened as soon as there is a review to attach."
	case t.Opened.IsZero():
		return unopened(t)
	}
	heading := "### 🎫 Ticket " + ticketLink(t.Receipt) + " is open"
	note := "Later applies and repairs go into its log, and so does another `/incident`."
	switch {
	case t.Kind == record.IncidentTicket:
	case t.Unattached && !t.Live():
		heading = "### ⚠️ Ticket " + ticketLink(t.Receipt) + " ended before the review could be attached"
		note = "To open another, comment `/review` again."
	case t.Unattached:
		heading = "### ⏳ Ticket " + ticketLink(t.Receipt) + " is open"
		note = "The review is being attached. " + stillTrying(t.Trouble)
	case t.Receipt.Class == "":
		note = "The review is in its first comment."
	default:
		note = "The review is attached."
	}
	if t.FileWarning != "" {
		note = markdown.Text(t.FileWarning)
	}
	return strings.TrimSpace(heading + "\n\n" + note + " " + markdown.Text(t.Receipt.Warning))
}

func unopened(t *record.Ticket) string {
	switch {
	case t.Trouble == "":
		return "### ⏳ A ticket is being opened"
	case t.Kind == record.IncidentTicket:
		return "### ⏳ The ticket could not be opened yet\n\n**Tell the person on call.** " + stillTrying(t.Trouble)
	}
	return "### ⏳ The ticket could not be opened yet\n\n" + stillTrying(t.Trouble)
}

// logPending is the reply to an /incident that waits to go into the log of an earlier ticket.
func logPending(t *record.Ticket) string {
	if t.Opened.IsZero() {
		return unopened(t) + "\n\nAn incident was reported here already, so this goes into that ticket's log."
	}
	return paragraphs("### ⏳ This is being added to the log of "+ticketLink(t.Receipt), stillTrying(t.Trouble))
}

// logged returns the reply to that /incident once its entry is in the log.
func logged(t *record.Ticket) string {
	return "### 🎫 Added to the log of " + ticketLink(t.Receipt) +
		"\n\nThat incident is still open, so no second one was opened."
}

func ticketLink(r record.TicketReceipt) string { return markdown.Link(r.Name, r.URL) }

func stillTrying(trouble string) string {
	if trouble == "" {
		return ""
	}
	return "planwarden keeps trying: " + errorCode(trouble) + "."
}

func incidentNote(run *record.Run) string {
	incident := run.Incident
	if incident == nil {
		return ""
	}
	note := "A ticket is being opened."
	switch receipt := incident.Receipt; {
	case receipt != nil:
		note = strings.TrimSpace("Ticket **" + ticketLink(*receipt) + "** is open. " + markdown.Text(receipt.Warning))
	case incident.Trouble != "":
		note = "**The ticket could not be opened yet, so tell the person on call.** " + stillTrying(incident.Trouble)
	}
	if !run.WentWrong() {
		return "> [!NOTE]\n> " + note + " It was opened while the outcome was unknown, and can be closed."
	}
	if incident.Runbook != "" {
		note += " See also runbook " + markdown.Text(incident.Runbook) + "."
	}
	return "> [!CAUTION]\n> " + note
}
