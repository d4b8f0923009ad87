package local

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// halt stops the running tasks. It returns a refusal for each task that it could not stop.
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
			b.Log.Warn("cannot stop a backup", "guest", job.Label, "error", job.hide(err.Error()))
			left = append(left, b.refusal(record.RefuseBackupUnstopped, job))
		}
		job.end(record.BackupStopped)
	}
	return left
}
