package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

const (
	// newestRuns is how many of the latest runs are read, to find those that are in no queue.
	newestRuns = 50
	recentRuns = 8
)

// Status is what needs attention, and what is running.
type Status struct {
	// Missing and Tainted have the newest first.
	Missing, Tainted []Damage
	// Failed lists the runs that went wrong, and whose damage has not been fixed.
	Failed           []Run
	Tickets          []Ticket
	Running, Waiting []Run
	Held             []Held
	Drift            []record.Drift
	Freezes          []Freeze
	Tokens           []Token
	OfflineAgents    []OfflineAgent
	// Faults are the customers' files that cannot be used. Only an admin sees them.
	Faults []config.Fault
	// Recent lists the last runs that have ended.
	Recent []Run
}

// Ticket is a ticket that planwarden opened.
type Ticket struct {
	*record.Ticket
	Request Request
}

// Held is a merge request's hold on roots.
type Held struct {
	Hold
	Roots []string
	// UnsavedRoots are those of Roots whose state is not saved.
	UnsavedRoots []string
}

// Status returns how things stand now.
func (r *Reader) Status(ctx context.Context) (Status, error) {
	return read(ctx, r, func(l *lookup) Status {
		locks := l.locks()
		s := Status{Tickets: l.tickets(), Held: l.held(locks), Drift: l.drifts(), Freezes: l.freezes()}
		s.Tokens = l.tokens()
		s.OfflineAgents = l.offlineAgents()
		if l.viewer.Admin() {
			s.Faults = l.Config.Faults
		}
		l.addTrouble(&s, locks)
		for _, run := range l.current(locks) {
			switch {
			case run.Running():
				s.Running = append(s.Running, run)
			case run.Pending():
				s.Waiting = append(s.Waiting, run)
			case len(s.Recent) < recentRuns:
				s.Recent = append(s.Recent, run)
			}
		}
		slices.Reverse(s.Waiting)
		return s
	})
}

// current returns the latest runs, the runs in a lock's queue, and the scheduled runs, the newest first.
func (l *lookup) current(locks []record.Listed[record.Lock]) []Run {
	runs := l.runs(record.HistoryPrefix, Query{Limit: newestRuns}).Items
	// An /apply --in-window is in no lock's queue, and can wait for days.
	keys, err := l.Store.Waiting(l.ctx, record.RunQueue)
	l.fail(err)
	loadAccess(l, keys, refOf)
	for _, one := range locks {
		keys = append(keys, one.Record.Queue...)
	}
	for _, key := range keys {
		if run, ok := l.run(key); ok && run.Live() {
			runs = append(runs, run)
		}
	}
	return newestFirst(runs)
}

// newestFirst sorts runs, and removes duplicates.
func newestFirst(runs []Run) []Run {
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(b.Received.Compare(a.Received), strings.Compare(a.Key(), b.Key()))
	})
	return slices.CompactFunc(runs, func(a, b Run) bool { return a.Key() == b.Key() })
}

// addTrouble adds what is missing, tainted and failed in the roots that the viewer may read.
func (l *lookup) addTrouble(s *Status, locks []record.Listed[record.Lock]) {
	locks = slices.DeleteFunc(slices.Clone(locks), func(one record.Listed[record.Lock]) bool {
		untouched := one.Record.Changed.IsZero() && one.Record.Hold() == nil && len(one.Record.Missing) == 0
		return untouched || !strings.HasPrefix(one.Key, record.RootLockPrefix)
	})
	loadAccess(l, locks, func(one record.Listed[record.Lock]) record.Ref { return repoOf(rootKeyOf(one)) })
	for _, one := range locks {
		repo, path, _ := record.ParseRootKey(rootKeyOf(one))
		if !l.canRead(repo) {
			continue
		}
		root := l.rootHistory(repo, path, one.Record)
		s.Missing = append(s.Missing, l.missing(one.Record)...)
		s.Tainted = append(s.Tainted, l.tainted(root)...)
		for _, failed := range l.failures(root) {
			if run, ok := l.run(failed.Key()); ok {
				s.Failed = append(s.Failed, run)
			}
		}
	}
	slices.SortStableFunc(s.Missing, newestDamageFirst)
	slices.SortStableFunc(s.Tainted, newestDamageFirst)
	s.Failed = newestFirst(s.Failed)
}

func rootKeyOf(lock record.Listed[record.Lock]) string {
	return strings.TrimPrefix(lock.Key, record.RootLockPrefix)
}

// held lists the holds on roots by merge request, the oldest first.
func (l *lookup) held(locks []record.Listed[record.Lock]) (held []Held) {
	places := map[record.Ref]int{}
	for _, one := range locks {
		hold := l.hold(one.Record)
		if hold == nil || !strings.HasPrefix(one.Key, record.RootLockPrefix) {
			continue
		}
		i, ok := places[hold.Request.Ref]
		if !ok {
			i = len(held)
			held = append(held, Held{Hold: *hold})
			places[hold.Request.Ref] = i
		}
		_, path, _ := record.ParseRootKey(rootKeyOf(one))
		held[i].Roots = append(held[i].Roots, path)
		held[i].Unknown = held[i].Unknown || hold.Unknown
		if hold.Unsaved {
			held[i].Unsaved = true
			held[i].UnsavedRoots = append(held[i].UnsavedRoots, path)
		}
	}
	slices.SortStableFunc(held, func(a, b Held) int { return a.Since.Compare(b.Since) })
	return held
}

// tickets lists the open tickets, the newest first.
func (l *lookup) tickets() (tickets []Ticket) {
	open, err := record.OpenTickets(l.ctx, l.Store)
	l.fail(err)
	loadAccess(l, open, func(c *record.Ticket) record.Ref { return c.Ref })
	for _, c := range open {
		if l.canRead(c.Ref) {
			tickets = append(tickets, Ticket{Ticket: c, Request: l.request(c.Ref)})
		}
	}
	slices.SortStableFunc(tickets, func(a, b Ticket) int { return b.Opened.Compare(a.Opened) })
	return tickets
}
