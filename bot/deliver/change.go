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

// errChangeClosed means that a change ticket takes no more entries, because it was closed or deleted.
var errChangeClosed = errors.New("the change ticket is closed")

// changeWork is a change ticket, with the texts that have yet to be sent to it. Only one turn works on it at a time,
// which keeps its log in order.
type changeWork struct {
	*try
	stored  record.ChangeTicket
	system  ticket.Changes
	opening ticket.Change
	entries []ticket.Entry
	// incidents are the receipts of the tickets in stored.Untied.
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
		if errors.Is(failure, ticket.ErrOtherSystem) || errors.Is(failure, errChangeClosed) {
			failure = changes.Forget(ctx, t.Scope.Scope, id)
		}
		// A ticket is never given up: the cause may be a setting that someone will fix.
		return t.settle(retry.Always(failure), func(result outbox.Result) error {
			return changes.Settle(ctx, t.Scope.Scope, t.Delivery, result)
		})
	}
}

func (w *changeWork) receipt() ticket.Receipt { return ticket.Receipt(w.stored.Receipt) }

// deliver advances the ticket's status last, since no incident can be linked to a closed ticket.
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
				return w.explainLogFailure(ctx, err)
			}
		}
		if err := changes.Logged(ctx, w.Scope.Scope, w.stored.ID(), entry.Marker); err != nil {
			return err
		}
	}
	return nil
}

// explainLogFailure returns errChangeClosed if the ticket was closed or deleted, and otherwise the failure itself.
func (w *changeWork) explainLogFailure(ctx context.Context, failure error) error {
	if state, err := w.ReadChange(ctx, w.stored.Receipt); err == nil && state.Stage == record.StageClosed {
		return errChangeClosed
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
			w.Log.Warn("cannot link an incident to its change ticket", "incident", incident.Name, "why", warning)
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
