package record

import (
	"strings"
	"time"
)

// Lock orders the applies to a root, a state or a group. It never expires.
type Lock struct {
	// Line lists the keys of the runs that want the lock, in order. The first has it.
	Line []string `json:"line,omitempty"`
	// Holder, unless nil, has applied here and is not merged, closed or released.
	Holder *Holder `json:"holder,omitempty"`
	// Changed is when an apply or a hold last ended here, which outdates every
	// older plan but those of ChangedBy.
	Changed   time.Time `json:"changed,omitzero"`
	ChangedBy Ref       `json:"changed_by,omitzero"`
	// Watchers are the requests to wake when Holder or Changed changes.
	Watchers []Ref `json:"watchers,omitempty"`
}

// Holder is the request that holds a lock.
type Holder struct {
	Ref Ref `json:"ref"`
	// Name is the request as its forge writes it, such as "infra/prod!12".
	Name string `json:"name"`
	URL  string `json:"url"`
	// Unknown is true while an apply may still be running. Such a hold stops the
	// holder too, and outlasts a merge.
	Unknown bool `json:"unknown,omitempty"`
	// Unsaved is true while the holder has a state that its backend lacks. Such a hold outlasts a merge too.
	Unsaved bool `json:"unsaved,omitempty"`
}

// RootLock names the lock of a root in a repository.
func RootLock(ref Ref, root string) string { return rootLock + RootKey(ref, root) }

// StateLock names the lock of a state, whichever roots use it.
func StateLock(key string) string { return stateLock + key }

// GroupLock names the lock of a `lock` group.
func GroupLock(group string) string { return groupLock + group }

// IsGroupLock tells the locks that order applies, but stand for no infrastructure.
func IsGroupLock(name string) bool { return strings.HasPrefix(name, groupLock) }

// Lock returns the lock with a name.
func (tx *Tx) Lock(name string) *Lock { return mutable[Lock](tx, LockPrefix+name) }

// Stops reports whether the lock's hold keeps a request from applying.
func (l *Lock) Stops(ref Ref) bool {
	return l.Holder != nil && (l.Holder.Ref != ref || l.Holder.Unknown)
}
