package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Backups are the backups that a run takes before it starts.
type Backups struct {
	// Revision counts the changes to List, so that two replicas cannot both start a task.
	Revision int `json:"revision"`
	// List has an entry for each guest that the run's plans lose, whether or not it is backed up.
	List []*Backup `json:"list"`
}

// BackupState is how far a guest's backup has come.
type BackupState string

// The states of a backup. A backup is committed as running before its Proxmox task is started.
const (
	BackupWaiting BackupState = "waiting"
	BackupRunning BackupState = "running"
	BackupDone    BackupState = "done"
	// BackupStopped means that the backup failed, or was stopped because its run ended.
	BackupStopped BackupState = "stopped"
	// BackupNeedless means that the guest was already gone.
	BackupNeedless BackupState = "needless"
	// BackupSkipped is the result of --no-backup. BackupUnconfigured means that backup_storage is not set.
	BackupSkipped      BackupState = "skipped"
	BackupUnconfigured BackupState = "unconfigured"
)

// Backup is the backup of one guest. It holds no unencrypted secret.
type Backup struct {
	Root string `json:"root"`
	// Ownership selects the settings, and so the cluster, of the guest's root.
	Ownership config.Ownership `json:"ownership,omitzero"`
	cluster.Loss
	State BackupState `json:"state"`
	// Attempt is the encrypted proxmox.Backup. It is kept while the backup runs, and permanently if
	// Archive or Node is masked.
	Attempt []byte    `json:"attempt,omitempty"`
	Asked   time.Time `json:"asked,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Node is where the guest really was. Step says how far a running task is.
	Node string `json:"node,omitempty"`
	Step string `json:"step,omitempty"`
	// Archive is the volume's ID. Warnings come from the task that made it.
	Archive  string `json:"archive,omitempty"`
	Warnings string `json:"warnings,omitempty"`
	// ByHand is nil unless planwarden's token may not restore the archive.
	ByHand *ManualRestore `json:"by_hand,omitempty"`
}

// ManualRestore says how the root user restores a guest on its node.
type ManualRestore struct {
	// Command restores the archive into the guest's VMID, which must be free.
	Command string `json:"command"`
	// Running is true when the guest was running at the time of its backup.
	Running bool `json:"running,omitempty"`
}

// BackupFreshness is how long a delayed run may still rely on its backups.
const BackupFreshness = time.Hour

// Cluster returns the settings of the guest's cluster, or nil if its root has no cluster.
func (b *Backup) Cluster(repo config.Repo) *config.Proxmox {
	return repo.ForRoot(b.Ownership.Or(b.Root)).Proxmox
}

// Running reports whether the backup's task may be running.
func (b *Backup) Running() bool { return b.State == BackupRunning }

// Due reports whether the backup has yet to end.
func (b *Backup) Due() bool { return b.State == BackupWaiting || b.State == BackupRunning }

// Recent reports whether the backup shows that its run has not been idle since. The earlier backups are then as
// fresh as they can be in a run with many backups. timeout is how long a task may take.
func (b *Backup) Recent(now time.Time, timeout time.Duration) bool {
	if b.State == BackupRunning {
		return now.Sub(b.Asked) < timeout+BackupFreshness
	}
	return b.State == BackupDone && now.Sub(b.Ended) < BackupFreshness
}

// BackupFaultKind is why a guest has no backup.
type BackupFaultKind string

// The kinds of fault.
const (
	// BackupFailed is a task that Proxmox refused, or that ended badly.
	BackupFailed     BackupFaultKind = "failed"
	BackupTimedOut   BackupFaultKind = "timed-out"
	BackupNoArchive  BackupFaultKind = "no-archive"
	BackupUnanswered BackupFaultKind = "unanswered"
	BackupNoVMID     BackupFaultKind = "no-vmid"
	BackupHidden     BackupFaultKind = "hidden"
	BackupElsewhere  BackupFaultKind = "elsewhere"
	BackupOtherGuest BackupFaultKind = "other-guest"
)

// BackupFault is why a backup was given up.
type BackupFault struct {
	Kind BackupFaultKind `json:"kind,omitempty"`
	// Guest is the guest's label, and Node where it was found.
	Guest string `json:"guest"`
	Node  string `json:"node,omitempty"`
	// Cause is redacted text from the cluster, or "".
	Cause string `json:"cause,omitempty"`
	// Storage, Timeout and Required are the settings that were used for the backup.
	Storage  string        `json:"storage,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Required bool          `json:"required,omitempty"`
}
