package bot

import (
	"context"
	"sync"
	"time"

	driftworker "github.com/planwarden/planwarden/bot/drift"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/freezes"
	"github.com/planwarden/planwarden/internal/lifecycle/migrate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
)

// Wake stores the hint of a webhook. Once it returns nil, the hint survives a crash.
func (b *Bot) Wake(ctx context.Context, forgeName string, hint forge.Hint) error {
	if err := b.awaitReady(ctx); err != nil {
		return err
	}
	return b.current.Load().intake.Receive(ctx, forgeName, hint)
}

// Release is command.ReleaseByAPI.
func (b *Bot) Release(ctx context.Context, ref record.Ref, actor string) error {
	if err := b.awaitReady(ctx); err != nil {
		return err
	}
	scope, err := b.env().Scope(ctx, ref)
	if err != nil {
		return err
	}
	return command.ReleaseByAPI(ctx, scope, actor)
}

// SetFreeze is freezes.Set.
func (b *Bot) SetFreeze(ctx context.Context, f record.Freeze) error {
	if err := b.awaitReady(ctx); err != nil {
		return err
	}
	if err := freezes.Set(ctx, b.env().Service, f); err != nil {
		return err
	}
	// Unlike a comment, a freeze cannot be read again from the forge if the store loses it.
	return b.guard.Checkpoint(ctx, b.env().Service)
}

// LiftFreeze is freezes.Lift.
func (b *Bot) LiftFreeze(ctx context.Context, f record.Freeze) error {
	if err := b.awaitReady(ctx); err != nil {
		return err
	}
	return freezes.Lift(ctx, b.env().Service, f)
}

// CheckDrift checks each served repository that a glob matches, now.
func (b *Bot) CheckDrift(ctx context.Context, glob string) ([]drift.Checked, error) {
	if err := b.awaitReady(ctx); err != nil {
		return nil, err
	}
	return driftworker.CheckNow(ctx, b.env(), glob)
}

// CheckDriftAlone is CheckDrift for a Bot that does not Run. It delivers the reports,
// and leaves all other work in the store alone.
func (b *Bot) CheckDriftAlone(ctx context.Context, glob string) ([]drift.Checked, error) {
	if err := migrate.Run(ctx, b.env().Service, b.opts.BackUp); err != nil {
		return nil, err
	}
	if err := b.CheckStore(ctx); err != nil {
		return nil, err
	}
	deliver := b.env().Scoped(b.current.Load().deliver.Turn)
	reports := func(ctx context.Context, t queue.Task) (time.Duration, error) {
		if ref, _, _ := record.ParseKey(t.Key); ref.Number != 0 {
			return time.Second, nil // A merge request's effects are left for `planwarden serve`.
		}
		return deliver(ctx, t)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	until, stop := context.WithCancel(ctx)
	defer stop()
	serving.Go(func() { b.pool.Serve(until, queue.Queue{Name: lifecycle.OutboxQueue, Parallel: 8, Work: reports}) })
	return driftworker.CheckNow(ctx, b.env(), glob)
}
