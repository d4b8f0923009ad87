package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// stopLimit is the timeout for stopping a run's backups and recording that.
const stopLimit = 20 * time.Second

// backUp backs up each guest that would lose data in the steps. Its context ends when the run is cancelled.
func (t *turn) backUp(ctx context.Context, steps []executor.Step) (*runs.Setback, error) {
	var wanted []record.Backup
	for _, step := range steps {
		losses, err := t.files.GuestsToBackUp(ctx, step.Plan)
		if err != nil {
			return nil, err
		}
		for _, loss := range losses {
			wanted = append(wanted, record.Backup{Root: step.Plan.Root, Ownership: step.Plan.Ownership, Loss: loss})
		}
	}
	return t.takeBackups(ctx, wanted, steps, "apply")
}

// takeBackups returns once the wanted backups are done. operation is "apply" or "restore", for the archives' notes.
func (t *turn) takeBackups(
	ctx context.Context, wanted []record.Backup, steps []executor.Step, operation string,
) (*runs.Setback, error) {
	stored, err := runs.ListBackups(ctx, t.Scope.Scope, t.id, wanted)
	if err != nil {
		return nil, err
	}
	list := stored.List[len(stored.List)-len(wanted):]
	if !slices.ContainsFunc(list, (*record.Backup).Due) {
		return nil, nil
	}

	defer t.stopBackups(ctx)
	request := message.Name(forge.Request{Repo: t.Path, Number: t.Ref.Number}, t.Forge.Dialect())
	save := t.saver(stored)
	for _, inCluster := range t.byCluster(list) {
		refusals, err := t.files.BackUp(ctx, executor.Backups{
			List: inCluster, Steps: steps, Reason: "before the " + operation + " of " + request,
			Needed: t.Env.NeededArchives, Save: save,
		})
		if err != nil {
			return nil, err
		}
		if len(refusals) > 0 {
			return &runs.Setback{Refusals: refusals}, nil
		}
	}
	return nil, nil
}

// byCluster groups backups by the `proxmox` section of their root. It leaves out the backups of a root that has no such
// section.
func (t *turn) byCluster(backups []*record.Backup) (groups [][]*record.Backup) {
	places := map[*config.Proxmox]int{}
	for _, backup := range backups {
		cluster := backup.Cluster(t.Repo)
		if cluster == nil {
			continue
		}
		if _, known := places[cluster]; !known {
			places[cluster] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[cluster]] = append(groups[places[cluster]], backup)
	}
	return groups
}

// keepSnapshots stores a copy of each state in which a step destroys something.
func (t *turn) keepSnapshots(ctx context.Context, steps []executor.Step) error {
	run, err := t.readRun(ctx)
	if err != nil {
		return err
	}
	for _, step := range steps {
		root := step.Plan.Root
		taken := sets.Filter(run.Backups.List, func(b *record.Backup) bool {
			return b.Root == root && b.State == record.BackupDone
		})
		if len(taken)+len(step.Plan.Review.Destructive()) == 0 {
			continue
		}
		sealed, err := t.files.Snapshot(ctx, step, taken)
		if err != nil {
			return fmt.Errorf("copying the state of %s: %w", root, err)
		}
		if err := runs.SaveSnapshot(ctx, t.Scope.Scope, t.id, root, sealed); err != nil {
			return err
		}
	}
	return nil
}

// saver returns a function that commits the current state of a run's backups.
func (t *turn) saver(stored record.Backups) func(context.Context) error {
	return func(ctx context.Context) error {
		revision, err := runs.SaveBackups(ctx, t.Scope.Scope, t.id, stored)
		if err == nil {
			stored.Revision = revision
		}
		return err
	}
}

// stopBackups stops the backup tasks that still run after their run has ended. If the run was only interrupted, as by a
// shutdown, its tasks continue, and its next turn finds them.
func (t *turn) stopBackups(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	run, err := t.readRun(ctx)
	if err != nil || run.Pending() {
		return
	}
	running := sets.Filter(run.Backups.List, (*record.Backup).Running)
	save := t.saver(run.Backups)
	for _, inCluster := range t.byCluster(running) {
		if err := t.files.StopBackups(ctx, executor.Backups{List: inCluster, Save: save}); err != nil {
			t.Log.Warn("cannot record that backups were stopped", "error", err)
		}
	}
}
