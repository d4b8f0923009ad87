package deliver

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/ticket"
)

// ticketWork is an incident ticket, with the texts that have yet to be sent to it. Only one turn works on it at a time,
// which keeps its log in order.
type ticketWork struct {
	*try
	stored  record.Ticket
	system  ticket.System
	opening ticket.Ticket
	entries []ticket.Entry
	file    ticket.File
}

func (t *try) ticket(tx *lifecycle.Tx, want *record.TicketWork) sender {
	stored, thread := tx.Ticket(want.ID), t.thread(tx)
	w := &ticketWork{try: t, stored: *stored, system: t.TicketSystem(stored.Receipt)}
	summarizer := func() message.Summarizer { return t.summarizer(tx) }
	if stored.Live() && stored.Opened.IsZero() {
		w.opening = thread.Ticket(want, summarizer)
		w.opening.Marker = tickets.Marker(tx, stored)
	}
	for _, entry := range stored.Log {
		w.entries = append(w.entries, thread.LogEntry(stored, entry))
	}
	if stored.Live() && stored.Unattached {
		w.file = summarizer().ReviewFile(stored, w.system.FileLimit())
	}
	return func(ctx context.Context) error {
		// A ticket is never given up: the cause may be a setting that someone will fix.
		return t.settle(retry.Always(w.deliver(ctx)), func(result outbox.Result) error {
			return tickets.Settle(ctx, t.Scope.Scope, t.Delivery, result)
		})
	}
}

func (w *ticketWork) receipt() ticket.Receipt { return ticket.Receipt(w.stored.Receipt) }

func (w *ticketWork) deliver(ctx context.Context) error {
	switch {
	case !w.stored.Live():
		return nil
	case w.stored.Opened.IsZero():
		if err := w.open(ctx); err != nil {
			return err
		}
	case w.stored.Owed():
		// Nobody reads the log of a closed ticket.
		closed, err := w.system.Closed(ctx, w.receipt())
		if closed || errors.Is(err, ticket.ErrOtherSystem) {
			return tickets.End(ctx, w.Scope.Scope, w.stored.ID, closed)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(w.writeLog(ctx), w.attach(ctx), w.link(ctx))
}

func (w *ticketWork) open(ctx context.Context) error {
	receipt, err := w.system.Open(ctx, w.opening)
	if err != nil {
		return err
	}
	w.Log.Info("opened a ticket", "command", w.stored.ID, "ticket", receipt.Name)
	w.stored.Receipt = record.TicketReceipt(receipt)
	return tickets.Opened(ctx, w.Scope.Scope, w.stored.ID, w.opening.Title, w.stored.Receipt)
}

func (w *ticketWork) writeLog(ctx context.Context) error {
	for i, entry := range w.entries {
		if len(entry.Sections) > 0 {
			if err := w.system.Log(ctx, w.receipt(), entry); err != nil {
				return err
			}
		}
		if err := tickets.Logged(ctx, w.Scope.Scope, w.stored.ID, w.stored.Log[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *ticketWork) attach(ctx context.Context) error {
	if !w.stored.Unattached {
		return nil
	}
	warning, err := w.system.Attach(ctx, w.receipt(), w.file)
	if err != nil {
		return err
	}
	return tickets.Attached(ctx, w.Scope.Scope, w.stored.ID, warning)
}

func (w *ticketWork) link(ctx context.Context) error {
	for _, machine := range w.stored.Unlinked {
		whyNot, err := w.system.Link(ctx, w.receipt(), machine)
		if err != nil {
			return err
		}
		if whyNot != "" {
			w.Log.Info("a guest is not linked to its ticket", "ticket", w.stored.Receipt.Name, "guest", machine,
				"why", whyNot)
		}
		if err := tickets.Linked(ctx, w.Scope.Scope, w.stored.ID, machine); err != nil {
			return err
		}
	}
	return nil
}
