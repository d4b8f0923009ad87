package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/internal/ticket"
	"github.com/planwarden/planwarden/rules"
)

// mostChangeItems limits the length of each list in a change ticket. Further items are only counted.
const mostChangeItems = 100

// ChangeTicket returns the text of a change ticket, without its marker.
func (t Thread) ChangeTicket(c *record.ChangeTicket, freezes []record.Freeze, now time.Time) ticket.Change {
	var plans []*record.Plan
	var roots []gate.Root
	for _, covered := range c.Plans {
		p := t.Records.Plan(covered.Plan)
		plans = append(plans, p)
		roots = append(roots, gate.Root{Planned: p})
	}
	words := t.ticketWriter(t.Ref)
	does := effectsOf(plans)
	text := ticket.Change{
		Title:     "Apply " + words.name() + ": " + words.Request.Title,
		Link:      words.Request.URL,
		Emergency: c.Emergency != "",
		Impact:    does.impact(),
		Outage:    len(does.lost)+len(does.restarted) > 0,
		Fallback:  t.fallback(c, plans),
		Guests:    does.guests,
	}
	if !text.Emergency {
		text.Start, text.End = gate.NextWindow(t.Repo, freezes, roots, now)
	}

	request := fmt.Sprintf("%s asks to apply %s, at commit %s. An approval counts only for the changes below. "+
		"If the plan changes, this ticket's log says so, and a new ticket is needed.",
		c.Command.Actor, words.place(), Short(c.Head))
	if text.Emergency {
		request = fmt.Sprintf("%s started to apply %s, at commit %s, without waiting for an approval. The reason: %s",
			c.Command.Actor, words.place(), Short(c.Head), c.Emergency)
	}
	text.Sections = []ticket.Section{{Heading: "What is requested", Text: request}}
	if c.Command.Text != "" {
		text.Sections = append(text.Sections, ticket.Section{Text: c.Command.Actor + " adds: " + c.Command.Text})
	}
	text.Sections = append(text.Sections, does.sections()...)
	for _, p := range plans {
		text.Sections = append(text.Sections, planSection(p))
	}
	return text
}

// effects is what some plans do to running services.
type effects struct {
	reviews []rules.Review
	// lost and restarted are phrases such as "web01 (VM 1201 on pve01) is destroyed".
	lost, restarted []string
	dependents      []string
	// guests has the name of each guest that is changed.
	guests []string
}

func effectsOf(plans []*record.Plan) (e effects) {
	for _, p := range plans {
		e.reviews = append(e.reviews, *p.Review)
		interrupted := sets.Index(p.Interrupts)
		for _, change := range p.Review.Changes {
			switch {
			case change.Destructive:
				e.lost = append(e.lost, change.Label()+" "+loss(change))
			case interrupted[change.Address]:
				e.restarted = append(e.restarted, change.Label()+" is restarted or stopped")
			}
			if change.Guest != nil && change.Guest.Name != "" && len(e.guests) < mostChangeItems {
				e.guests = sets.Add(e.guests, change.Guest.Name)
			}
		}
		for _, guest := range p.Dependents.Guests {
			for _, item := range guest.Items {
				line := fmt.Sprintf("%s (%s) depends on %s", item.Name, item.Class, guest.Name)
				e.dependents = append(e.dependents, line)
			}
		}
	}
	return e
}

// loss says what a destructive change does to its object.
func loss(change plan.Change) string {
	switch {
	case change.Action == plan.Delete:
		return "is destroyed"
	case change.Action == plan.Replace && change.Guest != nil:
		return "is destroyed, and created again with empty disks"
	case change.Action == plan.Replace:
		return "is destroyed, and created again"
	case len(change.DisksLost) > 0:
		return "loses " + wording.Count(len(change.DisksLost), "disk")
	}
	return "is changed in a way that cannot be undone"
}

// impact summarizes the effects in one or two sentences. The worst comes first, because iTop keeps only the start.
func (e effects) impact() string {
	all := slices.Concat(e.lost, e.restarted)
	if len(all) == 0 {
		return "Nothing is destroyed or restarted. " + report.Headline(e.reviews...)
	}
	return strings.Join(wording.AtMost(all, 3), "; ") + "."
}

func (e effects) sections() (sections []ticket.Section) {
	if all := slices.Concat(e.lost, e.restarted); len(all) > 3 {
		items := wording.AtMost(all, mostChangeItems)
		sections = append(sections, ticket.Section{Heading: "What goes down", Items: items})
	}
	if len(e.dependents) > 0 {
		items := wording.AtMost(e.dependents, mostChangeItems)
		sections = append(sections, ticket.Section{Heading: "What depends on it in the CMDB", Items: items})
	}
	return sections
}

