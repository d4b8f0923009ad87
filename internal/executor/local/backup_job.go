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

// fail gives the backup up. A task that runs is left for halt.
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
	if j.failures >= mostTries && (j.State != record.BackupRunning || time.Since(j.failing) > outage) {
		j.fail(record.BackupUnanswered, err.Error())
	}
}

// again has a backup that did not start asked for anew, a few times.
func (j *backupJob) again(cause error) {
	j.State = record.BackupWaiting
	if j.starts >= mostTries {
		j.fail(record.BackupUnanswered, cause.Error())
	}
}
