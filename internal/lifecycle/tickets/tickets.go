// Package tickets decides which incident and review tickets exist, and which updates each gets.
package tickets

import (
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/plan"
)

const (
	// mostMachines bounds the machines that one ticket links.
	mostMachines = 100
	// planPatience is how long a /review waits for plans. After that, it uses the plans that are ready.
	planPatience = 30 * time.Minute
)

// Marker returns the marker by which a ticket is found in the ticket system. With a name, it returns the marker of
// an entry in the ticket's log.
func Marker(tx *lifecycle.Tx, t *record.Ticket, name ...string) string {
	return tx.Marker([]string{t.Key()}, name...)
}

// Deliver asks the outbox to open a ticket, and to send its pending updates. The ticket may belong to another request.
func Deliver(tx *lifecycle.Tx, t *record.Ticket) {
	key := t.Ref.Child(record.TicketEffect(t.ID))
	effect := tx.Records.Effect(key)
	if effect.Want.Ticket == nil {
		effect.Want.Ticket = &record.TicketWork{ID: t.ID}
	}
	effect.Revision++
	tx.Records.Wake(lifecycle.OutboxQueue, key)
}

// AskForReview records a /review. Its ticket is opened once the plans are ready.
func AskForReview(tx *lifecycle.Tx, command record.TicketCommand) {
	t := tx.Records.AddTicket(record.Ticket{
		Ref: tx.Ref, ID: command.ID, Kind: record.ReviewTicket, Command: &command, AwaitsPlans: true,
	})
	answer(tx, t)
}

// OpenReviews queues the tickets of the request's /review commands, unless they must still wait for plans.
func OpenReviews(tx *lifecycle.Tx, v view.View) {
	coming := v.Planning() && v.Request.Obstacle == nil && !v.Request.Closed()
	for _, t := range tx.Records.LiveTickets(tx.Ref) {
		if t.Ref != tx.Ref || !t.AwaitsPlans {
			continue
		}
		if deadline := t.Command.Received.Add(planPatience); coming && tx.Now().Before(deadline) {
			tx.Records.WakeAt(lifecycle.ReconcileQueue, tx.Ref.Child("review"), deadline)
			continue
		}
		t.AwaitsPlans = false
		t.Unattached = true
		for _, root := range v.Roots {
			linkGuests(t, root.Planned, func(plan.Change) bool { return true })
		}
		Deliver(tx, t)
		answer(tx, t)
	}
}

// linkGuests queues links from a ticket to the guests of the plan's changes for which concerned is true.
func linkGuests(t *record.Ticket, p *record.Plan, concerned func(plan.Change) bool) {
	if p == nil || p.Review == nil {
		return
	}
	for _, change := range p.Review.Changes {
		named := change.Guest != nil && change.Guest.Name != ""
		if named && len(t.Unlinked) < mostMachines && concerned(change) && t.Told.Add("guest:"+change.Guest.Name) {
			t.Unlinked = append(t.Unlinked, change.Guest.Name)
		}
	}
}

// answer updates the replies to all commands that wait for one of the request's tickets.
func answer(tx *lifecycle.Tx, t *record.Ticket) {
	if t.Command != nil {
		outbox.Reply(tx, t.ID, record.Reply{Kind: record.ReplyTicket, Ticket: t.ID})
	} else if run := tx.Run(t.Run); run.Incident != nil {
		run.Incident.Trouble = t.Trouble
		if !t.Opened.IsZero() {
			run.Incident.Receipt = new(t.Receipt)
			run.Incident.Trouble = ""
		}
		outbox.ReplyToRun(tx, run)
	}
	for _, entry := range t.Log {
		if entry.Command != nil {
			outbox.Reply(tx, entry.Command.ID, record.Reply{Kind: record.ReplyLogPending, Ticket: t.ID})
		}
	}
}

func outcomeNews(run *record.Run) string { return fmt.Sprintf("run:%s:%s", run.Key(), run.Phase) }

// addEntry queues an entry for a ticket's log, once for each name.
func addEntry(tx *lifecycle.Tx, t *record.Ticket, name string, entry record.LogEntry) {
	if t.Told.Add(name) {
		entry.Marker = Marker(tx, t, name)
		t.Log = append(t.Log, entry)
		Deliver(tx, t)
	}
}
