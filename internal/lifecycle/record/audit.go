package record

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
)

// The events of the audit log, beside the phases of a run.
const (
	EventCommand   = "command"
	EventApproval  = "approval"
	EventEmergency = "emergency"
	EventNoBackup  = "no-backup"
	EventCancel    = "cancel"
	EventRelease   = "release"
	EventDismiss   = "dismiss"
	EventWaive     = "waive"
	EventChange    = "change"
	EventScheduled = "scheduled"
	EventRevert    = "revert"
	EventFreeze    = "freeze"
	EventUnfreeze  = "unfreeze"
)

// Audit is one entry of the append-only audit log. It is kept longer than the records that it describes.
type Audit struct {
	At    time.Time `json:"at"`
	Ref   Ref       `json:"ref"`
	Actor string    `json:"actor,omitempty"`
	// Event is one of the Event constants, or the Phase that a run has reached.
	Event string `json:"event"`
	// Comment is the ID of the command's comment, which is also the ID of its run.
	Comment int64 `json:"comment,omitempty"`

	// At most one of these is set. Detail is a plain value, such as a command or a reason.
	// In an entry from format 1 it is a sentence, and for a refusal Markdown.
	Detail   string       `json:"detail,omitempty"`
	Refusals []Refusal    `json:"refusals,omitempty"`
	Apply    *AuditApply  `json:"apply,omitempty"`
	Repair   *Repair      `json:"repair,omitempty"`
	Restore  []AuditGuest `json:"restore,omitempty"`
}

// AuditGuest is how far the restore of one guest has come.
type AuditGuest struct {
	Label   string       `json:"label"`
	Archive string       `json:"archive"`
	Stage   RestoreStage `json:"stage"`
}

// AuditApply is what a run applies, and who approved it.
type AuditApply struct {
	Head      string   `json:"head"`
	Approvers []string `json:"approvers,omitempty"`
	Emergency string   `json:"emergency,omitempty"`
	// Change, unless empty, names the approved change ticket that allowed the apply.
	Change string      `json:"change,omitempty"`
	Roots  []AuditRoot `json:"roots"`
}

// AuditRoot is the size of one root's plan.
type AuditRoot struct {
	Path   string      `json:"path"`
	Counts plan.Counts `json:"counts"`
}

// Audit appends to the audit log. The entries of one transaction keep their order.
func (tx *Tx) Audit(entry Audit, now time.Time) {
	entry.At = now.UTC()
	tx.audits++
	name := fmt.Sprintf("%s-%04d%s", sortable(now), tx.audits, rand.Text()[:8])
	put(tx, AuditPrefix+name, &entry)
	tx.IndexAudit(AuditPrefix+name, entry.Ref)
}

// IndexAudit adds the audit entry with a full key to the index of its repository, if it has a repository.
func (tx *Tx) IndexAudit(key string, ref Ref) {
	if ref.Forge != "" {
		put(tx, auditIndexKey(key, ref), &key)
	}
}

// DropAudit deletes the audit entry with a full key.
func (tx *Tx) DropAudit(key string, ref Ref) { tx.Delete(key, auditIndexKey(key, ref)) }

// AuditEntries returns the entries with these full keys. One that has expired is nil.
func (tx *Tx) AuditEntries(keys []string) []*Audit {
	tx.prefetch(slices.Clone(keys))
	entries := make([]*Audit, len(keys))
	for i, key := range keys {
		entries[i] = immutable[Audit](tx, key)
	}
	return entries
}

// AuditIndexPrefix holds the full keys of a repository's audit entries. Each is under this prefix followed by that
// key, so the index has the order of the log.
func AuditIndexPrefix(repo Ref) string { return auditIndexPrefix + repo.RepoKey() + "\n" }

func auditIndexKey(key string, ref Ref) string { return AuditIndexPrefix(ref) + key }

// AuditKeyBefore returns a key that sorts just before all audit entries from a time on.
func AuditKeyBefore(at time.Time) string { return AuditPrefix + sortable(at) }
