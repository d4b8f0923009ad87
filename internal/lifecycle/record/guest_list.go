package record

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// GuestList lists the guests of one state, as a plan of a repository last found them.
type GuestList struct {
	// Repo has no number.
	Repo Ref    `json:"repo"`
	Root string `json:"root"`
	// Lock names the lock of the state, or that of the root if the state has none.
	Lock string `json:"lock"`
	// Taken is when that plan was asked for, or when a restore has brought a guest back since.
	Taken  time.Time     `json:"taken"`
	Guests []ListedGuest `json:"guests,omitempty"`
	// Departed lists the guests that applies have destroyed most recently, for the CMDB and for a restore.
	Departed []ListedGuest `json:"departed,omitempty"`
	// Pending has, by address, what applies have done since Taken. It goes into Guests with the next plan.
	Pending map[string]GuestEvents `json:"pending,omitempty"`
	// Applied is true when an apply or a restore has changed the state since Taken.
	Applied bool `json:"applied,omitempty"`
}

// ListedGuest is a guest, and what planwarden has done to it.
type ListedGuest struct {
	plan.ManagedGuest
	GuestEvents
	CMDB CMDBEntry `json:"cmdb,omitzero"`
}

// GuestEvents are the last things that planwarden has done to a guest.
type GuestEvents struct {
	// LastApply is the last run that changed the guest.
	LastApply RunEvent `json:"last_apply,omitzero"`
	// LastBackup is the last run that backed the guest up, and Archive is the volume ID of that backup.
	LastBackup RunEvent `json:"last_backup,omitzero"`
	Archive    string   `json:"archive,omitempty"`
	// Destroyed is true when the last apply destroyed the guest, or may have.
	Destroyed bool `json:"destroyed,omitempty"`
	// MovedFrom is the guest's address before the last apply, if the apply moved it.
	MovedFrom string `json:"moved_from,omitempty"`
}

// After returns the events updated with later ones.
func (e GuestEvents) After(later GuestEvents) GuestEvents {
	if !later.LastApply.At.IsZero() {
		e.LastApply = later.LastApply
		e.Destroyed = later.Destroyed
	}
	if !later.LastBackup.At.IsZero() {
		e.LastBackup = later.LastBackup
		e.Archive = later.Archive
	}
	e.MovedFrom = cmp.Or(e.MovedFrom, later.MovedFrom)
	return e
}

// RunEvent is something that a run did at a time. The run's record may have expired since.
type RunEvent struct {
	Ref Ref       `json:"ref"`
	Run int64     `json:"run"`
	At  time.Time `json:"at"`
}

// CMDBEntry is the status of a guest in the CMDB.
type CMDBEntry struct {
	// ID is the ID of the guest's configuration item, or "" until it has one.
	ID string `json:"id,omitempty"`
	// Owed is true while the item needs an update.
	Owed bool `json:"owed,omitempty"`
	// Warning says why the last attempt did not update the item.
	Warning string `json:"warning,omitempty"`
}

// GuestListsOf returns the key prefix of a repository's guest lists.
func GuestListsOf(repo Ref) string { return GuestListPrefix + repo.RepoKey() + "\n" }

// GuestList returns the guest list of the state with a lock name. A new list has an empty Lock.
func (tx *Tx) GuestList(repo Ref, lock string) *GuestList {
	return mutable[GuestList](tx, guestListKey(repo, lock))
}

func guestListKey(repo Ref, lock string) string { return GuestListsOf(repo) + hashing.Sum(lock)[:32] }

// GuestLists returns all guest lists of a repository, ordered by Lock. It reads them in one call to the store.
func (tx *Tx) GuestLists(repo Ref) (lists []*GuestList) {
	locks := slices.Sorted(maps.Values(*tx.GuestListIndex(repo)))
	var keys []string
	for _, lock := range locks {
		keys = append(keys, guestListKey(repo, lock))
	}
	tx.prefetch(keys)
	for _, lock := range locks {
		lists = append(lists, tx.GuestList(repo, lock))
	}
	return lists
}

// GuestListIndex returns the Lock of each guest list of a repository, by its Root.
func (tx *Tx) GuestListIndex(repo Ref) *map[string]string {
	return mutable[map[string]string](tx, guestListIndexPrefix+repo.RepoKey())
}

// DropGuestList deletes the guest list of the state with a lock name. The caller must update the index.
func (tx *Tx) DropGuestList(repo Ref, lock string) { tx.Delete(guestListKey(repo, lock)) }
