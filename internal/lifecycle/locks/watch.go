package locks

import (
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Watch sets whether the request is woken when one of these locks changes.
func Watch(tx *lifecycle.Tx, names []string, watching bool) {
	for _, name := range names {
		lock := tx.Records.Lock(name)
		lock.Watchers = sets.Set(lock.Watchers, tx.Ref, watching)
	}
}

// Touch records that the request has changed what these locks guard, or may have. That outdates the
// plans of all other requests.
func Touch(tx *lifecycle.Tx, names ...string) {
	for _, name := range names {
		lock := tx.Records.Lock(name)
		if !record.IsGroupLock(name) {
			lock.Changed = tx.Now()
			lock.ChangedBy = tx.Ref
		}
	}
	WakeWatchers(tx, names)
}

// WakeWatchers wakes the other requests that watch these locks.
func WakeWatchers(tx *lifecycle.Tx, names []string) {
	for _, name := range names {
		for _, watcher := range tx.Records.Lock(name).Watchers {
			if watcher != tx.Ref {
				tx.Records.Wake(lifecycle.ReconcileQueue, watcher.Key())
			}
		}
	}
}
