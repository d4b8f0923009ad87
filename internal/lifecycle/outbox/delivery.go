package outbox

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Delivery is one try at an effect, as its records stood when it began.
type Delivery struct {
	Name   string
	Effect record.Effect
	// Behind is true while an effect that this one follows is undelivered.
	Behind bool
	// Pointless is true for what belongs on a request that the forge has deleted.
	Pointless bool
}

// Begin reads what a try at an effect needs.
func Begin(tx *lifecycle.Tx, name string) Delivery {
	d := Delivery{Name: name, Effect: *tx.Effect(name)}
	want := d.Effect.Want
	if want.Summary != nil || want.Reply != nil || want.Lines != "" {
		d.Effect.Sent = d.Effect.Sent || !tx.Records.Restored().IsZero()
	}
	d.Behind = slices.ContainsFunc(want.After, func(name string) bool {
		// A merge does not wait for statuses that the forge refuses: it will say if it needs them.
		earlier := tx.Effect(name)
		return earlier.Pending() && (earlier.Trouble == "" || want.Merge == "")
	})
	outlivesRequest := want.ForTicketSystem() || want.Chat != nil || want.Statuses != nil
	d.Pointless = tx.Request().Deleted && !outlivesRequest
	return d
}

// Result is how a try went.
type Result struct {
	// Trouble is the error's text, without secrets. It is empty after a success.
	Trouble string
	// GivenUp is true when there will be no other try.
	GivenUp bool
	// Pause is how long the service asked us to wait.
	Pause time.Duration
	// Postponed is true when the try had to wait for something of ours, which is no failure.
	Postponed bool
	// StaleView is true when that was for the request to be reconciled, whose records have moved on.
	StaleView bool
}

// Delivered reports whether the service has all that was wanted.
func (r Result) Delivered() bool { return r.Trouble == "" && !r.Postponed }

// Settle commits how a try went. Its receipt is that of the delivery's effect.
func Settle(ctx context.Context, s *lifecycle.Scope, d Delivery, result Result) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		Note(tx, d, result)
		return nil
	})
}

// Note is Settle within a transaction that also commits what follows from the try.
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
	// The receipt of statuses also tells of those that were set before the rest had to wait.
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

// BeginWrite commits that a text with a hash is about to go to the forge. The forge may then have it
// though no answer says so, and a delivery that carries it is no news. showing may be nil.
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

// Confirm commits whether a summary reached the forge, whose answer did not reach us.
// shown is when it did, or zero.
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

// NoteSummaryDeleted commits that the summary was deleted before a reading noticed it.
// Nobody can tell what it said until then, so its changes count as shown anew.
func NoteSummaryDeleted(ctx context.Context, s *lifecycle.Scope) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Request().ForgetShowings()
		return nil
	})
}
