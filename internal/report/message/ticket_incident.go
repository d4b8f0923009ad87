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

// ticketWriter writes the tickets and log entries about one merge request.
type ticketWriter struct {
	Request forge.Request
	Dialect forge.Dialect
	// Runbook is "" unless one is configured.
	Runbook string
	// LastRun is the ID of the merge request's last run. Only that run can have left a state locked or unsaved.
	LastRun int64
	// HasSnapshot reports whether a run kept the copy of a root's state that /restore needs.
	HasSnapshot func(run *record.Run, root string) bool
	// EarlierBackup returns the backup record of an archive, for a guest that was already missing before the step. It
	// may return nil.
	EarlierBackup func(step *record.Step, archive string) *record.Backup
}

func (d ticketWriter) name() string { return Name(d.Request, d.Dialect) }

func (d ticketWriter) place() string {
	return fmt.Sprintf("%s %s (%s)", d.Dialect.Noun, markdown.Code(d.name()), d.Request.Title)
}

func utc(at time.Time) string { return at.UTC().Format(time.DateTime + " UTC") }

// failure is the ticket of a destructive failure.
func (d ticketWriter) failure(run *record.Run) ticket.Ticket {
	title := "Failed apply"
	if !run.WentWrong() {
		// The ticket system could not be reached for as long as the outcome was unknown.
		title = "Apply that succeeded after its outcome was unknown"
	}
	hit := d.withSnapshots(lostResources(run))
	if worst := worstLoss(hit); worst != "" {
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

// withSnapshots marks the resources that /restore cannot bring back because there is no copy of the state, and those
// that only the root user may restore.
func (d ticketWriter) withSnapshots(hit []lostResource) []lostResource {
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

func downSections(hit []lostResource) []ticket.Section {
	return lostSections(ticket.Section{Heading: "What is down"}, sets.Filter(hit, lostResource.down))
}

func plannedSections(hit []lostResource) []ticket.Section {
	section := ticket.Section{Heading: plannedHeading, Text: "These succeeded. Leave them alone unless you go back."}
	return lostSections(section, sets.Filter(hit, func(c lostResource) bool { return !c.down() }))
}

func lostSections(section ticket.Section, hit []lostResource) []ticket.Section {
	if len(hit) == 0 {
		return nil
	}
	for _, c := range hit {
		section.Items = append(section.Items, c.line())
	}
	return []ticket.Section{section}
}

// otherChanges lists a run's changes that destroyed nothing, grouped by outcome.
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

func (d ticketWriter) lead(run *record.Run) ticket.Section {
	title := outcomeTitle(run)
	if run.Phase == record.Started || run.Pending() {
		title = "An apply is under way"
	}
	text := fmt.Sprintf("%s, in %s. It started at %s. %s", title, d.place(), utc(run.Started), Authorization(run))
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

// incident returns the ticket for an /incident. losses are the merge request's runs that destroyed something, oldest
// first.
func (d ticketWriter) incident(command record.TicketCommand, losses []*record.Run) ticket.Ticket {
	t := ticket.Ticket{Kind: ticket.Incident, Link: d.Request.URL, Sections: d.incidentEntry(command, losses).Sections}
	what := cmp.Or(worstLoss(reportedLosses(losses)), firstWords(command.Text), d.Request.Title)
	t.Title = "Incident: " + what + " (" + d.name() + ")"
	if len(losses) == 0 {
		text := "No apply of this " + d.Dialect.Noun + " has destroyed anything, according to planwarden's records."
		if d.Runbook != "" {
			text += " To restore a guest anyway, follow runbook " + d.Runbook + "."
		}
		t.Sections = append(t.Sections, ticket.Section{Text: text})
	}
	return t
}

// incidentEntry returns the log entry for an /incident. losses are the runs whose recovery steps the ticket does not
// have yet.
func (d ticketWriter) incidentEntry(command record.TicketCommand, losses []*record.Run) ticket.Entry {
	hit := d.withSnapshots(reportedLosses(losses))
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
func (d ticketWriter) outcome(run *record.Run, own bool) ticket.Entry {
	entry := ticket.Entry{Link: cmp.Or(run.URL, d.Request.URL)}
	if repair := run.Repair; repair != nil {
		line := markdown.Code(fmt.Sprintf("/%s %s", repair.Command, repair.Subject))
		text := fmt.Sprintf("%s asked for %s in %s, from %s. Outcome: %s.",
			run.Actor.Login, line, repair.Root, d.place(), run.Phase)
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
		lead.Text = "The real outcome is known now. " + lead.Text
		if run.WentWrong() {
			steps = d.recovery([]*record.Run{run}, d.withSnapshots(lostResources(run)))
		}
	case run.Incident != nil:
		lead.Text += " This apply has a ticket of its own."
	}
	entry.Sections = slices.Concat([]ticket.Section{lead}, groupSections(ledgerGroups(run)), steps, runErrors(run))
	return entry
}

func (d ticketWriter) restoreSections(run *record.Run) []ticket.Section {
	lead := fmt.Sprintf("%s, in %s. %s", restoreTitle(run), d.place(), Authorization(run))
	sections := []ticket.Section{{Text: lead, Items: restoreLines(run)}}
	for _, g := range run.Restore.Guests {
		if g.Fault != nil {
			sections = append(sections,
				ticket.Section{Text: g.Fault.Summary + ".", Pre: g.Fault.Cause}, ticket.Section{Text: g.Fault.Remedy})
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
	if len(unrestored(run.Restore)) > 0 {
		text := "When the cause is fixed, comment on the " + d.Dialect.Noun + ":"
		if onlyCancelled(run) {
			text = run.CancelledBy.Login + " cancelled it. To restore the rest, comment on the " + d.Dialect.Noun + ":"
		}
		sections = append(sections, ticket.Section{Text: text, Items: []string{retryLine(run)}})
	}
	return sections
}

func dismissalEntry(d *record.Dismissal) ticket.Entry {
	return ticket.Entry{Sections: []ticket.Section{
		{Text: d.User + " accepted these losses with /dismiss. They no longer count as missing.", Items: d.Labels},
		{Text: "Reason: " + d.Reason},
	}}
}

func firstWords(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return markdown.Cut(line, 120)
}

// worstLoss describes the worst loss in a few words, for a ticket's title. It returns "" if nothing was lost.
func worstLoss(hit []lostResource) string {
	if len(hit) == 0 {
		return ""
	}
	worst := hit[0]
	alike := len(sets.Filter(hit, func(c lostResource) bool { return c.harm == worst.harm }))
	what := worst.Label + wording.AndMore(alike-1)
	switch {
	case worst.harm == notReplaced || worst.harm == stillMissing:
		return what + byNumber(alike, " is down", " are down")
	case worst.harm == maybeLost:
		return what + " may be down"
	case worst.harm == asPlanned:
		return what + " changed as planned"
	case worst.Action == plan.Update && worst.alteration == "":
		return what + " lost a disk"
	case worst.Action == plan.Update:
		return what + " changed irreversibly"
	}
	return what + " destroyed"
}
