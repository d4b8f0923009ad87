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
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/internal/ticket"
)

// ticketWords words what a ticket is told of one merge request.
type ticketWords struct {
	Request forge.Request
	Dialect forge.Dialect
	// Runbook is "" unless one is configured.
	Runbook string
	// LastRun is the request's last run. An earlier one has left no state locked or unsaved.
	LastRun int64
	// HasSnapshot reports whether a run kept the copy of a root's state that /restore needs.
	HasSnapshot func(run *record.Run, root string) bool
	// EarlierBackup returns the backup with an archive, of a guest that was missing before a run's step. It may be nil.
	EarlierBackup func(step *record.Step, archive string) *record.Backup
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
	hit := d.withSnapshots(casualties(run))
	if worst := worstHit(hit); worst != "" {
		title += ": " + worst
	}
	sections := slices.Concat(downSections(hit), []ticket.Section{d.lead(run)}, plannedSections(hit))
	if run.WentWrong() {
		sections = append(sections, d.recovery([]*record.Run{run}, hit)...)
	}
	return ticket.Ticket{
		Kind: ticket.Incident, Title: title + " (" + d.name() + ")", Link: d.Request.URL,
		Sections: slices.Concat(sections, otherChanges(run), runErrors(run)),
	}
}

// withSnapshots notes which casualties /restore cannot bring back, for lack of a copy of the state,
// and for which it needs root's help.
func (d ticketWords) withSnapshots(hit []casualty) []casualty {
	for i, c := range hit {
		hit[i].restorable = c.restorable && d.HasSnapshot(c.run, c.root)
		backup := c.backup
		if c.archive != "" && (backup == nil || backup.Archive != c.archive) {
			backup = d.EarlierBackup(c.run.Step(c.root), c.archive)
		}
		if backup != nil && backup.ByHand != nil {
			hit[i].byRoot = backup
		}
	}
	return hit
}

func downSections(hit []casualty) []ticket.Section {
	return casualtySections(ticket.Section{Heading: "What is down"}, sets.Filter(hit, casualty.down))
}

func plannedSections(hit []casualty) []ticket.Section {
	section := ticket.Section{Heading: plannedHeading, Text: "These succeeded. Leave them alone unless you go back."}
	return casualtySections(section, sets.Filter(hit, func(c casualty) bool { return !c.down() }))
}

func casualtySections(section ticket.Section, hit []casualty) []ticket.Section {
	if len(hit) == 0 {
		return nil
	}
	for _, c := range hit {
		section.Items = append(section.Items, c.line())
	}
	return []ticket.Section{section}
}

// otherChanges lists by their fate the changes of a run that destroyed nothing.
func otherChanges(run *record.Run) []ticket.Section {
	var groups []group
	for _, g := range ledgerGroups(run) {
		g.entries = sets.Filter(g.entries, func(e rootEntry) bool { return !e.hit })
		if len(g.entries) > 0 {
			groups = append(groups, g)
		}
	}
	return groupSections(groups)
}

func (d ticketWords) lead(run *record.Run) ticket.Section {
	title := outcomeTitle(run)
	if run.Phase == record.Started || run.Pending() {
		title = "An apply is under way"
	}
	text := fmt.Sprintf("%s, in %s. It started at %s. %s", title, d.place(), utc(run.Started), Consent(run))
	return ticket.Section{Heading: "What happened", Text: text}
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
	t := ticket.Ticket{Kind: ticket.Incident, Link: d.Request.URL, Sections: d.remark(command, losses).Sections}
	what := cmp.Or(worstHit(reported(losses)), firstWords(command.Text), d.Request.Title)
	t.Title = "Incident: " + what + " (" + d.name() + ")"
	if len(losses) == 0 {
		text := "No apply of this " + d.Dialect.Noun + " has destroyed anything, as far as planwarden's records go."
		if d.Runbook != "" {
			text += " To restore a guest all the same, follow runbook " + d.Runbook + "."
		}
		t.Sections = append(t.Sections, ticket.Section{Text: text})
	}
	return t
}

// remark is the log entry of an /incident, with the losses that the ticket does not tell how to restore.
func (d ticketWords) remark(command record.TicketCommand, losses []*record.Run) ticket.Entry {
	hit := d.withSnapshots(reported(losses))
	said := ticket.Section{Text: command.Actor + " reports an incident in " + d.place() + "."}
	if command.Text != "" {
		said.Text += "\n" + command.Text
	}
	if len(hit) > 0 {
		said.Heading = "What happened"
	}
	sections := append(downSections(hit), said)
	for _, run := range losses {
		sections = append(sections, ticket.Section{Text: d.lead(run).Text})
	}
	if len(hit) > 0 {
		sections = slices.Concat(sections, plannedSections(hit), d.recovery(losses, hit))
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
	lead := ticket.Section{Text: d.lead(run).Text}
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
		if run.WentWrong() {
			steps = d.recovery([]*record.Run{run}, d.withSnapshots(casualties(run)))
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
			sections = append(sections, ticket.Section{Text: paragraphs(g.Fault.Summary+".", g.Fault.Cause, g.Fault.Remedy)})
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
		if onlyCancelled(run) {
			text = run.CancelledBy.Login + " cancelled it. To restore the rest, comment on the " + d.Dialect.Noun + ":"
		}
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

// worstHit says in a few words what was harmed most. It is "" when nothing was.
func worstHit(hit []casualty) string {
	if len(hit) == 0 {
		return ""
	}
	worst := hit[0]
	alike := len(sets.Filter(hit, func(c casualty) bool { return c.harm == worst.harm }))
	what := worst.Label + wording.AndMore(alike-1)
	switch {
	case worst.harm == notReplaced || worst.harm == stillMissing:
		return what + byNumber(alike, " is down", " are down")
	case worst.harm == doubtful:
		return what + " may be down"
	case worst.harm == asPlanned:
		return what + " changed as planned"
	case worst.Action == plan.Update && worst.alteration == "":
		return what + " lost a disk"
	case worst.Action == plan.Update:
		return what + " changed for good"
	}
	return what + " destroyed"
}
