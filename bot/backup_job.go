package bot

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// mostTries is how often a backup is asked for, its archive looked for, or a silent cluster called.
	mostTries = 3
	// outage is how long the cluster may be silent once a task may be running.
	outage = 2 * time.Minute
)

// backupJob is a backup, with what is known of it only in memory.
type backupJob struct {
	*record.Backup
	attempt proxmox.Backup
	secrets *redact.Redactor
	// guest is where a waiting job's guest was last found.
	guest         cluster.Guest
	starts, looks int
	// failures counts the calls that have failed since failing, with none that worked.
	failures int
	failing  time.Time
	// unanswered is what came of the last Start, if not a task.
	unanswered error
	fault      *message.BackupFault
}

func (j *backupJob) due() bool {
	return j.State == record.BackupWaiting || j.State == record.BackupRunning
}

func (j *backupJob) hide(text string) string {
	return markdown.Cut(j.Hide(j.secrets.String(text)), 1000)
}

func (j *backupJob) end(state record.BackupState) { j.State, j.Step, j.Ended = state, "", time.Now() }

// fail gives the backup up. A task that runs is left for halt.
func (j *backupJob) fail(kind message.BackupFaultKind, cause string) {
	j.fault = &message.BackupFault{Kind: kind, Cause: j.hide(cause)}
}

// stumble counts a failed call, or with nil one that worked, and gives up when the failures last.
func (j *backupJob) stumble(err error) {
	if j.failing = since(j.failing, err != nil); err == nil {
		j.failures = 0
	} else if j.failures++; j.failures >= mostTries && (j.State != record.BackupRunning || time.Since(j.failing) > outage) {
		j.fail(message.BackupUnanswered, err.Error())
	}
}

// again has a backup that did not start asked for anew, a few times.
func (j *backupJob) again(cause error) {
	if j.State = record.BackupWaiting; j.starts >= mostTries {
		j.fail(message.BackupUnanswered, cause.Error())
	}
}

// open reads what the records keep sealed.
func (b *backups) open(ctx context.Context, roots []gate.Root) (err error) {
	secrets := map[string]*redact.Redactor{}
	for _, root := range roots {
		if secrets[root.Path], err = b.secretsOf(ctx, root.Planned); err != nil {
			return err
		}
	}
	for _, job := range b.jobs {
		job.secrets = secrets[job.Root]
		if err := b.unsealJob(job); err != nil {
			return err
		}
	}
	b.client, err = b.cluster()
	return err
}

func (b *backups) unsealJob(job *backupJob) error {
	if err := b.openVMID(&job.Loss); err != nil || job.State != record.BackupRunning {
		return err
	}
	attempt, err := b.opts.Box.Open(job.Attempt, b.key)
	if err != nil {
		return retry.Final(fmt.Errorf("reading the backup task of %s: %w", job.Address, err))
	}
	return json.Unmarshal(attempt, &job.attempt)
}

// save commits the backups together with the reply that shows them.
func (b *backups) save(ctx context.Context) error {
	for _, job := range b.jobs {
		if job.Attempt = nil; job.State == record.BackupRunning {
			attempt, err := json.Marshal(job.attempt)
			if err != nil {
				return err
			}
			job.Attempt = b.opts.Box.Seal(attempt, b.key)
		}
	}
	next := record.Backups{Revision: b.stored.Revision + 1, List: b.stored.List}
	err := b.commit(ctx, func(c change) error {
		run := c.tx.Run(b.key)
		if run.Backups.Revision != b.stored.Revision {
			return errOvertaken
		}
		if run.Backups = next; !run.Pending() {
			return nil
		}
		run.Waiting = message.AwaitedBackups(len(b.jobs))
		c.replyTo(run)
		return nil
	})
	if err == nil {
		b.stored = next
	}
	return err
}
