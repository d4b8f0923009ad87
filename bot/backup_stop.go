package bot

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// halt stops the tasks that run. It tells of those that it could not, which end by themselves.
func (b *backups) halt(ctx context.Context) (left []record.Refusal) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	for _, job := range b.jobs {
		if job.State != record.BackupRunning {
			continue
		}
		var err error
		if job.attempt.Task == "" {
			job.attempt.Task, err = b.client.Find(ctx, job.attempt)
		}
		if job.attempt.Task != "" {
			err = b.client.Stop(ctx, job.attempt)
		}
		if err != nil {
			b.log.Warn("cannot stop a backup", "guest", job.Label, "error", job.hide(err.Error()))
			left = append(left, message.UnstoppedBackup(job.Backup))
		}
		job.end(record.BackupStopped)
	}
	return left
}

// stopBackups stops the tasks of a run that has ended without them. Those of
// one that is only interrupted, as by a shutdown, go on for its next try.
func (st *stage) stopBackups(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callLimit)
	defer cancel()
	run, err := read(ctx, st.scope, func(c change) *record.Run { return c.tx.Run(key) })
	if err != nil || run.Pending() || st.repo.Proxmox == nil {
		return
	}
	b := &backups{stage: st, key: key, stored: run.Backups}
	for _, backup := range run.Backups.List {
		if job := (&backupJob{Backup: backup}); backup.State == record.BackupRunning && b.unsealJob(job) == nil {
			b.jobs = append(b.jobs, job)
		}
	}
	if len(b.jobs) == 0 {
		return
	}
	if b.client, err = st.cluster(); err == nil {
		b.halt(ctx)
		err = b.save(ctx)
	}
	if err != nil {
		st.log.Warn("cannot note that backups were stopped", "error", err)
	}
}
