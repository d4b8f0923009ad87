package record

import (
	"slices"
	"strings"
	"time"
)

// LockState says who may apply under a lock.
type LockState string

// The states of a lock.
const (
	// LockFree lets any request apply.
	LockFree LockState = ""
	// LockApplying means that a run of the holder has started an engine, and has not ended.
	LockApplying LockState = "applying"
	// LockHeld means that the holder has applied, and is not merged, closed or released.
	LockHeld LockState = "held"
	// LockUnknown means that an apply may still be running. It blocks the holder too, and remains after a merge.
	LockUnknown LockState = "unknown"
)

// LockTransitions are the allowed transitions of a lock. A group's lock is never held, so it only goes from
// free to unknown and back.
var LockTransitions = Transitions[LockState]{
	LockFree:     {LockApplying, LockUnknown},
	LockApplying: {LockHeld, LockUnknown},
	LockHeld:     {LockApplying, LockUnknown, LockFree},
	LockUnknown:  {LockHeld, LockFree},
}

// Lock orders the applies to a root, a state or a group. It never expires.
type Lock struct {
	State LockState `json:"state,omitempty"`
	// Holder is zero while the lock is free.
	Holder Ref `json:"held_by,omitzero"`
	// Unsaved lists the applies whose new state did not reach the backend. While it is not empty, nobody can apply
	// under this lock, whatever State is. Only a command clears it.
	Unsaved []UnsavedState `json:"unsaved,omitempty"`
	// Missing lists the resources that are missing from this root or state.
	Missing []Missing `json:"missing,omitempty"`
	// Restored has the last restore of each guest. The cluster's tasks do not say which archive a restore used.
	Restored []LastRestore `json:"restored,omitempty"`
	// Spent lists the fingerprints of the latest plans that have destroyed something under this lock.
	Spent []string `json:"spent,omitempty"`
	// Queue lists the keys of the runs that want the lock, in order. The first run has the lock.
	Queue []string `json:"line,omitempty"`
	// Changed is when an apply or a hold last began or ended under this lock. Every older plan is outdated, except
	// those of the request ChangedBy.
	Changed   time.Time `json:"changed,omitzero"`
	ChangedBy Ref       `json:"changed_by,omitzero"`
	// Watchers are the requests to wake when the lock changes.
	Watchers []Ref `json:"watchers,omitempty"`
}

// UnsavedState names the request and the root whose apply could not save its state.
type UnsavedState struct {
	Ref  Ref    `json:"ref"`
	Root string `json:"root"`
}

// HoldKind is why a request has a lock.
type HoldKind string

// The kinds of hold.
const (
	HoldUnmerged HoldKind = "unmerged"
	HoldApplying HoldKind = "applying"
	HoldUnsaved  HoldKind = "unsaved"
	HoldUnknown  HoldKind = "unknown"
)

// Hold is a request's claim on a lock.
type Hold struct {
	By   Ref      `json:"by"`
	Kind HoldKind `json:"kind"`
}

// MoreSerious returns the hold that people must deal with first. Either may be nil.
func MoreSerious(a, b *Hold) *Hold {
	order := []HoldKind{HoldUnmerged, HoldApplying, HoldUnsaved, HoldUnknown}
	if a == nil || b != nil && slices.Index(order, b.Kind) > slices.Index(order, a.Kind) {
		return b
	}
	return a
}

// RootLock names the lock of a root in a repository.
func RootLock(ref Ref, root string) string { return rootLock + RootKey(ref, root) }

// StateLock names the lock of a state, whichever roots use it.
func StateLock(key string) string { return stateLock + key }

// GroupLock names the lock of a `lock` group. It drops a leading "@", which marks the locks of an agent.
func GroupLock(group string) string { return groupLock + strings.TrimLeft(group, "@") }

// IsStateLock reports whether a name is that of a state's lock.
func IsStateLock(name string) bool { return strings.HasPrefix(name, stateLock) }

// IsGroupLock reports whether a name is that of a group's lock. Such a lock orders applies, but guards no
// infrastructure of its own.
func IsGroupLock(name string) bool { return strings.HasPrefix(name, groupLock) }

// Lock returns the lock with a name.
func (tx *Tx) Lock(name string) *Lock { return mutable[Lock](tx, LockPrefix+name) }

// Become moves the lock to a state, with a request as its holder.
func (l *Lock) Become(state LockState, holder Ref) {
	if l.State != LockFree && l.Holder != holder {
		panic(holder.Key() + " cannot change a lock that " + l.Holder.Key() + " holds")
	}
	LockTransitions.move("a lock", &l.State, state)
	l.Holder = holder
	if state == LockFree {
		l.Holder = Ref{}
	}
}

// HeldBy reports whether a request is the holder.
func (l *Lock) HeldBy(ref Ref) bool { return l.State != LockFree && l.Holder == ref }

// UnsavedBy reports whether an apply of a request could not save its state here.
func (l *Lock) UnsavedBy(ref Ref) bool {
	return slices.ContainsFunc(l.Unsaved, func(u UnsavedState) bool { return u.Ref == ref })
}

// Hold returns the most serious hold on the lock, or nil.
func (l *Lock) Hold() *Hold {
	switch {
	case l.State == LockUnknown:
		return &Hold{By: l.Holder, Kind: HoldUnknown}
	case len(l.Unsaved) > 0:
		return &Hold{By: l.Unsaved[0].Ref, Kind: HoldUnsaved}
	case l.State == LockApplying:
		return &Hold{By: l.Holder, Kind: HoldApplying}
	case l.State == LockHeld:
		return &Hold{By: l.Holder, Kind: HoldUnmerged}
	}
	return nil
}

// HoldAgainst returns the hold that keeps a request from applying, or nil.
func (l *Lock) HoldAgainst(ref Ref) *Hold {
	hold := l.Hold()
	if hold != nil && hold.By == ref && (hold.Kind == HoldApplying || hold.Kind == HoldUnmerged) {
		return nil
	}
	return hold
}
