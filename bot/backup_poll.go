package bot

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/report/message"
)

// poll looks at each running task.
func (b *backups) poll(ctx context.Context) {
	for _, job := range b.jobs {
		if job.State != record.BackupRunning {
			continue
		}
		err := b.watchTask(ctx, job)
		job.stumble(err)
		switch {
		case job.State != record.BackupRunning || job.fault != nil || job.looks > 0 || time.Since(job.Asked) <= b.repo.Proxmox.BackupTimeout:
		case err != nil:
			job.fail(message.BackupUnanswered, err.Error())
		default:
			job.fail(message.BackupTimedOut, job.Step)
		}
	}
}

func (b *backups) watchTask(ctx context.Context, job *backupJob) (err error) {
	if job.attempt.Task == "" {
		if job.attempt.Task, err = b.client.Find(ctx, job.attempt); err != nil {
			return err
		} else if job.attempt.Task == "" {
			job.again(cmp.Or(job.unanswered, errors.New("no task was started")))
			return nil
		}
	}
	progress, err := b.client.Progress(ctx, job.attempt)
	switch {
	case err != nil:
		return err
	case !progress.Ended:
		job.Step = progress.Step()
	case !progress.Succeeded():
		job.end(record.BackupStopped)
		job.fail(message.BackupFailed, progress.Cause())
	case !b.recentBackup(job.Backup):
		// It ended while no planwarden was running, and the guest has gone on since.
		job.State = record.BackupWaiting
	default:
		return b.collect(ctx, job, progress)
	}
	return nil
}

// collect finds the archive of a task that succeeded.
func (b *backups) collect(ctx context.Context, job *backupJob, progress proxmox.Progress) error {
	job.looks++
	archive, err := b.client.Archive(ctx, job.attempt, progress)
	switch missing := errors.Is(err, proxmox.ErrNoArchive); {
	case missing && job.looks >= mostTries:
		job.end(record.BackupStopped)
		job.fail(message.BackupNoArchive, progress.Warnings())
	case missing:
	case err != nil:
		return err
	default:
		job.Archive, job.Warnings = job.hide(archive), job.hide(progress.Warnings())
		job.end(record.BackupDone)
	}
	return nil
}
