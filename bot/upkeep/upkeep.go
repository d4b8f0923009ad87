// Package upkeep does the background work: it watches the store, expires records, frees the disk, and checks whether
// tickets are still open.
package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/expiry"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/ticket"
)

const day = 24 * time.Hour

// Expire returns the daily work that deletes old records, lifts the protection of old backups, and checks when the
// tokens expire.
func Expire(env *work.Env, tokens []Token) queue.Work {
	return func(ctx context.Context, _ queue.Task) (time.Duration, error) {
		if err := env.Host.LiftProtection(ctx, env.NeededArchives); err != nil {
			env.Log.Warn("cannot remove the protection from old backups", "error", env.Hide(err.Error()))
		}
		return day, errors.Join(checkTokens(ctx, env, tokens), expiry.Run(ctx, env.Service))
	}
}

// PruneDaily removes the files of old applies at once, and then every day until ctx ends.
func PruneDaily(ctx context.Context, current func() *work.Env) {
	for {
		env := current()
		if err := env.Host.Prune(ctx, time.Now().Add(-env.Config.Limits.Keep())); err != nil {
			env.Log.Warn("cannot remove the logs of old applies", "error", err)
		}
		if !retry.Sleep(ctx, day) {
			return
		}
	}
}

// CheckTicket asks whether the ticket that a key names is still open.
func CheckTicket(ctx context.Context, s *work.Scope, t work.Task) (time.Duration, error) {
	stored, err := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) *record.Ticket { return tx.Ticket(t.ID()) })
	if err != nil || !stored.Open() {
		return 0, err
	}
	closed, failure := s.TicketSystem(stored.Receipt).Closed(ctx, ticket.Receipt(stored.Receipt))
	next := tickets.NextCheck(time.Since(stored.Opened), s.Config.Poll)
	if closed || next == 0 || errors.Is(failure, ticket.ErrOtherSystem) {
		s.Log.Info("no longer following a ticket", "ticket", stored.Receipt.Name, "closed", closed, "error", failure)
		return 0, tickets.End(ctx, s.Scope, stored.ID, closed)
	}
	if failure != nil {
		s.Log.Warn("cannot tell whether a ticket is still open", "ticket", stored.Receipt.Name, "error", failure)
	}
	return max(next, retry.Wait(failure)), nil
}
