package apply

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// repair carries out an /untaint or a /force-unlock.
func (t *turn) repair(ctx context.Context, repair record.Repair) error {
	defer t.files.Clear(ctx)
	records := t.Scope.Scope
	target, err := lifecycle.Read(ctx, records, func(tx *lifecycle.Tx) string { return tx.Request().Facts.Target })
	if err != nil {
		return err
	}
	lock, failure := t.files.OpenState(ctx, repair, target)
	if errors.Is(failure, executor.ErrDisconnected) {
		return failure
	}
	if _, final := errors.AsType[*executor.Failure](failure); failure != nil && !final && !t.task.Repeated() {
		return retry.Always(failure)
	}
	if failure == nil {
		if may, err := runs.BeginRepair(ctx, records, t.id, lock); err != nil || !may {
			return err
		}
		failure = t.files.Repair(ctx, repair)
	}
	if errors.Is(failure, executor.ErrDisconnected) {
		return failure
	}

	// The repair has run, so only its commit is retried. Running the repair again could fail, because the taint or the
	// lock is already gone.
	for {
		err := runs.EndRepair(ctx, records, t.id, t.causes(failure))
		if err == nil || errors.Is(err, record.ErrUnreadable) || !retry.Sleep(ctx, time.Second) {
			return err
		}
	}
}
