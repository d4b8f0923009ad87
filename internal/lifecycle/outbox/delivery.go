package outbox

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Delivery is one attempt to deliver an effect, with the effect as it was when the attempt began.
type Delivery struct {
	Name   string
	Effect record.Effect
	// Behind is true while an effect that must come before this one is undelivered.
	Behind bool
	// RequestDeleted is true for an effect on a request that the forge has deleted.
	RequestDeleted bool
}

// Begin reads what an attempt to deliver an effect needs.
func Begin(tx *lifecycle.Tx, name string) Delivery {
	d := Delivery{Name: name, Effect: *tx.Effect(name)}
	want := d.Effect.Want
	if want.Summary != nil || want.Reply != nil || want.Lines != "" {
		d.Effect.Sent = d.Effect.Sent || !tx.Records.Restored().IsZero()
	}
	d.Behind = slices.ContainsFunc(want.After, func(name string) bool {
		// A merge does not wait for statuses that the forge refuses. If the forge needs them, it refuses the merge too.
		earlier := tx.Effect(name)
		return earlier.Pending() && (earlier.Trouble == "" || want.Merge == "")
	})
	outlivesRequest := want.ForTicketSystem() || want.Chat != nil || want.Statuses != nil
	d.RequestDeleted = tx.Request().Deleted && !outlivesRequest
	return d
}

// Result is the result of one attempt.
type Result struct {
	// Trouble is the error's text, without secrets. It is empty after a success.
	Trouble string
	// GivenUp is true when there will be no other attempt.
	GivenUp bool
	// Pause is how long the service asked us to wait.
	Pause time.Duration
	// Postponed is true when the attempt had to wait for other work of ours. That is not a failure.
	Postponed bool
	// StaleView is true when it had to wait for the request to be reconciled, because the records have changed.
	StaleView bool
}

// Delivered reports whether the service has all that was wanted.
func (r Result) Delivered() bool { return r.Trouble == "" && !r.Postponed }

// Settle commits the result of an attempt, and stores the receipt in d.Effect.
func Settle(ctx context.Context, s *lifecycle.Scope, d Delivery, result Result) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		Note(tx, d, result)
		return nil
	})
}

// Note is Settle within a transaction that also commits what follows from the attempt.
func Note(tx *lifecycle.Tx, d Delivery, result Result) {
	effect := tx.Effect(d.Name)
	// The summary links the reply of a run that has ended.
	reply := effect.Want.Reply
	linkable := reply != nil && reply.Run != 0 && effect.Receipt.URL != d.Effect.Receipt.URL
	linked := linkable && reply.Run == tx.Request().LastRun && !tx.Applying()
	effect.Receipt = d.Effect.Receipt
	effect.Trouble = result.Trouble
	if result.Pause > 0 {
		effect.NotBefore = tx.Now().Add(result.Pause)
	}
	if result.StaleView || linked {
		tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews))
	}
	// A postponed delivery of statuses still has a valid receipt: it lists the statuses that were already set.
	if result.Delivered() || result.Postponed && effect.Want.Statuses != nil {
		effect.Writing = ""
	}
	if !result.Delivered() && !result.GivenUp {
		return
	}
	effect.Done = d.Effect.Revision
	if effect.Want.Summary == nil && effect.Want.Reply == nil {
		return
	}
	if statuses := record.StatusesEffect(tx.Request().Facts.Head); tx.Effect(statuses).Pending() {
		tx.Records.Wake(lifecycle.OutboxQueue, tx.Ref.Child(statuses))
	}
	if effect.Want.Summary != nil {
		tx.WakeWaitingRuns()
	}
}

// BeginWrite commits that a text with a hash is about to be sent to the forge. The forge may then have the text
// even if no answer arrives, and a webhook with that text is an echo. showing may be nil.
func BeginWrite(ctx context.Context, s *lifecycle.Scope, name, hash string, showing *record.Showing) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		effect := tx.Effect(name)
		effect.Sent = true
		effect.Writing = hash
		effect.Writes++
		effect.Unconfirmed = showing
		return nil
	})
}

// SettleSummary is Settle for a summary that was written, and shows other plans than the last one did.
func SettleSummary(ctx context.Context, s *lifecycle.Scope, d Delivery, showing record.Showing) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Request().Show(showing)
		tx.Effect(d.Name).Unconfirmed = nil
		if len(tx.Request().Consent.Approvals) > 0 {
			// An approval from before the first plan counts from now on.
			tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews))
		}
		Note(tx, d, Result{})
		return nil
	})
}

// Confirm commits whether a summary reached the forge, after the forge's answer was lost. shown is when the
// summary arrived, or zero if it did not.
func Confirm(ctx context.Context, s *lifecycle.Scope, shown time.Time) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		effect := tx.Effect(record.SummaryEffect)
		if showing := effect.Unconfirmed; showing != nil && !shown.IsZero() {
			showing.At = shown
			tx.Request().Show(*showing)
		}
		effect.Unconfirmed = nil
		return nil
	})
}

// NoteSummaryDeleted commits that the summary was deleted before a reading noticed it. Its last text is unknown,
// so its changes count as shown only once it is written again.
func NoteSummaryDeleted(ctx context.Context, s *lifecycle.Scope) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Request().ForgetShowings()
		return nil
	})
}
