package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/report/message"
)

const (
	// backupFreshness is how long a run that was held up may rest on its backups.
	backupFreshness = time.Hour
	// callLimit bounds a few calls that a cluster answers at once, if at all.
	callLimit = 10 * time.Second
)

// backups is a run's backups being taken.
type backups struct {
	*stage
	key    string
	stored record.Backups
	// jobs are those of the roots that are about to be applied. The rest of stored is of roots that were.
	jobs   []*backupJob
	client *proxmox.Client
	// reason goes into each archive's notes.
	reason string
}

// backUp backs up each guest that the roots' plans would harm. It is safe to redo.
// Its context ends when the run is cancelled.
func (st *stage) backUp(ctx context.Context, key string, roots []gate.Root) (*setback, error) {
	b := &backups{stage: st, key: key}
	var wanted []record.Backup
	for _, root := range roots {
		losses, err := st.losses(ctx, root.Planned.Guests)
		if err != nil {
			return nil, err
		}
		for _, loss := range losses {
			wanted = append(wanted, record.Backup{Root: root.Path, Loss: loss})
		}
	}
	if err := st.commit(ctx, func(c change) error { return b.list(c, wanted) }); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(b.jobs, (*backupJob).due) {
		return nil, nil
	}
	defer st.stopBackups(ctx, key)
	if err := b.open(ctx, roots); err != nil {
		return nil, err
	}
	refusals, err := b.take(ctx)
	if err != nil || len(refusals) == 0 {
		return nil, err
	}
	refusals = append(refusals, b.halt(ctx)...)
	return &setback{refusals: refusals}, b.save(ctx)
}

// list notes each wanted backup in the run, and keeps what an earlier try has done for it.
func (b *backups) list(c change, wanted []record.Backup) error {
	run := c.tx.Run(b.key)
	if !run.Pending() {
		return errOvertaken
	}
	var spent, earlier []*record.Backup
	for _, backup := range run.Backups.List {
		if slices.ContainsFunc(run.Steps, func(step *record.Step) bool { return step.Root == backup.Root }) {
			spent = append(spent, backup)
		} else {
			earlier = append(earlier, backup)
		}
	}
	if !slices.ContainsFunc(earlier, c.recentBackup) {
		earlier = slices.DeleteFunc(earlier, func(backup *record.Backup) bool { return backup.State == record.BackupDone })
	}
	b.jobs, b.reason = nil, "before the apply of "+message.Name(c.request.Facts, c.forge.Dialect())
	var skipped []string
	for _, want := range wanted {
		backup := &want
		backup.State = c.firstBackupState(run)
		if i := slices.IndexFunc(earlier, func(e *record.Backup) bool { return continues(backup, e) }); i >= 0 {
			if earlier[i].State != record.BackupWaiting {
				want.Unsaved = earlier[i].Unsaved
			}
			backup, earlier[i].Loss = earlier[i], want.Loss
		} else if backup.State == record.BackupSkipped {
			skipped = append(skipped, want.Label)
		}
		b.jobs, spent = append(b.jobs, &backupJob{Backup: backup}), append(spent, backup)
	}
	if len(skipped) > 0 {
		c.audit(run.Actor, run.ID, record.EventNoBackup, strings.Join(skipped, ", "))
	}
	if len(spent)+len(run.Backups.List) > 0 {
		run.Backups = record.Backups{Revision: run.Backups.Revision + 1, List: spent}
	}
	b.stored = run.Backups
	return nil
}

func (c change) firstBackupState(run *record.Run) record.BackupState {
	switch {
	// The gate refuses the flag only for the losses that a plan shows.
	case run.NoBackup && (c.repo.Proxmox == nil || !c.repo.Proxmox.RequireBackup):
		return record.BackupSkipped
	case !c.repo.Proxmox.BacksUp():
		return record.BackupUnconfigured
	}
	return record.BackupWaiting
}

// recentBackup reports whether a backup shows that its run has not lain idle since.
// Those before it are then as fresh as a run of many backups can have them.
func (s *scope) recentBackup(b *record.Backup) bool {
	if b.State == record.BackupRunning && s.repo.Proxmox != nil {
		return time.Since(b.Asked) < s.repo.Proxmox.BackupTimeout+backupFreshness
	}
	return b.State == record.BackupDone && time.Since(b.Ended) < backupFreshness
}

// lapsedBackups keeps a step from starting on old backups, in a run that is taken up again after a crash.
func (st *stage) lapsedBackups(at position) error {
	list := at.run.Backups.List
	taken := slices.ContainsFunc(list, func(b *record.Backup) bool { return b.Root == at.step.Root && b.State == record.BackupDone })
	if prepared := len(st.ready.Roots) > 0; prepared || !taken || slices.ContainsFunc(list, st.recentBackup) {
		return nil
	}
	return errors.New("planwarden was interrupted before this root's turn, and its backups are over an hour old; give the /apply again to have new ones taken")
}

// continues reports whether an earlier try's backup stands for a wanted one.
func continues(wanted, earlier *record.Backup) bool {
	same := wanted.Root == earlier.Root && wanted.Address == earlier.Address && wanted.Deposed == earlier.Deposed && wanted.Guest.VMID == earlier.Guest.VMID
	begun := earlier.State == record.BackupRunning || earlier.State == record.BackupDone
	// Each plan seals a secret VMID anew, so only the same plan is known to mean the same guest.
	return same && slices.Equal(wanted.Sealed, earlier.Sealed) && (earlier.State == wanted.State || begun && wanted.State == record.BackupWaiting)
}

// losses returns those of a plan, and those of its doubts that the cluster does not dispel.
func (s *scope) losses(ctx context.Context, guests record.Guests) ([]cluster.Loss, error) {
	if len(guests.Doubts) == 0 || !s.repo.Proxmox.BacksUp() {
		return guests.Losses, nil
	}
	doubts := slices.Clone(guests.Doubts)
	for i := range doubts {
		if err := s.openVMID(&doubts[i].Loss); err != nil {
			return nil, err
		}
	}
	client, err := s.cluster()
	if err != nil {
		return nil, err
	}
	return slices.Concat(guests.Losses, client.Settle(ctx, doubts)), ctx.Err()
}
