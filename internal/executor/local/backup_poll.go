package local

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// poll checks each running task.
func (b *backups) poll(ctx context.Context) {
	for _, job := range b.jobs {
		if job.State != record.BackupRunning {
			continue
		}
		err := b.watchTask(ctx, job)
		job.countCall(err)
		switch {
		case job.State != record.BackupRunning || job.failed() || job.looks > 0 ||
			time.Since(job.Asked) <= b.section.BackupTimeout:
		case err != nil:
			job.fail(record.BackupUnanswered, err.Error())
		default:
			job.fail(record.BackupTimedOut, job.Step)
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
		job.fail(record.BackupFailed, progress.Cause())
	case !job.Recent(time.Now(), b.section.BackupTimeout):
		// The backup ended while planwarden was down, and is too old now. Take a new one.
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
	case missing && job.looks >= maxTries:
		job.end(record.BackupStopped)
		job.fail(record.BackupNoArchive, progress.Warnings())
	case missing:
	case err != nil:
		return err
	default:
		job.attempt.Archive = archive
		job.Archive = job.hide(archive)
		job.Warnings = job.hide(progress.Warnings())
		job.ByHand = b.manualRestore(ctx, job)
		job.end(record.BackupDone)
	}
	return nil
}
