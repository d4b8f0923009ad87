package record

import (
	"crypto/rand"
	"time"
)

// The events of the audit log, beside the phases of a run.
const (
	EventCommand   = "command"
	EventApproval  = "approval"
	EventEmergency = "emergency"
	EventNoBackup  = "no-backup"
	EventCancel    = "cancel"
	EventRelease   = "release"
	EventRevert    = "revert"
	EventFreeze    = "freeze"
	EventUnfreeze  = "unfreeze"
)

// Audit is one entry of the append-only audit log.
type Audit struct {
	At    time.Time `json:"at"`
	Ref   Ref       `json:"ref"`
	Actor string    `json:"actor,omitempty"`
	// Event is one of the Event constants, or the Phase that a run has reached.
	Event string `json:"event"`
	// Comment is the ID of the command's comment, which is also its run's.
	Comment int64  `json:"comment,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Audit appends to the audit log.
func (tx *Tx) Audit(entry Audit) {
	entry.At = time.Now().UTC()
	put(tx, AuditPrefix+sortable(entry.At)+"-"+rand.Text()[:8], &entry)
}

// AuditKeyBefore is the key after which the audit entries from a time on follow.
func AuditKeyBefore(at time.Time) string { return AuditPrefix + sortable(at) }
