package record

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Restore is what a /restore does. Its run stays in the phase Preparing, since each step is safe to repeat.
type Restore struct {
	Guests []*GuestRestore `json:"guests"`
	// Fingerprint confirms the guests that are in the way. It is empty while no such guest was found.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Cleared is true once the fingerprint was confirmed and approved.
	Cleared bool `json:"cleared,omitempty"`
	// Approvals are the IDs of the approvals that the request had when the fingerprint was calculated.
	Approvals []string `json:"approvals,omitempty"`
	// Skipped says why some missing resources are not among Guests.
	Skipped []Refusal `json:"skipped,omitempty"`
}

// RestoreStage is how far the restore of one guest has come.
type RestoreStage string

// The stages, in order. Any of them can end in RestoreFailed.
const (
	RestoreWaiting RestoreStage = "waiting"
	// RestoringArchive includes stopping a guest that is in the way.
	RestoringArchive RestoreStage = "archive"
	// RestoringPlaces puts the guest back in its pool, HA, replication and backup jobs.
	RestoringPlaces RestoreStage = "places"
	RestoringState  RestoreStage = "state"
	StartingGuest   RestoreStage = "start"
	RestoreDone     RestoreStage = "done"
	RestoreFailed   RestoreStage = "failed"
)

// GuestRestore is the restore of one guest.
type GuestRestore struct {
	// Lost is the loss that the restore undoes. Its Cause is empty for a guest that was not missing.
	Lost Missing `json:"lost"`
	// Source is the code of the last apply of the request that lost the guest. Target is that request's ServedTarget.
	Source Source `json:"source"`
	Target string `json:"target"`
	// Superseded is the RestoredBy of the last restore in this place, if that undid another loss.
	Superseded time.Time `json:"superseded,omitzero"`
	// Site is the result of the last check of the guest's place, or nil before the first check.
	Site *RestoreSite `json:"site,omitempty"`
	RestoreProgress
}

// RestoreSite describes what is in the place where a guest is to be restored.
type RestoreSite struct {
	// Current is the guest that the state had at the address at the first check. It is encrypted, and
	// only the executor reads it.
	Current []byte `json:"current,omitempty"`
	// Displaced, unless nil, is the state's guest, which the restore overwrites or stops.
	Displaced *Displaced `json:"displaced,omitempty"`
}

// Displaced is a guest that a restore replaces.
type Displaced struct {
	cluster.Loss
	// Identity differs for another guest, and holds no secret.
	Identity string `json:"identity"`
	// Tainted is true when the state marks the guest as tainted.
	Tainted bool `json:"tainted,omitempty"`
	// Intact is true when it is the original, which was never destroyed.
	Intact bool `json:"intact,omitempty"`
	// OtherVMID is true when the guest has another VMID. It is then only shut down, and no longer
	// managed. Otherwise it is erased.
	OtherVMID bool `json:"other_vmid,omitempty"`
}

// RestoreProgress is what the executor reports about a restore. Its texts hold no secret.
type RestoreProgress struct {
	Stage RestoreStage `json:"stage"`
	// Detail is the progress within the stage, such as "42%".
	Detail string `json:"detail,omitempty"`
	// RestoredBy, unless zero, is a time on the cluster's clock by which the restore of the archive had started.
	RestoredBy time.Time `json:"restored_by,omitzero"`
	// ByHand is true when someone had restored the guest already.
	ByHand bool `json:"by_hand,omitempty"`
	// AlreadyBack is true when the cluster and the state both had the guest before this restore began.
	AlreadyBack bool `json:"already_back,omitempty"`
	// Running is true when the guest was running before its loss, and runs again.
	Running   bool       `json:"running,omitempty"`
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Fault is set in the stage RestoreFailed.
	Fault *RestoreFault `json:"fault,omitempty"`
}

// Leftover is a setting of a restored guest that a person has to put back.
type Leftover struct {
	// What describes the setting, such as "its place in the backup job nightly".
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Unsure is true when it is unknown whether the guest ever had the setting.
	Unsure bool `json:"unsure,omitempty"`
	// Command puts the setting back, when run as root on a node. It may be empty.
	Command string `json:"command,omitempty"`
}

// RestoreFault is why a guest was not restored, or only in part.
type RestoreFault struct {
	// Stage is the stage that failed.
	Stage RestoreStage `json:"stage"`
	// Summary and Remedy are sentences of ours, in which backticks enclose code.
	// Cause is what the cluster or the engine said, or "".
	Summary string `json:"summary"`
	Cause   string `json:"cause,omitempty"`
	Remedy  string `json:"remedy"`
	// Command, unless empty, does the failed stage when run as root on a node. It is for a token that lacks the
	// rights. /restore then does the rest.
	Command string `json:"command,omitempty"`
}

// Over reports whether the restore of the guest has succeeded or failed.
func (g *GuestRestore) Over() bool { return g.Stage == RestoreDone || g.Stage == RestoreFailed }

// Displaces returns the guest that the restore must still overwrite or stop, or nil.
func (g *GuestRestore) Displaces() *Displaced {
	if g.Site == nil || g.Over() {
		return nil
	}
	return g.Site.Displaced
}

// Begun reports whether the restore may have changed anything.
func (r *Restore) Begun() bool { return slices.ContainsFunc(r.Guests, (*GuestRestore).Begun) }

// Begun reports whether the restore of the guest may have changed anything.
func (g *GuestRestore) Begun() bool {
	failedAtFirstLook := g.Stage == RestoreFailed && g.Site == nil
	return g.Stage != RestoreWaiting && !failedAtFirstLook
}

// Roots lists the roots of the restore's guests.
func (r *Restore) Roots() (roots []string) {
	for _, g := range r.Guests {
		if !slices.Contains(roots, g.Lost.Root) {
			roots = append(roots, g.Lost.Root)
		}
	}
	return roots
}

func snapshotKey(runKey, root string) string { return snapshotPrefix + runKey + ":" + root }

// Snapshot returns the encrypted copy of a root's state and of its guests' settings from before a run, or nil.
func (tx *Tx) Snapshot(runKey, root string) []byte {
	if sealed := immutable[[]byte](tx, snapshotKey(runKey, root)); sealed != nil {
		return *sealed
	}
	return nil
}

// SetSnapshot stores the encrypted copy that Snapshot returns.
func (tx *Tx) SetSnapshot(runKey, root string, sealed []byte) {
	put(tx, snapshotKey(runKey, root), &sealed)
}
