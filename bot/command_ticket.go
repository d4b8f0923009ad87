package bot

import (
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/ticket"
)

// ticketOrder is /review or /incident.
func (c change) ticketOrder(o order) []record.Refusal {
	order := record.TicketOrder{ID: o.comment.ID, URL: o.comment.URL, Actor: o.comment.Author.Login, Text: c.opts.Secrets.String(o.Text), Received: time.Now()}
	if o.Name == command.Incident {
		c.reportIncident(order)
		return nil
	}
	// The plans of the newest commit may not even be wanted yet, so the queue goes on from here.
	k := c.tx.AddCase(record.Case{Ref: c.ref, ID: order.ID, Kind: ticket.Review, Order: &order, Awaiting: true})
	c.tx.Wake(ticketQueue, k.Key())
	return nil
}

// reportIncident opens an incident by hand, or adds to the request's latest that is live.
func (c change) reportIncident(order record.TicketOrder) {
	for _, k := range slices.Backward(c.tx.LiveCases(c.ref)) {
		if k.Ref == c.ref && k.Kind == ticket.Incident {
			entry := c.words().Remark(order, c.tellLosses(k, c.pastRuns()))
			c.owe(k, fmt.Sprint("incident:", order.ID), record.LogEntry{Entry: entry, Order: &order})
			c.reply(order.ID, message.Remarking(k))
			return
		}
	}
	roots := c.request.Changed
	if len(roots) == 0 {
		roots = c.request.Paths()
	}
	k := c.tx.AddCase(record.Case{Ref: c.ref, ID: order.ID, Kind: ticket.Incident, Order: &order, Roots: slices.Clone(roots)})
	c.wantTicket(k, c.words().Incident(order, c.tellLosses(k, c.pastRuns())))
	c.reply(order.ID, message.Filed(k))
}

// pastRuns returns the request's runs that have started, oldest first.
func (c change) pastRuns() (runs []*record.Run) {
	for _, id := range append([]int64{record.OnMerge}, c.request.Seen...) {
		if run := c.run(id); !run.Started.IsZero() {
			runs = append(runs, run)
		}
	}
	slices.SortStableFunc(runs, func(a, b *record.Run) int { return a.Started.Compare(b.Started) })
	return runs
}

// planPatience is how long a /review waits for plans before it goes with those that are there.
const planPatience = 30 * time.Minute

// openReview wants the ticket of a /review, unless the plans are worth waiting for.
func (c change) openReview(k *record.Case) {
	view := c.view()
	coming := view.Planning() && c.request.Obstacle == nil && c.request.Facts.State != forge.Closed
	if !coming || time.Since(k.Order.Received) > planPatience {
		limit := ticket.IssueFileLimit
		if c.repo.ITop != nil {
			limit = ticket.ITopFileLimit
		}
		view.Collisions = c.collisions()
		k.Awaiting, k.File = false, new(message.ReviewFile(view, limit))
		for _, root := range view.Roots {
			linkGuests(k, root.Planned, func(plan.Change) bool { return true })
		}
		c.wantTicket(k, c.words().Review(*k.Order, view))
	}
	c.answerCase(k)
}
