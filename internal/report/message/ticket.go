package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/ticket"
)

// Review is the ticket of a /review.
func (d Desk) Review(order record.TicketOrder, v View) ticket.Ticket {
	t := ticket.Ticket{Kind: ticket.Review, Title: "Review " + d.name() + ": " + d.Request.Title, Link: d.Request.URL}
	t.Sections = []ticket.Section{{Text: fmt.Sprintf("%s asks for a review of %s, at commit %s.", order.Actor, d.place(), Short(d.Request.Head))}}
	if order.Text != "" {
		t.Sections = append(t.Sections, ticket.Section{Text: order.Text})
	}
	plans := ticket.Section{Heading: "The plan", Text: "This " + d.Dialect.Noun + " touches no root."}
	if obstacle := v.Request.Obstacle; obstacle != nil {
		plans.Text = "There is none. " + obstacle.Title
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

// ReviewFile is the summary as a file for a ticket, in at most limit bytes.
func ReviewFile(v View, limit int) ticket.File {
	facts := v.Request.Facts
	return ticket.File{Name: fmt.Sprintf("review-%d-%s.md", facts.Number, Short(facts.Head)), Markdown: Summary(v, limit)}
}

// Filed is the reply to the /review or /incident that opens a ticket.
func Filed(k *record.Case) string {
	switch {
	case k.Awaiting:
		return "### ⏳ The ticket waits for the plan\n\nIt is opened as soon as there is a review to attach."
	case k.Opened.IsZero():
		return unopened(k)
	}
	heading, note := "### 🎫 Ticket "+ticketLink(k.Receipt)+" is open", "Later applies and repairs go into its log, and so does another `/incident`."
	switch {
	case k.Kind == ticket.Incident:
	case k.File != nil && !k.Live():
		heading, note = "### ⚠️ Ticket "+ticketLink(k.Receipt)+" ended before the review could be attached", "To open another, comment `/review` again."
	case k.File != nil:
		heading, note = "### ⏳ Ticket "+ticketLink(k.Receipt)+" is open", "The review is being attached. "+stillTrying(k.Trouble)
	case k.Receipt.Class == "":
		note = "The review is in its first comment."
	default:
		note = "The review is attached."
	}
	if k.FileWarning != "" {
		note = markdown.Text(k.FileWarning)
	}
	return strings.TrimSpace(heading + "\n\n" + note + " " + markdown.Text(k.Receipt.Warning))
}

func unopened(k *record.Case) string {
	switch {
	case k.Trouble == "":
		return "### ⏳ A ticket is being opened"
	case k.Kind == ticket.Incident:
		return "### ⏳ The ticket could not be opened yet\n\n**Tell whoever is on call.** " + stillTrying(k.Trouble)
	}
	return "### ⏳ The ticket could not be opened yet\n\n" + stillTrying(k.Trouble)
}

// Remarking is the reply to an /incident that waits to go into the log of an earlier ticket.
func Remarking(k *record.Case) string {
	if k.Opened.IsZero() {
		return unopened(k) + "\n\nAn incident was reported here already, so this goes into that ticket's log."
	}
	return strings.TrimSpace("### ⏳ This is being added to the log of " + ticketLink(k.Receipt) + "\n\n" + stillTrying(k.Trouble))
}

// Remarked is that reply once the entry is in the log.
func Remarked(k *record.Case) string {
	return "### 🎫 Added to the log of " + ticketLink(k.Receipt) + "\n\nThat incident is still open, so no second one was opened."
}

func ticketLink(r ticket.Receipt) string { return markdown.Link(r.Name, r.URL) }

func stillTrying(trouble string) string {
	if trouble == "" {
		return ""
	}
	return "planwarden keeps trying: " + markdown.Code(markdown.Cut(trouble, 500)) + "."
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
		note = "**The ticket could not be opened yet, so tell whoever is on call.** " + stillTrying(incident.Trouble)
	}
	if !run.WentWrong() {
		return "> [!NOTE]\n> " + note + " It dates from when this outcome was unknown, and can be closed."
	}
	return "> [!CAUTION]\n> " + note + " To restore what is gone, follow runbook " + markdown.Text(incident.Runbook) + "."
}
