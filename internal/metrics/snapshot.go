package metrics

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// snapshot counts what the store holds at one time. Taking it reads no finished runs or delivered effects, so it does
// not slow down as history grows.
type snapshot struct {
	running, waiting, scheduled     int
	held, unknown                   int
	undeliveredTickets, openTickets int
	drifted, unchecked, freezes     int
	offlineAgents                   int
	missing, unsaved                int
	// tokenEnds is the earliest expiry of a token, by forge.
	tokenEnds map[string]time.Time
	// runs and effects are the keys of the unfinished runs and effects. A queue does not list a key while a worker is
	// processing it, so the next snapshot checks these keys again.
	runs, effects []string
}

func takeSnapshot(ctx context.Context, s store.Store, agents []string, last snapshot) (c snapshot, err error) {
	runs, runsErr := s.Waiting(ctx, lifecycle.RunQueue)
	effects, effectsErr := s.Waiting(ctx, lifecycle.OutboxQueue)
	queued, locksErr := c.countLocks(ctx, s)
	_, viewErr := record.View(ctx, s, func(tx *record.Tx) *snapshot {
		c.countRuns(tx, union(runs, queued, last.runs))
		c.countEffects(tx, union(effects, last.effects))
		c.countFreezes(tx)
		c.countOffline(tx, agents)
		c.noteTokens(tx)
		return &c
	})
	driftErr := c.countDrift(ctx, s)
	tickets, ticketsErr := record.OpenTickets(ctx, s)
	c.openTickets = len(tickets)
	return c, cmp.Or(runsErr, effectsErr, locksErr, viewErr, driftErr, ticketsErr)
}

// countLocks counts holds, missing resources and unsaved states. It returns the keys of the runs in the locks' queues.
func (c *snapshot) countLocks(ctx context.Context, s store.Store) (runs []string, err error) {
	for lock, err := range record.All[record.Lock](ctx, s, store.Span{Prefix: record.LockPrefix}) {
		if err != nil {
			return nil, err
		}
		runs = append(runs, lock.Record.Queue...)
		if !strings.HasPrefix(lock.Key, record.RootLockPrefix) {
			continue
		}
		c.missing += len(lock.Record.Missing)
		if len(lock.Record.Unsaved) > 0 {
			c.unsaved++
		}
		if hold := lock.Record.Hold(); hold != nil {
			c.held++
			if hold.Kind == record.HoldUnknown {
				c.unknown++
			}
		}
	}
	return runs, nil
}

func (c *snapshot) countRuns(tx *record.Tx, keys []string) {
	for _, key := range keys {
		switch run := tx.Run(key); {
		case run.Phase == record.Preparing && !run.Started.IsZero() && (run.Repair != nil || run.Restore != nil):
			c.running++ // Repairs and restores do their work in this phase.
		case run.Scheduled() && run.AwaitsOpening():
			c.scheduled++
		case run.Pending():
			c.waiting++
		case run.Phase == record.Started:
			c.running++
		default:
			continue
		}
		c.runs = append(c.runs, key)
	}
}

func (c *snapshot) countEffects(tx *record.Tx, keys []string) {
	for _, key := range keys {
		if effect := tx.Effect(key); effect.Pending() {
			c.effects = append(c.effects, key)
			if opensTicket(tx, key, effect.Want) {
				c.undeliveredTickets++
			}
		}
	}
}

// opensTicket reports whether an effect is about a ticket or a change that does not exist yet.
func opensTicket(tx *record.Tx, effectKey string, want record.Want) bool {
	ref, _, _ := record.ParseKey(effectKey) // It was read from the outbox.
	if want.Change != 0 {
		return tx.Change(ref, want.Change).Opened.IsZero()
	}
	return want.Ticket != nil && tx.Ticket(record.TicketKey(ref, want.Ticket.ID)).Opened.IsZero()
}

func (c *snapshot) countFreezes(tx *record.Tx) {
	for _, freeze := range *tx.Freezes() {
		if !freeze.Over(time.Now()) {
			c.freezes++
		}
	}
}

func (c *snapshot) countOffline(tx *record.Tx, agents []string) {
	c.offlineAgents = len(sets.Filter(agents, func(name string) bool { return !tx.Agent(name).Offline.IsZero() }))
}

func (c *snapshot) noteTokens(tx *record.Tx) {
	c.tokenEnds = map[string]time.Time{}
	for _, token := range *tx.TokenExpiries() {
		if earliest, known := c.tokenEnds[token.Forge]; !known || token.At.Before(earliest) {
			c.tokenEnds[token.Forge] = token.At
		}
	}
}

func (c *snapshot) countDrift(ctx context.Context, s store.Store) error {
	for drift, err := range record.All[record.Drift](ctx, s, store.Span{Prefix: record.DriftPrefix}) {
		if err != nil {
			return err
		}
		if drift.Record.Trouble != "" {
			// No root was planned, and the number of roots may be unknown, so count at least one.
			c.unchecked += max(drift.Record.Clean, 1)
		}
		for _, root := range drift.Record.Roots {
			if root.Failed {
				c.unchecked++
			} else {
				c.drifted++
			}
		}
	}
	return nil
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
