package locks

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// BeginApply takes the locks of a root whose engine is about to start. A group's lock stays free,
// because its queue is enough.
func BeginApply(tx *lifecycle.Tx, names []string) {
	for _, name := range names {
		if !record.IsGroupLock(name) {
			move(tx, name, record.LockApplying)
		}
	}
}

// EndApply keeps other requests from applying until this one is merged, closed or released.
func EndApply(tx *lifecycle.Tx, names []string) {
	for _, name := range names {
		switch lock := tx.Records.Lock(name); {
		case !lock.HeldBy(tx.Ref) || lock.State == record.LockHeld:
		case record.IsGroupLock(name):
			move(tx, name, record.LockFree)
		default:
			move(tx, name, record.LockHeld)
		}
	}
}

// MarkUnknown blocks all applies under these locks, even those of this request, because its
// engine may still be running.
func MarkUnknown(tx *lifecycle.Tx, names []string) {
	for _, name := range names {
		move(tx, name, record.LockUnknown)
	}
}

// Release ends the request's holds on some locks, except those of an apply that is running or may be. It
// reports whether it ended any.
func Release(tx *lifecycle.Tx, names []string) bool { return free(tx, names, record.LockHeld) }

// ReleaseUnknown ends the request's holds for applies of unknown outcome, and reports whether there were any.
func ReleaseUnknown(tx *lifecycle.Tx) bool { return free(tx, tx.Request().Holds, record.LockUnknown) }

// ReleaseIfEnded ends the holds of a request that is merged or closed, once none of its applies runs.
func ReleaseIfEnded(tx *lifecycle.Tx) {
	r := tx.Request()
	if r.Ended() && !tx.Applying() && Release(tx, r.Holds) {
		tx.Audit(record.Audit{Event: record.EventRelease, Detail: string(r.Facts.State)})
	}
}

func free(tx *lifecycle.Tx, names []string, from record.LockState) (freed bool) {
	for _, name := range names {
		if lock := tx.Records.Lock(name); lock.HeldBy(tx.Ref) && lock.State == from {
			move(tx, name, record.LockFree)
			freed = true
		}
	}
	return freed
}

// MarkUnsaved records on a root's locks that its new state did not reach the backend. Until that state is pushed,
// everyone's plans would do its work again.
func MarkUnsaved(tx *lifecycle.Tx, root string, names []string) {
	for _, name := range names {
		if !record.IsGroupLock(name) {
			lock := tx.Records.Lock(name)
			lock.Unsaved = sets.Add(lock.Unsaved, record.UnsavedState{Ref: tx.Ref, Root: root})
			changed(tx, name)
		}
	}
}

// ClearUnsaved accepts a user's statement that the unsaved states of some of the request's roots have been pushed.
// It returns the roots that had an unsaved state. Only a command may call it.
func ClearUnsaved(tx *lifecycle.Tx, pushed func(root string) bool) (roots []string) {
	for _, name := range tx.Request().Holds {
		lock := tx.Records.Lock(name)
		before := len(lock.Unsaved)
		lock.Unsaved = slices.DeleteFunc(lock.Unsaved, func(u record.UnsavedState) bool {
			cleared := u.Ref == tx.Ref && pushed(u.Root)
			if cleared {
				roots = sets.Add(roots, u.Root)
			}
			return cleared
		})
		if len(lock.Unsaved) < before {
			changed(tx, name)
		}
	}
	return roots
}

func move(tx *lifecycle.Tx, name string, state record.LockState) {
	tx.Records.Lock(name).Become(state, tx.Ref)
	changed(tx, name)
}

// changed updates the request's list of holds, and wakes the requests that watch the lock.
func changed(tx *lifecycle.Tx, name string) {
	lock := tx.Records.Lock(name)
	r := tx.Request()
	r.Holds = sets.Set(r.Holds, name, lock.HeldBy(tx.Ref) || lock.UnsavedBy(tx.Ref))
	Touch(tx, name)
}

// MarkFingerprintUsed records that a plan with a fingerprint has destroyed something under these locks. It ignores "".
func MarkFingerprintUsed(tx *lifecycle.Tx, names []string, fingerprint string) {
	const kept = 200
	for _, name := range names {
		if lock := tx.Records.Lock(name); fingerprint != "" && !record.IsGroupLock(name) {
			lock.Spent = sets.Add(lock.Spent, fingerprint)
			lock.Spent = lock.Spent[max(0, len(lock.Spent)-kept):]
		}
	}
}
