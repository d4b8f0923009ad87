package tickets

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

const (
	// followFor is how long we keep reading the status of a ticket that nobody closes.
	followFor = 90 * 24 * time.Hour
	// longestPause is the longest time between two reads of a ticket's status, unless `poll` is longer.
	longestPause = 5 * time.Minute
)

// NextCheck returns when to ask again about an open ticket of an age, or 0 for never.
func NextCheck(age, poll time.Duration) time.Duration {
	if age > followFor {
		return 0
	}
	return max(min(age/20, longestPause), poll)
}

func change(ctx context.Context, s *lifecycle.Scope, id int64, do func(*lifecycle.Tx, *record.Ticket)) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		do(tx, tx.Ticket(id))
		return nil
	})
}

// Opened commits that a ticket exists.
func Opened(ctx context.Context, s *lifecycle.Scope, id int64, title string, receipt record.TicketReceipt) error {
	return change(ctx, s, id, func(tx *lifecycle.Tx, t *record.Ticket) {
		t.Title = title
		t.Receipt = receipt
		t.Receipt.Warning = tx.Hide(receipt.Warning)
		t.Opened = tx.Now()
		t.Trouble = ""
		answer(tx, t)
		changes.TieIncident(tx, t)
		outbox.Announce(tx, record.TicketEffect(id), record.News{Event: record.ChatTicket, Ticket: id})
		tx.Records.WakeAt(lifecycle.TicketQueue, t.Key(), tx.Now().Add(NextCheck(0, tx.Config.Poll)))
		tx.WakeRequest()
		// Each summary that shows a missing resource links its incident.
		for _, m := range gate.LostBy(tx.Records, tx.Request()) {
			missing.Announce(tx, m)
		}
	})
}

// Logged commits that a ticket's log has an entry.
func Logged(ctx context.Context, s *lifecycle.Scope, id int64, entry record.LogEntry) error {
	return change(ctx, s, id, func(tx *lifecycle.Tx, t *record.Ticket) {
		t.Log = slices.DeleteFunc(t.Log, func(e record.LogEntry) bool { return e.Marker == entry.Marker })
		t.Trouble = ""
		if entry.Command != nil {
			outbox.Reply(tx, entry.Command.ID, record.Reply{Kind: record.ReplyLogged, Ticket: id})
		}
	})
}

// Attached commits that a ticket has its review file. warning, unless empty, says where the review went instead.
func Attached(ctx context.Context, s *lifecycle.Scope, id int64, warning string) error {
	return change(ctx, s, id, func(tx *lifecycle.Tx, t *record.Ticket) {
		t.Unattached = false
		t.FileText = nil
		t.FileWarning = tx.Hide(warning)
		t.Trouble = ""
		answer(tx, t)
	})
}

// Linked commits that a ticket is linked to a machine, or never will be.
func Linked(ctx context.Context, s *lifecycle.Scope, id int64, machine string) error {
	return change(ctx, s, id, func(_ *lifecycle.Tx, t *record.Ticket) {
		t.Unlinked = sets.Remove(t.Unlinked, machine)
		t.Trouble = ""
	})
}

// Settle commits the result of an attempt to update a ticket, and shows any error in the replies that wait for it.
func Settle(ctx context.Context, s *lifecycle.Scope, d outbox.Delivery, result outbox.Result) error {
	return change(ctx, s, d.Effect.Want.Ticket.ID, func(tx *lifecycle.Tx, t *record.Ticket) {
		outbox.Note(tx, d, result)
		// The first error is kept, so that the replies are not edited at each attempt.
		if t.Trouble == "" && result.Trouble != "" {
			t.Trouble = result.Trouble
			answer(tx, t)
		}
	})
}

// End stops following a ticket that is closed or can no longer be read. An /incident that was meant for
// its log gets a new ticket.
func End(ctx context.Context, s *lifecycle.Scope, id int64, closed bool) error {
	return change(ctx, s, id, func(tx *lifecycle.Tx, t *record.Ticket) {
		if !t.Live() {
			return
		}
		if closed {
			t.Closed = tx.Now()
		} else {
			t.Dropped = tx.Now()
		}
		owed := t.Log
		t.Log = nil
		t.Unlinked = nil
		t.Told = nil
		if t.Unattached {
			answer(tx, t)
		}
		tx.Records.RetireTicket(t)
		for _, entry := range owed {
			if entry.Command != nil {
				ReportIncident(tx, *entry.Command)
			}
		}
	})
}
