package deliver

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/ticket"
)

// changeWork is a change, and the texts of all that its ticket is owed.
// One turn at a time has it, which keeps its log in order.
type changeWork struct {
	*try
	stored  record.ChangeTicket
	system  ticket.Changes
	opening ticket.Change
	entries []ticket.Entry
	// incidents are those of stored.Untied.
	incidents []record.TicketReceipt
}

func (t *try) change(tx *lifecycle.Tx, id int64) sender {
	stored, thread := tx.Records.Change(tx.Ref, id), t.thread(tx)
	w := &changeWork{try: t, stored: *stored, system: t.Changes()}
	if stored.Opened.IsZero() {
		w.opening = thread.ChangeTicket(stored, tx.Records.FreezesOn(tx.Ref.Forge, tx.Path, tx.Now()), tx.Now())
		w.opening.Marker = changes.Marker(tx, stored)
	}
	for _, entry := range stored.Log {
		w.entries = append(w.entries, thread.ChangeEntry(entry))
	}
	for _, incident := range stored.Untied {
		w.incidents = append(w.incidents, tx.Ticket(incident).Receipt)
	}
	return func(ctx context.Context) error {
		failure := ticket.ErrOtherSystem
		if w.system != nil {
			failure = w.deliver(ctx)
		}
		if errors.Is(failure, ticket.ErrOtherSystem) {
			failure = changes.Forget(ctx, t.Scope.Scope, id)
		}
		// A ticket is never given up: the cause may be a setting that someone will fix.
		return t.settle(retry.Always(failure), func(result outbox.Result) error {
			return changes.Settle(ctx, t.Scope.Scope, t.Delivery, result)
		})
	}
}

func (w *changeWork) receipt() ticket.Receipt { return ticket.Receipt(w.stored.Receipt) }

// deliver moves the ticket on last, since nothing can be tied to a closed one.
func (w *changeWork) deliver(ctx context.Context) error {
	for _, step := range []func(context.Context) error{w.open, w.writeLog, w.tie, w.advance} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *changeWork) open(ctx context.Context) error {
	if !w.stored.Opened.IsZero() {
		return nil
	}
	receipt, err := w.system.OpenChange(ctx, w.opening)
	if err != nil {
		return err
	}
	w.Log.Info("opened a change ticket", "command", w.stored.ID(), "ticket", receipt.Name)
	w.stored.Receipt = record.TicketReceipt(receipt)
	return changes.Opened(ctx, w.Scope.Scope, w.stored.ID(), w.stored.Receipt)
}

func (w *changeWork) writeLog(ctx context.Context) error {
	for _, entry := range w.entries {
		if len(entry.Sections) > 0 {
			if err := w.TicketSystem(w.stored.Receipt).Log(ctx, w.receipt(), entry); err != nil {
				return w.unlessGone(ctx, err)
			}
		}
		if err := changes.Logged(ctx, w.Scope.Scope, w.stored.ID(), entry.Marker); err != nil {
			return err
		}
	}
	return nil
}

// unlessGone turns the failure to write to a ticket that was closed or deleted into ticket.ErrOtherSystem.
func (w *changeWork) unlessGone(ctx context.Context, failure error) error {
	if state, err := w.ReadChange(ctx, w.stored.Receipt); err == nil && state.Stage == record.StageClosed {
		return ticket.ErrOtherSystem
	}
	return failure
}

func (w *changeWork) tie(ctx context.Context) error {
	for i, incident := range w.incidents {
		warning, err := w.system.TieIncident(ctx, ticket.Receipt(incident), w.receipt())
		if err != nil {
			return err
		}
		if warning != "" {
			w.Log.Warn("an incident is not tied to its change", "incident", incident.Name, "why", warning)
		}
		if err := changes.Tied(ctx, w.Scope.Scope, w.stored.ID(), w.stored.Untied[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *changeWork) advance(ctx context.Context) error {
	to := w.stored.Advance
	if to == "" {
		return nil
	}
	step := ticket.Implemented
	if to == record.ProgressFinished {
		step = ticket.Finished
	}
	warning, err := w.system.AdvanceChange(ctx, w.receipt(), step)
	if err != nil {
		return err
	}
	return changes.Advanced(ctx, w.Scope.Scope, w.stored.ID(), to, warning)
}