// planSection lists a plan's destructive changes, then its blocking and new-code findings, then its other changes.
func planSection(p *record.Plan) ticket.Section {
	var first, rest, findings []string
	for _, change := range p.Review.Changes {
		var edits []string
		for _, attribute := range change.Diff {
			edits = append(edits, attributeEdit(attribute))
		}
		line := string(change.Action) + " " + change.Label()
		switch {
		case len(change.ForcedBy) > 0:
			line += ", because of " + wording.And(wording.AtMost(change.ForcedBy, 5))
		case change.Action == plan.Update && len(edits) > 0:
			line += ": " + strings.Join(wording.AtMost(edits, 5), ", ")
		}
		if change.Destructive {
			first = append(first, line)
		} else {
			rest = append(rest, line)
		}
	}
	for _, finding := range p.Review.Findings {
		if finding.Severity == rules.Block {
			subject := strings.TrimSpace(finding.Rule + " " + finding.Address)
			findings = append(findings, "Blocked, unless it is waived: "+subject)
		}
		if finding.Rule == rules.NewCodeRule {
			findings = append(findings, strings.ReplaceAll(finding.Message, "`", ""))
		}
	}
	return ticket.Section{
		Heading: "The plan of " + rootName(p.Root, asIs),
		Text:    p.Review.Counts.String() + ". Planned with " + p.Engine + ".",
		Items:   wording.AtMost(slices.Concat(first, findings, rest), mostChangeItems),
	}
}

// attributeEdit names an attribute that changes, with its values if they are short. They are redacted already.
func attributeEdit(a plan.Attribute) string {
	const longest = 120
	if size := len(a.Before) + len(a.After); size == 0 || size > longest {
		return a.Path
	}
	return a.Path + " from " + cmp.Or(a.Before, "nothing") + " to " + cmp.Or(a.After, "nothing")
}

// fallback returns the change ticket's fallback plan, which says how to undo the plans.
func (t Thread) fallback(c *record.ChangeTicket, plans []*record.Plan) string {
	var backedUp, unsaved []string
	for _, p := range plans {
		promised := gate.PromisesBackups(t.Repo, p) && !c.NoBackup
		saved := map[string]bool{}
		for _, lost := range p.Guests.Losses {
			if !promised || lost.Elsewhere {
				continue
			}
			saved[lost.Label] = true
			backedUp = append(backedUp, lost.Label)
			if len(lost.Unsaved) > 0 {
				unsaved = append(unsaved, strings.Join(lost.Unsaved, ", ")+" of "+lost.Label)
			}
		}
		for _, change := range p.Review.Destructive() {
			if !saved[change.Label()] {
				unsaved = append(unsaved, change.Label())
			}
		}
	}

	const most = 20
	var steps []string
	if len(backedUp) > 0 {
		steps = append(steps,
			"Before it changes anything, planwarden backs up "+wording.And(wording.AtMost(backedUp, most))+
				". If a backup fails, the apply does not start. If the apply fails, planwarden opens an incident, and "+
				"the comment /restore on the "+t.Dialect.Noun+
				" brings back what is missing. That needs no change ticket.")
	}
	if len(unsaved) > 0 {
		steps = append(steps, "planwarden takes NO backup of "+wording.And(wording.AtMost(unsaved, most))+".")
	}
	steps = append(steps, "To go back to the earlier code, comment /rollback on the "+t.Dialect.Noun+
		" and apply that plan. That is a different plan, so this approval does not cover it.")
	return strings.Join(steps, "\n")
}

// ChangeEntry returns the text of an entry in a change's log. It has no section if a later entry has replaced it.
func (t Thread) ChangeEntry(entry record.ChangeEntry) ticket.Entry {
	text := ticket.Entry{Marker: entry.Marker, Link: t.Records.Request(t.Ref).Facts.URL}
	switch {
	case entry.Command != nil:
		text.Sections = []ticket.Section{{Text: entry.Command.Actor + " adds: " + entry.Command.Text}}
	case entry.Ended != "":
		const heading = "An approval of this change no longer counts"
		text.Sections = []ticket.Section{{Heading: heading, Text: t.whyEnded(entry.Ended)}}
	case t.run(entry.Run).Phase == entry.Outcome:
		text.Sections = []ticket.Section{changeOutcome(t.run(entry.Run))}
	}
	return text
}

func (t Thread) whyEnded(phase record.ChangePhase) string {
	const rest = " planwarden will apply nothing more under this ticket. You can close it."
	switch phase {
	case record.ChangeOutdated:
		return "The plan is now different from the one that this ticket describes. It needs a new change ticket." + rest
	case record.ChangeReplaced:
		return "Another change ticket has taken its place." + rest
	}
	return "The " + t.Dialect.Noun + " was closed, or the ticket was open for more than 90 days." + rest
}

func changeOutcome(run *record.Run) ticket.Section {
	if len(run.Touched()) == 0 {
		return ticket.Section{Heading: "The apply did not start", Text: "Nothing was changed."}
	}
	section := ticket.Section{Heading: outcomeTitle(run), Text: Authorization(run), Items: outcomeLines(run)}
	if len(run.Deferred) > 0 {
		section.Items = append(section.Items, "Not applied: "+strings.Join(run.Deferred, ", "))
	}
	for _, backup := range run.Backups.List {
		if backup.State == record.BackupDone && len(section.Items) < mostChangeItems {
			section.Items = append(section.Items, "Backup of "+backup.Label+": "+backup.Archive)
		}
	}
	if run.Incident != nil {
		section.Text += " planwarden opens an incident for this."
	}
	return section
}
