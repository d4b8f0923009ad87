package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/internal/ticket"
)

// Desk words what a ticket is told of one merge request. Its tickets and entries lack their markers.
type Desk struct {
	Request forge.Request
	Dialect forge.Dialect
	Runbook string
}

func (d Desk) name() string { return Name(d.Request, d.Dialect) }

func (d Desk) place() string {
	return fmt.Sprintf("%s %s (%s)", d.Dialect.Noun, d.name(), d.Request.Title)
}

func utc(at time.Time) string { return at.UTC().Format(time.DateTime + " UTC") }

// Failure is the ticket of a destructive failure.
func (d Desk) Failure(run *record.Run) ticket.Ticket {
	title := "Failed apply"
	if hit := worstHit(ledgerGroups(run)); hit != "" {
		title += ": " + hit
	}
	return ticket.Ticket{
		Kind: ticket.Incident, Title: title + " (" + d.name() + ")", Link: d.Request.URL,
		Sections: slices.Concat([]ticket.Section{d.lead(run)}, groupSections(ledgerGroups(run)), recovery(run, d.Dialect, d.Runbook), runErrors(run)),
	}
}

func (d Desk) lead(run *record.Run) ticket.Section {
	title := outcomeTitle(run)
	if run.Phase == record.Started || run.Pending() {
		title = "An apply is under way"
	}
	return ticket.Section{Text: fmt.Sprintf("%s, in %s. It started at %s. %s", title, d.place(), utc(run.Started), Consent(run))}
}

func groupSections(groups []group) (sections []ticket.Section) {
	for _, g := range groups {
		sections = append(sections, ticket.Section{Heading: g.heading, Items: g.lines(asIs)})
	}
	return sections
}

func runErrors(run *record.Run) (sections []ticket.Section) {
	for _, step := range run.Steps {
		sections = append(sections, errorSections(step.Root, step.Ledger.Errors)...)
	}
	return sections
}

// Incident is the ticket of an /incident. losses are the request's runs that destroyed something, oldest first.
func (d Desk) Incident(order record.TicketOrder, losses []*record.Run) ticket.Ticket {
	var groups []group
	for _, run := range losses {
		groups = append(groups, lossGroups(run)...)
	}
	t := ticket.Ticket{Kind: ticket.Incident, Link: d.Request.URL, Sections: d.Remark(order, losses).Sections}
	what := cmp.Or(worstHit(groups), firstWords(order.Text), d.Request.Title)
	t.Title = "Incident: " + what + " (" + d.name() + ")"
	if len(losses) == 0 {
		t.Sections = append(t.Sections, ticket.Section{
			Text: "No apply of this " + d.Dialect.Noun + " has destroyed anything, as far as planwarden's records go. To restore a guest all the same, follow runbook " + d.Runbook + ".",
		})
	}
	return t
}

// Remark is the log entry of an /incident, with the losses that the ticket does not tell how to restore.
func (d Desk) Remark(order record.TicketOrder, losses []*record.Run) ticket.Entry {
	sections := []ticket.Section{{Text: order.Actor + " reports an incident in " + d.place() + "."}}
	if order.Text != "" {
		sections = append(sections, ticket.Section{Text: order.Text})
	}
	if len(losses) > 1 {
		sections = append(sections, ticket.Section{Text: "Several applies destroyed something. They follow oldest first: where a guest was hit twice, the first backup has its original data."})
	}
	for _, run := range losses {
		sections = slices.Concat(sections, []ticket.Section{d.lead(run)}, groupSections(lossGroups(run)), recovery(run, d.Dialect, d.Runbook))
	}
	return ticket.Entry{Sections: sections, Link: cmp.Or(order.URL, d.Request.URL)}
}

// Outcome is the log entry of an apply or a repair that has ended. own is true in the log of the run's own ticket.
func (d Desk) Outcome(run *record.Run, own bool) ticket.Entry {
	entry := ticket.Entry{Link: cmp.Or(run.URL, d.Request.URL)}
	if repair := run.Repair; repair != nil {
		text := fmt.Sprintf("%s asked for /%s %s in %s, from %s. Outcome: %s.", run.Actor.Login, repair.Command, repair.Subject, repair.Root, d.place(), run.Phase)
		entry.Sections = append([]ticket.Section{{Text: text}}, errorSections(repair.Root, repair.Errors)...)
		return entry
	}
	lead := d.lead(run)
	for _, step := range run.Steps {
		root := step.Root
		if step.Kind == record.Rollback {
			root = "rollback of " + root
		}
		lead.Items = append(lead.Items, root+": "+stepWork(step)+"; "+stepOutcome(step))
	}
	var steps []ticket.Section
	switch {
	case own:
		lead.Text = "The true outcome is known now. " + lead.Text
		if run.WentWrong() || len(lossGroups(run)) > 0 {
			steps = recovery(run, d.Dialect, d.Runbook)
		}
	case run.Incident != nil:
		lead.Text += " This apply has a ticket of its own."
	}
	entry.Sections = slices.Concat([]ticket.Section{lead}, groupSections(ledgerGroups(run)), steps, runErrors(run))
	return entry
}

func firstWords(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return markdown.Cut(line, 120)
}

// worstHit says in a few words what was lost, or may have been. It is "" when nothing was.
func worstHit(groups []group) string {
	for _, g := range groups {
		hit := slices.DeleteFunc(slices.Clone(g.entries), func(e rootEntry) bool { return !e.Destructive })
		if len(hit) == 0 {
			continue
		}
		what := hit[0].Label
		what += wording.AndMore(len(hit) - 1)
		verb := "may be damaged"
		if hit[0].Gone {
			verb = "destroyed"
		} else if hit[0].Action == plan.Update && hit[0].Status == plan.Done {
			verb = "lost a disk"
		}
		return what + " " + verb
	}
	return ""
}
