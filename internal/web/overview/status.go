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
	// newestRuns is how many runs are looked at for those that are in no line and no queue.
	newestRuns = 50
	recentRuns = 8
)

// Status is what needs a person, and what is under way.
type Status struct {
	// Missing and Tainted have the newest first.
	Missing, Tainted []Damage
	// Failed lists the runs that went wrong, and that nothing has put right since.
	Failed           []Run
	Tickets          []Ticket
	Running, Waiting []Run
	Held             []Held
	Drift            []record.Drift
	Freezes          []Freeze
	Tokens           []Token
	OfflineAgents    []OfflineAgent
	// Faults are the customers' files that cannot be used. Only an admin gets any.
	Faults []config.Fault
	// Recent lists the last runs that have ended.
	Recent []Run
}

// Ticket is a ticket of ours.
type Ticket struct {
	*record.Ticket
	Request Request
}

// Held is a request's hold on roots.
type Held struct {
	Hold
	Roots []string
	// UnsavedRoots are those of Roots whose state is not saved.
	UnsavedRoots []string
}

// Status returns how things stand now.
func (r *Reader) Status(ctx context.Context) (Status, error) {
	return read(ctx, r, func(l *look) Status {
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

// current returns the newest runs, all that stand in a line and all that wait for their time, the newest first.
func (l *look) current(locks []record.Listed[record.Lock]) []Run {
	runs := l.runs(record.HistoryPrefix, Query{Limit: newestRuns}).Items
	// An /apply --in-window stands in no line, and can wait for days.
	keys, err := l.Store.Waiting(l.ctx, record.RunQueue)
	l.fail(err)
	learn(l, keys, refOf)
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

// newestFirst also drops repeats.
func newestFirst(runs []Run) []Run {
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Or(b.Received.Compare(a.Received), strings.Compare(a.Key(), b.Key())) })
	return slices.CompactFunc(runs, func(a, b Run) bool { return a.Key() == b.Key() })
}

// addTrouble adds what is missing, tainted and failed in the roots that the viewer may read.
func (l *look) addTrouble(s *Status, locks []record.Listed[record.Lock]) {
	locks = slices.DeleteFunc(slices.Clone(locks), func(one record.Listed[record.Lock]) bool {
		untouched := one.Record.Changed.IsZero() && one.Record.Hold() == nil && len(one.Record.Missing) == 0
		return untouched || !strings.HasPrefix(one.Key, record.RootLockPrefix)
	})
	learn(l, locks, func(one record.Listed[record.Lock]) record.Ref { return repoOf(rootKeyOf(one)) })
	for _, one := range locks {
		repo, path, _ := record.ParseRootKey(rootKeyOf(one))
		if !l.sees(repo) {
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

// held has the oldest hold first.
func (l *look) held(locks []record.Listed[record.Lock]) (held []Held) {
	places := map[record.Ref]int{}
	for _, one := range locks {
		hold := l.hold(one.Record)
		if hold == nil || !strings.HasPrefix(one.Key, record.RootLockPrefix) {
			continue
		}
		i, ok := places[hold.Request.Ref]
		if !ok {
			i, held = len(held), append(held, Held{Hold: *hold})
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

// tickets has the newest first.
func (l *look) tickets() (tickets []Ticket) {
	open, err := record.OpenTickets(l.ctx, l.Store)
	l.fail(err)
	learn(l, open, func(c *record.Ticket) record.Ref { return c.Ref })
	for _, c := range open {
		if l.sees(c.Ref) {
			tickets = append(tickets, Ticket{Ticket: c, Request: l.request(c.Ref)})
		}
	}
	slices.SortStableFunc(tickets, func(a, b Ticket) int { return b.Opened.Compare(a.Opened) })
	return tickets
}
