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

// ticketWords words what a ticket is told of one merge request.
type ticketWords struct {
	Request forge.Request
	Dialect forge.Dialect
	Runbook string
}

func (d ticketWords) name() string { return Name(d.Request, d.Dialect) }

func (d ticketWords) place() string {
	return fmt.Sprintf("%s %s (%s)", d.Dialect.Noun, d.name(), d.Request.Title)
}

func utc(at time.Time) string { return at.UTC().Format(time.DateTime + " UTC") }

// failure is the ticket of a destructive failure.
func (d ticketWords) failure(run *record.Run) ticket.Ticket {
	title := "Failed apply"
	if !run.WentWrong() {
		// The ticket system could not be reached for as long as the outcome was unknown.
		title = "Apply that succeeded after its outcome was unknown"
	}
	if hit := worstHit(ledgerGroups(run)); hit != "" {
		title += ": " + hit
	}
	return ticket.Ticket{
		Kind: ticket.Incident, Title: title + " (" + d.name() + ")", Link: d.Request.URL,
		Sections: slices.Concat([]ticket.Section{d.lead(run)}, groupSections(ledgerGroups(run)), recovery(run, d.Dialect, d.Runbook), runErrors(run)),
	}
}

func (d ticketWords) lead(run *record.Run) ticket.Section {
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

// incident is the ticket of an /incident. losses are the request's runs that destroyed something, oldest first.
func (d ticketWords) incident(command record.TicketCommand, losses []*record.Run) ticket.Ticket {
	var groups []group
	for _, run := range losses {
		groups = append(groups, lossGroups(run)...)
	}
	t := ticket.Ticket{Kind: ticket.Incident, Link: d.Request.URL, Sections: d.remark(command, losses).Sections}
	what := cmp.Or(worstHit(groups), firstWords(command.Text), d.Request.Title)
	t.Title = "Incident: " + what + " (" + d.name() + ")"
	if len(losses) == 0 {
		t.Sections = append(t.Sections, ticket.Section{
			Text: "No apply of this " + d.Dialect.Noun + " has destroyed anything, as far as planwarden's records go. To restore a guest all the same, follow runbook " + d.Runbook + ".",
		})
	}
	return t
}

// remark is the log entry of an /incident, with the losses that the ticket does not tell how to restore.
func (d ticketWords) remark(command record.TicketCommand, losses []*record.Run) ticket.Entry {
	sections := []ticket.Section{{Text: command.Actor + " reports an incident in " + d.place() + "."}}
	if command.Text != "" {
		sections = append(sections, ticket.Section{Text: command.Text})
	}
	if len(losses) > 1 {
		sections = append(sections, ticket.Section{Text: "Several applies destroyed something. They follow oldest first: where a guest was hit twice, the first backup has its original data."})
	}
	for _, run := range losses {
		sections = slices.Concat(sections, []ticket.Section{d.lead(run)}, groupSections(lossGroups(run)), recovery(run, d.Dialect, d.Runbook))
	}
	return ticket.Entry{Sections: sections, Link: cmp.Or(command.URL, d.Request.URL)}
}

// outcome is the log entry of an apply or a repair that has ended. own is true in the log of the run's own ticket.
func (d ticketWords) outcome(run *record.Run, own bool) ticket.Entry {
	entry := ticket.Entry{Link: cmp.Or(run.URL, d.Request.URL)}
	if repair := run.Repair; repair != nil {
		text := fmt.Sprintf("%s asked for /%s %s in %s, from %s. Outcome: %s.", run.Actor.Login, repair.Command, repair.Subject, repair.Root, d.place(), run.Phase)
		entry.Sections = append([]ticket.Section{{Text: text}}, errorSections(repair.Root, repair.Errors)...)
		return entry
	}
	if run.Restore != nil {
		entry.Sections = d.restoreSections(run)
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

func (d ticketWords) restoreSections(run *record.Run) []ticket.Section {
	lead := fmt.Sprintf("%s, in %s. %s", restoreTitle(run), d.place(), Consent(run))
	sections := []ticket.Section{{Text: lead, Items: restoreLines(run)}}
	for _, g := range run.Restore.Guests {
		if g.Fault != nil {
			sections = append(sections, errorSections(g.Lost.Root, g.Fault.Errors)...)
		}
		if g.Fault != nil && g.Fault.Command != "" {
			sections = append(sections, ticket.Section{Text: asRoot(g.Lost, asIs), Items: []string{g.Fault.Command}})
		}
		for _, left := range g.Leftovers {
			if left.Command != "" {
				text := "To give " + shortName(g.Lost) + " back " + left.What + ", run as root on a node:"
				sections = append(sections, ticket.Section{Text: text, Items: []string{left.Command}})
			}
		}
	}
	if left := unrestored(run.Restore); len(left) > 0 {
		text := "When the cause is fixed, comment on the " + d.Dialect.Noun + ":"
		sections = append(sections, ticket.Section{Text: text, Items: []string{restoreLine(left)}})
	}
	return sections
}

func dismissalEntry(d *record.Dismissal) ticket.Entry {
	return ticket.Entry{Sections: []ticket.Section{
		{Text: d.User + " gave up the following with /dismiss. It no longer counts as missing.", Items: d.Labels},
		{Text: "Reason: " + d.Reason},
	}}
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
