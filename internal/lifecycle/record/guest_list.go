package record

import (
	"cmp"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// GuestList is the guests of one state, as a plan of a repository last found them.
type GuestList struct {
	// Repo has no number.
	Repo Ref    `json:"repo"`
	Root string `json:"root"`
	// Lock names the lock of the state, or that of the root if the state has none.
	Lock string `json:"lock"`
	// Taken is when that plan was asked for, or when a restore has brought a guest back since.
	Taken  time.Time     `json:"taken"`
	Guests []ListedGuest `json:"guests,omitempty"`
	// Departed lists the last guests that applies have destroyed, for the CMDB and for a restore.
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
	// LastApply is the last run that changed it.
	LastApply RunEvent `json:"last_apply,omitzero"`
	// LastBackup is the last run that backed it up, and Archive that backup's volume ID.
	LastBackup RunEvent `json:"last_backup,omitzero"`
	Archive    string   `json:"archive,omitempty"`
	// Destroyed is true when that apply destroyed it, or may have.
	Destroyed bool `json:"destroyed,omitempty"`
	// MovedFrom is the address that it had before that apply, if that was another.
	MovedFrom string `json:"moved_from,omitempty"`
}

// After returns the events as some later ones leave them.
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

// CMDBEntry is how a guest stands in the CMDB.
type CMDBEntry struct {
	// ID is that of its item, or "" until it has one.
	ID string `json:"id,omitempty"`
	// Owed is true while the item has to be brought up to date.
	Owed bool `json:"owed,omitempty"`
	// Warning says why the last try left the item as it was.
	Warning string `json:"warning,omitempty"`
}

// GuestListsOf is the prefix of a repository's guest lists.
func GuestListsOf(repo Ref) string { return GuestListPrefix + repo.RepoKey() + "\n" }

// GuestList returns the list of the state with a lock. One that is new has no Lock.
func (tx *Tx) GuestList(repo Ref, lock string) *GuestList {
	return mutable[GuestList](tx, guestListKey(repo, lock))
}

func guestListKey(repo Ref, lock string) string { return GuestListsOf(repo) + hashing.Sum(lock)[:32] }

// GuestListIndex returns the Lock of each guest list of a repository, by its Root.
func (tx *Tx) GuestListIndex(repo Ref) *map[string]string {
	return mutable[map[string]string](tx, guestListIndexPrefix+repo.RepoKey())
}

// DropGuestList deletes the list of the state with a lock. The caller sees to the index.
func (tx *Tx) DropGuestList(repo Ref, lock string) { tx.Delete(guestListKey(repo, lock)) }
