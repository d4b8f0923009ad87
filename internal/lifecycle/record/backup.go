package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Backups are those that a run takes before it starts.
type Backups struct {
	// Revision counts the changes to List, so that two replicas cannot both start a task.
	Revision int `json:"revision"`
	// List has each loss of the run's plans, backed up or not.
	List []*Backup `json:"list"`
}

// BackupState is how far a guest's backup has come.
type BackupState string

// The states of a backup. It is committed as running before its task is asked for.
const (
	BackupWaiting BackupState = "waiting"
	BackupRunning BackupState = "running"
	BackupDone    BackupState = "done"
	// BackupStopped failed, or was given up with its run.
	BackupStopped BackupState = "stopped"
	// BackupNeedless is that of a guest which was gone already.
	BackupNeedless BackupState = "needless"
	// BackupSkipped comes of --no-backup, and BackupUnconfigured of having no backup_storage.
	BackupSkipped      BackupState = "skipped"
	BackupUnconfigured BackupState = "unconfigured"
)

// Backup is that of one guest. It holds no secret in clear.
type Backup struct {
	Root string `json:"root"`
	cluster.Loss
	State BackupState `json:"state"`
	// Attempt is the sealed proxmox.Backup, while it runs.
	Attempt []byte    `json:"attempt,omitempty"`
	Asked   time.Time `json:"asked,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Node is where the guest really was. Step says how far a running task is.
	Node string `json:"node,omitempty"`
	Step string `json:"step,omitempty"`
	// Archive is the volume's ID, and Warnings are those of the task that made it.
	Archive  string `json:"archive,omitempty"`
	Warnings string `json:"warnings,omitempty"`
}
