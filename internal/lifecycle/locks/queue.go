// Package locks orders the runs that want a lock, and keeps a lock with the request that applied under it.
package locks

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Enqueue puts a run in the queues of exactly these locks, and returns the run that it must wait
// for, or nil. A run joins all of its queues in one commit, so they agree on the order and none can deadlock.
func Enqueue(tx *lifecycle.Tx, run *record.Run, names []string) (ahead *record.Run) {
	if !slices.Equal(run.Locks, names) {
		Dequeue(tx, run)
		run.Locks = names
	}
	for _, name := range names {
		lock := tx.Records.Lock(name)
		lock.Queue = sets.Add(lock.Queue, run.Key())
		if lock.Queue[0] != run.Key() {
			ahead = tx.Records.Run(lock.Queue[0])
		}
	}
	return ahead
}

// Dequeue takes a run out of all its queues, and wakes the runs that are now first in them.
func Dequeue(tx *lifecycle.Tx, run *record.Run) {
	for _, name := range run.Locks {
		lock := tx.Records.Lock(name)
		wasFirst := len(lock.Queue) > 0 && lock.Queue[0] == run.Key()
		lock.Queue = sets.Remove(lock.Queue, run.Key())
		if wasFirst && len(lock.Queue) > 0 {
			tx.Records.Wake(lifecycle.RunQueue, lock.Queue[0])
		}
	}
	run.Locks = nil
}

// Ahead returns another run that has the lock of a root or of its state, or nil.
func Ahead(tx *lifecycle.Tx, run *record.Run, names []string) *record.Run {
	for _, name := range names {
		queue := tx.Records.Lock(name).Queue
		if len(queue) > 0 && queue[0] != run.Key() && !record.IsGroupLock(name) {
			return tx.Records.Run(queue[0])
		}
	}
	return nil
}
