package record

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan"
)

// MissingCause is why a resource counts as missing.
type MissingCause string

// The causes.
const (
	// NotReplaced means that an apply destroyed the resource, and its replacement is not complete.
	NotReplaced MissingCause = "not-replaced"
	// MayBeGone means that the outcome of the resource's destroy is unknown. It ends once a plan
	// shows the resource intact.
	MayBeGone MissingCause = "may-be-gone"
	// Mistaken means that an /incident reported the resource's destroy as a mistake.
	Mistaken MissingCause = "mistaken"
)

// Missing is a resource that is gone, and should not be. It is a fact about a state, so it is
// kept on the locks of that state and its root, and outlasts the request that lost it.
type Missing struct {
	Address string `json:"address"`
	Label   string `json:"label"`
	// Guest is nil for a resource that is not a VM or container.
	Guest *plan.Guest  `json:"guest,omitempty"`
	Cause MissingCause `json:"cause"`
	Since time.Time    `json:"since"`

	// Ref, Run and Root name the step that lost the resource. Ticket is the ID of its incident in that request.
	Ref    Ref    `json:"ref"`
	Run    int64  `json:"run"`
	Root   string `json:"root"`
	Ticket int64  `json:"ticket"`
	// ByRollback is true when that step was a rollback. The resource then fits the request's code, not the target's.
	ByRollback bool `json:"by_rollback,omitempty"`
	// Ownership is the root's ownership in that step.
	Ownership config.Ownership `json:"ownership,omitzero"`
	// Archive is the backup that was taken before that step, or "".
	Archive string `json:"archive,omitempty"`
	// Locks are the names of the locks that have this entry.
	Locks []string `json:"locks"`
}

// RunKey returns the key of the run that lost the resource.
func (m Missing) RunKey() string { return RunKey(m.Ref, m.Run) }

// lossID is equal for two entries that are about one loss.
type lossID struct {
	ref           Ref
	run           int64
	root, address string
}

func (m Missing) id() lossID { return lossID{m.Ref, m.Run, m.Root, m.Address} }

// Same reports whether two entries are about one loss.
func (m Missing) Same(other Missing) bool { return m.id() == other.id() }

// SameResource reports whether two entries are about one resource, which may have been lost more than once.
func (m Missing) SameResource(other Missing) bool {
	return m.Root == other.Root && m.Address == other.Address
}

// DistinctLosses returns the first entry for each loss.
func DistinctLosses(entries []Missing) (distinct []Missing) {
	seen := map[lossID]bool{}
	for _, m := range entries {
		if !seen[m.id()] {
			seen[m.id()] = true
			distinct = append(distinct, m)
		}
	}
	return distinct
}

// CreatedBy reports whether a change of a plan creates the resource again: at its address, at an address that it
// was moved to, or as a guest with its VMID and name.
func (m Missing) CreatedBy(change plan.Change, in *Plan) bool {
	if change.Action != plan.Create && change.Action != plan.Replace || change.Deposed != "" {
		return false
	}
	moved := change.MovedFrom == m.Address || slices.Contains(in.FormerAddresses[change.Address], m.Address)
	return change.Address == m.Address || moved || sameGuest(m.Guest, change.Guest)
}

// sameGuest reports whether a created guest is the lost one. It compares only the names if Proxmox
// will choose the new VMID.
func sameGuest(lost, created *plan.Guest) bool {
	if lost == nil || created == nil || lost.Name != created.Name {
		return false
	}
	if created.VMID == "" {
		return lost.Name != ""
	}
	return lost.VMID == created.VMID
}

// MissingUnder lists what is missing under some locks, each loss once.
func (tx *Tx) MissingUnder(locks []string) []Missing {
	var all []Missing
	for _, name := range locks {
		all = append(all, tx.Lock(name).Missing...)
	}
	return DistinctLosses(all)
}

// LastRestore says which loss of a guest was last undone, and when. By is a RestoreProgress.RestoredBy.
type LastRestore struct {
	Lost Missing   `json:"lost"`
	By   time.Time `json:"by"`
}

// samePlaceAs reports whether the restore went to the VMID of a lost guest. The address decides if a VMID is a secret.
func (r LastRestore) samePlaceAs(m Missing) bool {
	vmid := func(lost Missing) string { return cmp.Or(lost.Guest, &plan.Guest{}).VMID }
	_, unknown := strconv.Atoi(vmid(r.Lost))
	_, otherUnknown := strconv.Atoi(vmid(m))
	if unknown != nil || otherUnknown != nil {
		return r.Lost.Address == m.Address
	}
	return vmid(r.Lost) == vmid(m)
}

// NoteRestore records that the archive of a loss has been restored.
func (tx *Tx) NoteRestore(m Missing, by time.Time) {
	for _, name := range m.Locks {
		lock := tx.Lock(name)
		others := slices.DeleteFunc(lock.Restored, func(r LastRestore) bool { return r.samePlaceAs(m) })
		lock.Restored = append(others, LastRestore{Lost: m, By: by})
	}
}

// Superseded returns when a guest was last restored in the place of a lost one, if that undid another loss.
func (tx *Tx) Superseded(m Missing) time.Time {
	for _, name := range m.Locks {
		for _, last := range tx.Lock(name).Restored {
			if last.samePlaceAs(m) && !last.Lost.Same(m) {
				return last.By
			}
		}
	}
	return time.Time{}
}

// Dismissal is a user's statement that some missing resources are no longer wanted.
type Dismissal struct {
	User   string   `json:"user"`
	Reason string   `json:"reason"`
	Labels []string `json:"labels"`
}
