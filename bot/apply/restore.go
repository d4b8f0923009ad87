package apply

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
)

// restore carries out a /restore. It is safe to repeat.
func (t *turn) restore(ctx context.Context, run *record.Run) error {
	// A shutdown waits for it as for an apply.
	defer t.holdShutdown()()
	pending, stop := t.While(ctx, func(tx *lifecycle.Tx) bool { return tx.Run(t.id).Pending() })
	defer stop()
	back, err := t.restoreAll(pending)
	t.files.Clear(ctx)
	if pending.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		back = t.afterError(run, err)
	}
	if back != nil {
		return runs.SetBack(ctx, t.Scope.Scope, t.id, back)
	}
	return runs.EndRestore(ctx, t.Scope.Scope, t.id)
}

func (t *turn) restoreAll(ctx context.Context) (*runs.Setback, error) {
	records := t.Scope.Scope
	if back, err := runs.AcquireRestore(ctx, records, t.id); back != nil || err != nil {
		return back, err
	}
	run, guests, err := t.examine(ctx)
	if err != nil {
		return nil, err
	}
	approvals, err := t.overwriteApprovals(ctx, run.Restore)
	if err != nil {
		return nil, err
	}
	if back, err := runs.ClearRestore(ctx, records, run, approvals); back != nil || err != nil {
		return back, err
	}
	wanted := runs.BackupsBeforeRestore(run.Restore)
	if back, err := t.takeBackups(ctx, wanted, nil, "restore"); back != nil || err != nil {
		return back, err
	}
	for i, guest := range guests {
		if err := t.restoreGuest(ctx, i, guest); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// examine checks the state and the cluster for each guest that is not restored yet, and puts the findings in the
// returned run.
func (t *turn) examine(ctx context.Context) (*record.Run, []executor.Restoration, error) {
	var guests []executor.Restoration
	run, err := lifecycle.Read(ctx, t.Scope.Scope, func(tx *lifecycle.Tx) *record.Run {
		run := tx.Run(t.id)
		for _, guest := range run.Restore.Guests {
			lost := guest.Lost
			guests = append(guests, executor.Restoration{
				GuestRestore: *guest, Snapshot: tx.Records.Snapshot(lost.RunKey(), lost.Root),
				Backup: tx.Records.Run(lost.RunKey()).BackupOf(lost.Root, lost.Address),
			})
		}
		return run
	})
	if err != nil {
		return nil, nil, err
	}
	for i, guest := range run.Restore.Guests {
		if guest.Over() {
			continue
		}
		site, fault, err := t.files.Examine(ctx, guests[i])
		if err != nil {
			return nil, nil, err
		}
		if fault != nil {
			guest.RestoreProgress = record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault}
		} else {
			guest.Site = site
		}
		guests[i].GuestRestore = *guest
	}
	return run, guests, nil
}

// overwriteApprovals returns the approvals for a restore that would overwrite a guest. For any other restore it does
// not call the forge, because a restore must work while the forge is down.
func (t *turn) overwriteApprovals(ctx context.Context, restore *record.Restore) ([]record.Approval, error) {
	if restore.Cleared || gate.ApprovalsToOverwrite(t.Repo, restore) == 0 {
		return nil, nil
	}
	request, err := lifecycle.Read(ctx, t.Scope.Scope, (*lifecycle.Tx).Request)
	if err != nil || request.Deleted {
		return nil, err
	}
	return t.Approvals(ctx, request.Facts)
}

func (t *turn) restoreGuest(ctx context.Context, index int, guest executor.Restoration) error {
	records := t.Scope.Scope
	if may, err := runs.BeginGuest(ctx, records, t.id, index); err != nil || !may {
		return err
	}
	progress, err := t.files.Restore(ctx, guest, func(progress record.RestoreProgress) {
		// Progress is only for the reply, and must not hold the restore up.
		if err := runs.SaveGuest(ctx, records, t.id, index, progress); err != nil && !errors.Is(err, context.Canceled) {
			t.Log.Warn("cannot record the progress of a restore", "error", err)
		}
	})
	if err != nil {
		return err
	}
	return runs.SaveGuest(ctx, records, t.id, index, progress)
}
