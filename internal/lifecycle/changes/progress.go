package changes

import (
	"context"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Marker returns the marker by which a change ticket is found in the ticket system. With a name, it returns the
// marker of an entry in the ticket's log.
func Marker(tx *lifecycle.Tx, c *record.ChangeTicket, name ...string) string {
	return tx.Marker([]string{"change", record.ChangeKey(c.Ref, c.ID())}, name...)
}

// deliver asks the outbox to open a change's ticket, and to send its pending updates.
func deliver(tx *lifecycle.Tx, c *record.ChangeTicket) {
	outbox.Refresh(tx, record.ChangeEffect(c.ID()), record.Want{Change: c.ID()})
}

// answer updates the comment that shows the state of a change.
func answer(tx *lifecycle.Tx, c *record.ChangeTicket) {
	name := record.ReplyEffect(c.ID())
	if c.ByApply {
		name = fmt.Sprint("about-change:", c.ID()) // The reply to the /apply is about its run.
	}
	outbox.Comment(tx, name, record.Reply{Kind: record.ReplyChange, Change: c.ID()})
}

// addEntry queues an entry for a change's log, once for each name.
func addEntry(tx *lifecycle.Tx, c *record.ChangeTicket, name string, entry record.ChangeEntry) {
	if c.Told.Add(name) {
		entry.Marker = Marker(tx, c, name)
		c.Log = append(c.Log, entry)
		deliver(tx, c)
	}
}

func update(ctx context.Context, s *lifecycle.Scope, id int64, do func(*lifecycle.Tx, *record.ChangeTicket)) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		do(tx, tx.Records.Change(tx.Ref, id))
		return nil
	})
}

// changed updates the comment about a change, and wakes the request and the runs that wait for the change.
func changed(tx *lifecycle.Tx, c *record.ChangeTicket) {
	answer(tx, c)
	if c.ID() == tx.Request().Change {
		tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.Child(lifecycle.OwnNews))
		tx.WakeWaitingRuns()
	}
}

// Opened commits that a change's ticket exists.
func Opened(ctx context.Context, s *lifecycle.Scope, id int64, receipt record.TicketReceipt) error {
	return update(ctx, s, id, func(tx *lifecycle.Tx, c *record.ChangeTicket) {
		c.Receipt = receipt
		c.Receipt.Warning = tx.Hide(receipt.Warning)
		c.Opened = tx.Now()
		c.Trouble = ""
		if run := tx.Run(id); c.Emergency != "" {
			run.Change.Receipt = c.Receipt
			outbox.ReplyToRun(tx, run)
		}
		tx.Audit(record.Audit{Actor: c.Command.Actor, Comment: id, Event: record.EventChange, Detail: receipt.Name})
		outbox.Announce(tx, record.ChangeEffect(id), record.News{Event: record.ChatTicket, Change: id})
		tx.Records.WakeAt(lifecycle.ChangeQueue, record.ChangeKey(tx.Ref, id), tx.Now().Add(tx.Config.Poll))
		changed(tx, c)
	})
}

// Logged commits that a change's log has an entry.
func Logged(ctx context.Context, s *lifecycle.Scope, id int64, marker string) error {
	return update(ctx, s, id, func(_ *lifecycle.Tx, c *record.ChangeTicket) {
		c.Log = slices.DeleteFunc(c.Log, func(e record.ChangeEntry) bool { return e.Marker == marker })
	})
}

// Advanced commits that a ticket's status was advanced as far as planwarden may. warning says
// what a person must still do.
func Advanced(ctx context.Context, s *lifecycle.Scope, id int64, to record.ChangeProgress, warning string) error {
	return update(ctx, s, id, func(tx *lifecycle.Tx, c *record.ChangeTicket) {
		if c.Advance == to {
			c.Advance = ""
		}
		c.Warning = tx.Hide(warning)
		tx.Records.Wake(lifecycle.ChangeQueue, record.ChangeKey(tx.Ref, id))
		answer(tx, c)
	})
}

// Tied commits that an incident is linked to a change, or never will be.
func Tied(ctx context.Context, s *lifecycle.Scope, id, incident int64) error {
	return update(ctx, s, id, func(_ *lifecycle.Tx, c *record.ChangeTicket) {
		c.Untied = sets.Remove(c.Untied, incident)
	})
}

// Settle commits the result of an attempt to update a change's ticket, and shows any error in the comment.
func Settle(ctx context.Context, s *lifecycle.Scope, d outbox.Delivery, result outbox.Result) error {
	return update(ctx, s, d.Effect.Want.Change, func(tx *lifecycle.Tx, c *record.ChangeTicket) {
		outbox.Note(tx, d, result)
		// The first error is kept, so that the comment is not edited at each attempt.
		if (c.Trouble == "") != (result.Trouble == "") {
			c.Trouble = result.Trouble
			answer(tx, c)
		}
	})
}

// Note stores the state that was read from a change's ticket.
func Note(tx *lifecycle.Tx, c *record.ChangeTicket, state record.ChangeState) {
	if c.State.Equal(state) || c.State.Stage == record.StageClosed {
		return
	}
	c.State = state
	if state.Stage == record.StageApproved && c.Progress != "" {
		// An emergency change is approved after its apply, and can be advanced only then.
		c.Advance = c.Progress
		deliver(tx, c)
	}
	changed(tx, c)
	if state.Stage == record.StageClosed && c.ID() == tx.Request().Change {
		End(tx, record.ChangeWithdrawn)
	}
}

// Read commits the state that was read from a change's ticket, and reports whether to read it again later.
func Read(ctx context.Context, s *lifecycle.Scope, id int64, state record.ChangeState) (again bool, err error) {
	err = update(ctx, s, id, func(tx *lifecycle.Tx, c *record.ChangeTicket) {
		Note(tx, c, state)
		ours := c.Phase == record.ChangeCurrent || c.Emergency != "" || c.Phase == record.ChangeApplied
		c.Followed = ours && state.Stage != record.StageClosed
		again = c.Followed
	})
	return again, err
}

// Drop stops following a change whose ticket can no longer be reached, or has been open for too long.
func Drop(ctx context.Context, s *lifecycle.Scope, id int64) error { return update(ctx, s, id, drop) }

func drop(tx *lifecycle.Tx, c *record.ChangeTicket) {
	if c.ID() == tx.Request().Change {
		End(tx, record.ChangeAbandoned)
		tx.WakeRequest()
	}
	c.Followed = false
}

// Forget is Drop for a change whose ticket system is no longer configured. It also discards the pending updates.
func Forget(ctx context.Context, s *lifecycle.Scope, id int64) error {
	return update(ctx, s, id, func(tx *lifecycle.Tx, c *record.ChangeTicket) {
		drop(tx, c)
		c.Log = nil
		c.Untied = nil
		c.Advance = ""
	})
}
