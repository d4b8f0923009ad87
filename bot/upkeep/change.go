package upkeep

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// CheckChange reads the status of the change ticket that a key names. This updates the summary, and wakes an apply that
// waits. The gates do not rely on it: they read the ticket themselves.
func CheckChange(ctx context.Context, s *work.Scope, t work.Task) (time.Duration, error) {
	stored, err := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) *record.ChangeTicket {
		return tx.Records.Change(tx.Ref, t.ID())
	})
	if err != nil || !stored.Followed || stored.Opened.IsZero() {
		return 0, err
	}
	next := tickets.NextCheck(time.Since(stored.Opened), s.Config.Poll)
	if next == 0 {
		return 0, changes.Drop(ctx, s.Scope, stored.ID())
	}
	state, failure := s.ReadChange(ctx, stored.Receipt)
	if failure != nil {
		s.Log.Warn("cannot read the status of a change ticket", "ticket", stored.Receipt.Name, "error", failure)
		return max(next, retry.Wait(failure)), nil
	}
	again, err := changes.Read(ctx, s.Scope, stored.ID(), state)
	if err != nil || !again {
		return 0, err
	}
	return next, nil
}
