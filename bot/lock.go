package bot

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// line puts a run in the lines of exactly these locks, and returns the run
// that it must wait for, or nil. A run joins all of its lines in one commit, so
// they agree on the order and none can deadlock.
func (c change) line(run *record.Run, locks []string) (ahead *record.Run) {
	if !slices.Equal(run.Locks, locks) {
		for _, name := range run.Locks {
			lock := c.tx.Lock(name)
			if lock.Line = setMember(lock.Line, run.Key(), false); len(lock.Line) > 0 {
				c.tx.Wake(runQueue, lock.Line[0])
			}
		}
		run.Locks = locks
	}
	for _, name := range locks {
		lock := c.tx.Lock(name)
		if lock.Line = setMember(lock.Line, run.Key(), true); lock.Line[0] != run.Key() {
			ahead = c.tx.Run(lock.Line[0])
		}
	}
	return ahead
}

// contended reports whether a run other than this one has the lock of a root or its state.
func (c change) contended(run *record.Run, locks []string) bool {
	return slices.ContainsFunc(locks, func(name string) bool {
		line := c.tx.Lock(name).Line
		return len(line) > 0 && line[0] != run.Key() && !record.IsGroupLock(name)
	})
}

func (c change) outdateOthers(name string) {
	lock := c.tx.Lock(name)
	if !record.IsGroupLock(name) {
		lock.Changed, lock.ChangedBy = time.Now(), c.ref
	}
	for _, watcher := range lock.Watchers {
		if watcher != c.ref {
			c.tx.Wake(requestQueue, watcher.Key())
		}
	}
}

// overtaken reports whether another request has applied to a root, and let go
// of it, since the root's plan was asked for.
func (c change) overtaken(root gate.Root) bool {
	return root.Planned != nil && root.Holder == nil && slices.ContainsFunc(root.Planned.Locks, func(name string) bool {
		lock := c.tx.Lock(name)
		return lock.ChangedBy != c.ref && lock.Changed.After(root.Since)
	})
}

// watch has the request woken when the hold on a root that matters to it changes.
func (c change) watch() {
	wanted := map[string]bool{}
	for _, root := range c.roots() {
		for _, name := range root.LocksIn(c.ref) {
			wanted[name] = wanted[name] || c.request.Facts.State == forge.Open || !root.Done()
		}
	}
	for name, watching := range wanted {
		c.setWatching([]string{name}, watching)
	}
}

func (c change) setWatching(locks []string, watching bool) {
	for _, name := range locks {
		lock := c.tx.Lock(name)
		lock.Watchers = setMember(lock.Watchers, c.ref, watching)
	}
}
