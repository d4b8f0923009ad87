package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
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
	// Ownership says in whose cluster the guest is.
	Ownership config.Ownership `json:"ownership,omitzero"`
	cluster.Loss
	State BackupState `json:"state"`
	// Attempt is the sealed proxmox.Backup. It is kept while that runs, and for good if Archive or Node is masked.
	Attempt []byte    `json:"attempt,omitempty"`
	Asked   time.Time `json:"asked,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Node is where the guest really was. Step says how far a running task is.
	Node string `json:"node,omitempty"`
	Step string `json:"step,omitempty"`
	// Archive is the volume's ID, and Warnings are those of the task that made it.
	Archive  string `json:"archive,omitempty"`
	Warnings string `json:"warnings,omitempty"`
	// ByHand is nil unless planwarden's token may not restore the archive.
	ByHand *ManualRestore `json:"by_hand,omitempty"`
}

// ManualRestore is how root restores a guest on its node.
type ManualRestore struct {
	// Command restores the archive into the guest's VMID, which must be free.
	Command string `json:"command"`
	// Running is true when the guest was running as it was backed up.
	Running bool `json:"running,omitempty"`
}

// BackupFreshness is how long a run that was held up may rest on its backups.
const BackupFreshness = time.Hour

// Cluster returns the guest's, or nil if its root has none.
func (b *Backup) Cluster(repo config.Repo) *config.Proxmox {
	return repo.ForRoot(b.Ownership.Or(b.Root)).Proxmox
}

// Running reports whether its task may be at work.
func (b *Backup) Running() bool { return b.State == BackupRunning }

// Due reports whether the backup has yet to end.
func (b *Backup) Due() bool { return b.State == BackupWaiting || b.State == BackupRunning }

// Recent reports whether the backup shows that its run has not lain idle since. The backups
// before it are then as fresh as a run of many backups can have them. A task may take timeout.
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
	// Storage, Timeout and Required are the settings that the backup was taken with.
	Storage  string        `json:"storage,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Required bool          `json:"required,omitempty"`
}
