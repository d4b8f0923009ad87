package runs

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// ListBackups records in a run each backup that it needs, and keeps the progress of an earlier attempt. The list
// starts with the backups of the roots that the run has already applied, and ends with the wanted backups.
func ListBackups(ctx context.Context, s *lifecycle.Scope, id int64, wanted []record.Backup) (record.Backups, error) {
	return whilePending(ctx, s, id, func(tx *lifecycle.Tx, run *record.Run) record.Backups {
		list, earlier := splitBackups(tx, run)
		var skipped []string
		for _, backup := range wanted {
			backup.State = firstBackupState(run, backup.Cluster(tx.Repo))
			i := slices.IndexFunc(earlier, func(e *record.Backup) bool { return continues(&backup, e) })
			if i >= 0 {
				backup = resume(backup, *earlier[i])
			} else if backup.State == record.BackupSkipped {
				skipped = append(skipped, backup.Label)
			}
			list = append(list, &backup)
		}
		if len(skipped) > 0 {
			audit(tx, run, record.EventNoBackup, record.Audit{Detail: strings.Join(skipped, ", ")})
		}
		if len(list)+len(run.Backups.List) > 0 {
			run.Backups = record.Backups{Revision: run.Backups.Revision + 1, List: list}
		}
		return run.Backups
	})
}

// splitBackups returns the backups of the roots that were applied, and those of an earlier
// attempt that can still be used.
func splitBackups(tx *lifecycle.Tx, run *record.Run) (applied, earlier []*record.Backup) {
	for _, backup := range run.Backups.List {
		if run.Step(backup.Root) != nil || restoredOver(run, backup) {
			applied = append(applied, backup)
		} else {
			earlier = append(earlier, backup)
		}
	}
	if !anyRecent(tx, earlier) {
		earlier = sets.Filter(earlier, func(b *record.Backup) bool { return b.State != record.BackupDone })
	}
	return applied, earlier
}

// restoredOver reports whether a backup is of a guest that the run's restore has erased.
func restoredOver(run *record.Run, backup *record.Backup) bool {
	return run.Restore != nil && slices.ContainsFunc(run.Restore.Guests, func(g *record.GuestRestore) bool {
		return g.Lost.Root == backup.Root && g.Lost.Address == backup.Address && g.Displaces() == nil
	})
}

func anyRecent(tx *lifecycle.Tx, backups []*record.Backup) bool {
	return slices.ContainsFunc(backups, func(b *record.Backup) bool {
		var timeout time.Duration
		if cluster := b.Cluster(tx.Repo); cluster != nil {
			timeout = cluster.BackupTimeout
		}
		return b.Recent(tx.Now(), timeout)
	})
}

func firstBackupState(run *record.Run, cluster *config.Proxmox) record.BackupState {
	switch {
	case run.Restore != nil:
		// A restore overwrites nothing without a backup.
	case run.NoBackup && (cluster == nil || !cluster.RequireBackup):
		return record.BackupSkipped
	case !cluster.BacksUp():
		return record.BackupUnconfigured
	}
	return record.BackupWaiting
}

// continues reports whether the backup of an earlier attempt can be used as a wanted backup.
func continues(wanted, earlier *record.Backup) bool {
	same := wanted.Root == earlier.Root && wanted.Address == earlier.Address && wanted.Deposed == earlier.Deposed
	// Each plan encrypts a secret VMID differently, so only the same plan is known to mean the same guest.
	same = same && wanted.Guest.VMID == earlier.Guest.VMID && slices.Equal(wanted.Sealed, earlier.Sealed)
	begun := earlier.State == record.BackupRunning || earlier.State == record.BackupDone
	return same && (earlier.State == wanted.State || begun && wanted.State == record.BackupWaiting)
}

// resume returns the backup of an earlier attempt, with the new plan's description of the loss.
func resume(wanted, earlier record.Backup) record.Backup {
	if earlier.State != record.BackupWaiting {
		wanted.Unsaved = earlier.Unsaved
	}
	earlier.Loss = wanted.Loss
	return earlier
}

// SaveBackups commits how far a run's backups have come, together with the reply that shows them, and
// returns their new revision. It fails if someone else has changed them, so no task is started twice.
func SaveBackups(ctx context.Context, s *lifecycle.Scope, id int64, backups record.Backups) (revision int, err error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (int, error) {
		run := tx.Run(id)
		if run.Backups.Revision != backups.Revision {
			return 0, lifecycle.ErrOvertaken
		}
		run.Backups = record.Backups{Revision: backups.Revision + 1, List: backups.List}
		if run.Pending() {
			ahead := sets.Filter(backups.List, func(b *record.Backup) bool { return run.Step(b.Root) == nil })
			run.Wait = &record.Wait{Kind: record.WaitBackups, Count: len(ahead)}
			outbox.ReplyToRun(tx, run)
		}
		return run.Backups.Revision, nil
	})
}

// backupsLapsed reports whether a step would start with old backups, because its run has been idle.
func backupsLapsed(tx *lifecycle.Tx, run *record.Run, step *record.Step) bool {
	taken := func(b *record.Backup) bool { return b.Root == step.Root && b.State == record.BackupDone }
	return slices.ContainsFunc(run.Backups.List, taken) && !anyRecent(tx, run.Backups.List)
}

// BackupsBeforeRestore lists the backups to take of the guests that a restore is about to erase.
func BackupsBeforeRestore(restore *record.Restore) (wanted []record.Backup) {
	for _, guest := range restore.Guests {
		if displaced := guest.Displaces(); displaced != nil && !displaced.OtherVMID {
			lost := guest.Lost
			wanted = append(wanted, record.Backup{Root: lost.Root, Ownership: lost.Ownership, Loss: displaced.Loss})
		}
	}
	return wanted
}
