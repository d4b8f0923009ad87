package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

const (
	// failureNews is how long a failed apply is shown after its root was let go.
	failureNews = 7 * 24 * time.Hour
	// newestRuns is how many runs are looked at for those that wait in no lock's line.
	newestRuns = 50
	recentRuns = 8
)

// Status is what needs a person, and what is under way.
type Status struct {
	// Failed lists the applies that went wrong, and that nothing has mended since.
	Failed           []Run
	Tickets          []Ticket
	Running, Waiting []Run
	Held             []Held
	Drift            []record.Drift
	Freezes          []Freeze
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
}

// Status returns how things stand now.
func (r *Reader) Status(ctx context.Context) (Status, error) {
	return read(ctx, r, func(l *look) Status {
		locks := l.locks()
		s := Status{Failed: l.failures(locks), Tickets: l.tickets(), Held: l.held(locks), Drift: l.drifts(), Freezes: l.freezes()}
		for _, run := range l.current(locks) {
			switch {
			case run.Phase == record.Started:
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

// current returns the newest runs, and all that stand in a line, the newest first.
func (l *look) current(locks []record.Listed[record.Lock]) []Run {
	runs := l.runs(record.HistoryPrefix, Query{Limit: newestRuns}).Items
	for _, one := range locks {
		for _, key := range one.Record.Queue {
			if run, ok := l.run(key); ok {
				runs = append(runs, run)
			}
		}
	}
	return newestFirst(runs)
}

// newestFirst also drops repeats.
func newestFirst(runs []Run) []Run {
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Or(b.Received.Compare(a.Received), strings.Compare(a.Key(), b.Key())) })
	return slices.CompactFunc(runs, func(a, b Run) bool { return a.Key() == b.Key() })
}

func (l *look) failures(locks []record.Listed[record.Lock]) (failed []Run) {
	locks = slices.DeleteFunc(slices.Clone(locks), func(one record.Listed[record.Lock]) bool {
		return !strings.HasPrefix(one.Key, record.RootLockPrefix) || one.Record.Hold() == nil && l.now.Sub(one.Record.Changed) > failureNews
	})
	learn(l, locks, func(one record.Listed[record.Lock]) record.Ref { return repoOf(rootKeyOf(one)) })
	for _, one := range locks {
		repo, path, _ := record.ParseRootKey(rootKeyOf(one))
		if !l.sees(repo) {
			continue
		}
		if run, ok := l.lastRun(repo, path, func(run Run) bool { return run.Repair == nil }); ok && l.unmended(run, path, one.Record) {
			failed = append(failed, run)
		}
	}
	return newestFirst(failed)
}

// unmended reports whether the last apply on a root went wrong, and is still the last word there.
func (l *look) unmended(run Run, path string, lock *record.Lock) bool {
	if !run.WentWrong() {
		return false
	}
	request, step := l.tx.Request(run.Ref), run.Step(path)
	// A run can go wrong in one root after it succeeded in another, which then has nothing to mend.
	here := step != nil && step.Phase != record.Succeeded || request.LastRun == run.ID
	return here && (lock.Hold() != nil || request.Facts.Head == run.EndHead)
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
		held[i].Unsaved = held[i].Unsaved || hold.Unsaved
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
