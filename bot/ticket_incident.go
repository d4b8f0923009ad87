package bot

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/ticket"
)

// mostMachines bounds the machines that one ticket links.
const mostMachines = 100

// openIncident wants the one ticket of a destructive failure.
func (c change) openIncident(run *record.Run) {
	words := c.words()
	run.Incident = &record.Incident{Runbook: words.Runbook}
	k := c.tx.AddCase(record.Case{Ref: c.ref, ID: run.ID, Run: run.ID, Kind: ticket.Incident, Roots: run.Touched()})
	k.Tell(outcomeNews(run))
	c.tellLosses(k, []*record.Run{run})
	c.wantTicket(k, words.Failure(run))
}

// tellLosses returns the runs whose losses are news to a ticket, and has it link their guests.
func (c change) tellLosses(k *record.Case, runs []*record.Run) (news []*record.Run) {
	for _, run := range runs {
		if !run.Destroyed() || !k.Tell(fmt.Sprintf("losses:%s:%s", run.Key(), run.Phase)) {
			continue
		}
		news = append(news, run)
		for _, step := range run.Steps {
			if !slices.Contains(k.Roots, step.Root) && step.Phase != record.Queued {
				k.Roots = append(k.Roots, step.Root)
			}
			linkGuests(k, c.tx.Plan(step.Plan), func(change plan.Change) bool {
				return slices.ContainsFunc(step.Ledger.Entries, func(e plan.Entry) bool { return e.Address == change.Address && step.Hit(e) })
			})
		}
	}
	return news
}

// linkGuests has a ticket link the guests of some of a plan's changes.
func linkGuests(k *record.Case, p *record.Plan, concerned func(plan.Change) bool) {
	if p == nil || p.Review == nil {
		return
	}
	for _, change := range p.Review.Changes {
		if guest := change.Guest; guest != nil && guest.Name != "" && len(k.Unlinked) < mostMachines && concerned(change) && k.Tell("guest:"+guest.Name) {
			k.Unlinked = append(k.Unlinked, guest.Name)
		}
	}
}

func outcomeNews(run *record.Run) string { return fmt.Sprintf("run:%s:%s", run.Key(), run.Phase) }

// logRun enters an apply or a repair in the logs of the incidents that it bears
// on. It is called when the run has ended, and when its true outcome is learnt.
func (c change) logRun(run *record.Run) {
	if run.Phase != record.Succeeded && !run.WentWrong() {
		return
	}
	for _, k := range c.tx.LiveCases(c.ref) {
		if k.Follows(run) {
			c.owe(k, outcomeNews(run), record.LogEntry{Entry: c.words().Outcome(run, k.Key() == run.Key())})
		}
	}
}

// owe puts an entry in line for a ticket's log, once for each name.
func (c change) owe(k *record.Case, name string, entry record.LogEntry) {
	if k.Tell(name) {
		entry.Entry.Marker = c.ticketMarker(k.Key(), name)
		k.Log = append(k.Log, entry)
		c.tx.Wake(ticketQueue, k.Key())
	}
}
