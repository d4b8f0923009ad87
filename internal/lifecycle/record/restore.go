package record

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Restore is what a /restore does. Its run stays in the phase Preparing, since each step is safe to repeat.
type Restore struct {
	Guests []*GuestRestore `json:"guests"`
	// Fingerprint confirms the guests that are in the way. It is empty while none was found.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Cleared is true once that was confirmed and approved.
	Cleared bool `json:"cleared,omitempty"`
	// Approvals are the IDs of those that the request had as the fingerprint was worked out.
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
	// RestoringPlaces is about its pool, HA, replication and backup jobs.
	RestoringPlaces RestoreStage = "places"
	RestoringState  RestoreStage = "state"
	StartingGuest   RestoreStage = "start"
	RestoreDone     RestoreStage = "done"
	RestoreFailed   RestoreStage = "failed"
)

// GuestRestore is the restore of one guest.
type GuestRestore struct {
	// Lost says which loss it undoes. Its Cause is empty for a guest that was not missing.
	Lost Missing `json:"lost"`
	// Source is the code of the last apply from the request that lost it. Target is that request's target branch.
	Source Source `json:"source"`
	Target string `json:"target"`
	// Site is what was last found, or nil before the first look.
	Site *RestoreSite `json:"site,omitempty"`
	RestoreProgress
}

// RestoreSite is what stands where a guest is to be restored.
type RestoreSite struct {
	// Current is the guest that the state had at the address at the first look.
	// It is sealed, and only the executor reads it.
	Current []byte `json:"current,omitempty"`
	// Displaced, unless nil, is the state's guest, which the restore overwrites or stops.
	Displaced *Displaced `json:"displaced,omitempty"`
}

// Displaced is a guest that a restore takes the place of.
type Displaced struct {
	cluster.Loss
	// Identity differs for another guest, and holds no secret.
	Identity string `json:"identity"`
	// Tainted is true when the state has it as half-made.
	Tainted bool `json:"tainted,omitempty"`
	// OtherVMID is true when it is only shut down, and no longer managed. Otherwise it is erased.
	OtherVMID bool `json:"other_vmid,omitempty"`
}

// RestoreProgress is what the executor tells of a restore. Its texts hold no secret.
type RestoreProgress struct {
	Stage RestoreStage `json:"stage"`
	// Detail is such as "42%".
	Detail string `json:"detail,omitempty"`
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

// Leftover is something of a restored guest that a person has to put back.
type Leftover struct {
	// What is such as "its place in the backup job nightly".
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Unsure is true when nobody knows whether the guest ever had it.
	Unsure bool `json:"unsure,omitempty"`
	// Command does it, as root on a node. It may be empty.
	Command string `json:"command,omitempty"`
}

// RestoreFault is why a guest was not restored, or not wholly.
type RestoreFault struct {
	// Stage is the one that failed.
	Stage RestoreStage `json:"stage"`
	// Summary and Remedy are sentences of ours, in which backticks enclose code.
	// Cause is what the cluster or the engine said, or "".
	Summary string `json:"summary"`
	Cause   string `json:"cause,omitempty"`
	Remedy  string `json:"remedy"`
	// Command, unless empty, does that stage as root on a node, where the token may not. /restore then does the rest.
	Command string `json:"command,omitempty"`
}

// Over reports whether the restore of the guest has ended, well or not.
func (g *GuestRestore) Over() bool { return g.Stage == RestoreDone || g.Stage == RestoreFailed }

// Displaces returns the guest that is still to make way, or nil.
func (g *GuestRestore) Displaces() *Displaced {
	if g.Site == nil || g.Over() {
		return nil
	}
	return g.Site.Displaced
}

// Begun reports whether the restore may have changed anything.
func (r *Restore) Begun() bool {
	return slices.ContainsFunc(r.Guests, func(g *GuestRestore) bool {
		return g.Stage != RestoreWaiting && !g.failedAtFirstLook()
	})
}

func (g *GuestRestore) failedAtFirstLook() bool { return g.Stage == RestoreFailed && g.Site == nil }

// Roots lists those of its guests.
func (r *Restore) Roots() (roots []string) {
	for _, g := range r.Guests {
		if !slices.Contains(roots, g.Lost.Root) {
			roots = append(roots, g.Lost.Root)
		}
	}
	return roots
}

func snapshotKey(runKey, root string) string { return snapshotPrefix + runKey + ":" + root }

// Snapshot returns the sealed copy of a root's state, and of how its guests were set up, from before a run.
// It may be nil.
func (tx *Tx) Snapshot(runKey, root string) []byte {
	if sealed := immutable[[]byte](tx, snapshotKey(runKey, root)); sealed != nil {
		return *sealed
	}
	return nil
}

// SetSnapshot stores that copy.
func (tx *Tx) SetSnapshot(runKey, root string, sealed []byte) {
	put(tx, snapshotKey(runKey, root), &sealed)
}
