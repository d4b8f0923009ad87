package overview

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Hold keeps all other merge requests from applying.
type Hold struct {
	Request Request
	// Since is zero for a group.
	Since time.Time
	// Unknown is true while an apply may still be running.
	Unknown bool
	// Unsaved is true while the backend lacks the state that an apply left.
	Unsaved bool
}

// Lock is the lock of a root, a state or a group. It is held, or runs are waiting for it.
type Lock struct {
	Name string
	// Kind is "root", "state" or "group". Subject is the root's path, or the name of the state or group.
	Kind, Subject string
	Hold          *Hold
	// Line has the keys of the runs that want the lock, in order.
	Line []string
}

// Locks lists the locks in use, by name. Holders and runs that the viewer may
// not read are left out, and so is a lock of which nothing else remains.
func (r *Reader) Locks(ctx context.Context, q Query) (Page[Lock], error) {
	return read(ctx, r, func(l *lookup) Page[Lock] {
		var locks []Lock
		for _, one := range l.locks() {
			name := strings.TrimPrefix(one.Key, record.LockPrefix)
			if !slices.ContainsFunc(parties(one.Record), func(ref record.Ref) bool { return l.picks(q, ref) }) {
				continue
			}
			lock := Lock{Name: name, Hold: l.hold(one.Record)}
			lock.Kind, lock.Subject, _ = strings.Cut(name, ":")
			if lock.Kind == "root" {
				_, lock.Subject, _ = record.ParseRootKey(lock.Subject)
			}
			lock.Line = slices.DeleteFunc(one.Record.Queue, func(key string) bool { return !l.canRead(refOf(key)) })
			locks = append(locks, lock)
		}
		return paginate(l, locks, record.LockPrefix, q, func(lock Lock) string { return lock.Name })
	})
}

func (l *lookup) locks() []record.Listed[record.Lock] {
	locks := all[record.Lock](l, record.LockPrefix)
	var refs []record.Ref
	for _, one := range locks {
		refs = append(refs, parties(one.Record)...)
	}
	loadAccess(l, refs, itself)
	return locks
}

// parties lists the merge requests that hold a lock or are waiting for it.
func parties(lock *record.Lock) (refs []record.Ref) {
	if hold := lock.Hold(); hold != nil {
		refs = append(refs, hold.By)
	}
	for _, key := range lock.Queue {
		refs = append(refs, refOf(key))
	}
	return refs
}

func (l *lookup) hold(lock *record.Lock) *Hold {
	hold := lock.Hold()
	if hold == nil || !l.canRead(hold.By) {
		return nil
	}
	unknown := hold.Kind == record.HoldUnknown
	unsaved := lock.UnsavedBy(hold.By)
	return &Hold{Request: l.request(hold.By), Since: lock.Changed, Unknown: unknown, Unsaved: unsaved}
}
