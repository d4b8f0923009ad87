package local

import (
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	// maxTries limits the attempts to start a backup, to find its archive, and to call a cluster that does not answer.
	maxTries = 3
	// outage is how long the cluster may fail to answer while a task may be running.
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
	// failures counts the calls that have failed in a row. failing is the time of the first.
	failures int
	failing  time.Time
	// unanswered is the error of the last Start, if its task may be running anyway.
	unanswered error
	// fault and cause are set once the backup is given up.
	fault record.BackupFaultKind
	cause string
}

func (j *backupJob) hide(text string) string {
	return markdown.Cut(j.Hide(j.secrets.String(text)), 1000)
}

func (j *backupJob) end(state record.BackupState) {
	j.State = state
	j.Step = ""
	j.Ended = time.Now()
}

func (j *backupJob) failed() bool { return j.fault != "" }

// fail marks the backup as failed. halt stops its task, if that still runs.
func (j *backupJob) fail(kind record.BackupFaultKind, cause string) {
	j.fault = kind
	j.cause = j.hide(cause)
}

// countCall counts a failed call, or with nil one that worked, and gives up when the failures last.
func (j *backupJob) countCall(err error) {
	if err == nil {
		j.failures = 0
		return
	}
	if j.failures == 0 {
		j.failing = time.Now()
	}
	j.failures++
	if j.failures >= maxTries && (j.State != record.BackupRunning || time.Since(j.failing) > outage) {
		j.fail(record.BackupUnanswered, err.Error())
	}
}

// again queues a backup that did not start for another attempt, up to maxTries.
func (j *backupJob) again(cause error) {
	j.State = record.BackupWaiting
	if j.starts >= maxTries {
		j.fail(record.BackupUnanswered, cause.Error())
	}
}
