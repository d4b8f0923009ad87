package bot

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// The queues whose keys are a request's, or start with one.
const (
	requestQueue = "requests"
	planQueue    = "plans"
	runQueue     = "runs"
	effectQueue  = "effects"
	// ticketQueue has a key for each live record.Case. One worker at a time has a key, which keeps a log in order.
	ticketQueue = "tickets"
)

// The queues whose keys are a repository's Ref, with the number 0.
const (
	driftQueue       = "drift-checks"
	driftReportQueue = "drift-reports"
)

const (
	// sweepQueue has a key for each forge.
	sweepQueue = "sweeps"
	// expiryQueue has one key.
	expiryQueue = "expiry"
)

// orphanQueue holds the runs that were declared unknown while their host was away.
func orphanQueue(host string) string { return "orphans-" + host }

// Run works until ctx ends, and then until the applies that have started are over.
func (b *Bot) Run(ctx context.Context) {
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for err := b.resume(ctx); err != nil; err = b.resume(ctx) {
		b.opts.Log.Error("waiting for the store", "error", err)
		if !retry.Sleep(ctx, time.Second) {
			return
		}
	}

	var queues sync.WaitGroup
	serve := func(until context.Context, list ...queue.Queue) {
		for _, q := range list {
			queues.Go(func() { b.workers.Serve(until, q) })
		}
	}
	// A shutdown ends these at once. Another replica, or the next start, does their work.
	queues.Go(func() { b.pruneDaily(ctx) })
	serve(ctx,
		queue.Queue{Name: planQueue, Parallel: b.opts.Config.ParallelPlans, Work: b.scoped((*scope).wakePlan)},
		queue.Queue{Name: ticketQueue, Parallel: 8, Work: b.scoped((*scope).wakeCase)},
		b.driftChecks(),
		b.driftReports(),
		queue.Queue{Name: sweepQueue, Parallel: 4, Work: b.sweep},
		queue.Queue{Name: expiryQueue, Parallel: 1, Work: b.expire},
	)
	// These go on for the applies that have started, which can still be cancelled and are still reported.
	serve(work,
		queue.Queue{Name: requestQueue, Parallel: 8, Work: b.scoped((*scope).wakeRequest)},
		queue.Queue{Name: runQueue, Parallel: 64, Sticky: true, Work: b.scoped((*scope).wakeRun)},
		queue.Queue{Name: orphanQueue(b.host), Parallel: 64, Sticky: true, Work: b.scoped((*scope).wakeRun)},
		queue.Queue{Name: effectQueue, Parallel: 32, Work: b.scoped((*scope).wakeEffect)},
	)

	<-ctx.Done()
	b.drain()
	stop()
	queues.Wait()
}

// driftChecks take none of the workers that plan requests.
func (b *Bot) driftChecks() queue.Queue {
	return queue.Queue{Name: driftQueue, Parallel: 1, Work: b.whileServed((*scope).wakeDrift)}
}

func (b *Bot) driftReports() queue.Queue {
	return queue.Queue{Name: driftReportQueue, Parallel: 4, Work: b.whileServed((*scope).wakeDriftReport)}
}

// resume notes the installation's first start, and wakes what should not wait.
// A shutdown does not cut it short: all that happens until the next start would be ignored.
func (b *Bot) resume(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	effects, err := b.opts.Store.Waiting(ctx, effectQueue)
	if err != nil {
		return fmt.Errorf("listing undelivered effects: %w", err)
	}
	return b.update(ctx, func(tx *record.Tx) error {
		if installation := tx.Installation(); installation.ID == "" {
			// Forges give a comment's time in whole seconds.
			*installation = record.Installation{ID: rand.Text(), Started: b.born.Truncate(time.Second)}
		}
		for _, key := range effects {
			tx.Wake(effectQueue, key)
		}
		tx.Wake(expiryQueue, "all")
		for name := range b.opts.Forges {
			tx.Wake(sweepQueue, name)
		}
		return nil
	})
}

// drain waits for the applies that have started. Those that take too long are
// interrupted, so that they save their state before a supervisor kills them.
func (b *Bot) drain() {
	b.stopping.Store(true)
	over, limits := func() bool { return b.applying.Load() == 0 }, b.opts.Config.Limits
	if over() {
		return
	}
	b.opts.Log.Info("waiting for running applies to end", "limit", limits.Drain)
	if !waitFor(limits.Drain, 100*time.Millisecond, over) {
		b.opts.Log.Warn("interrupting the applies that are still running", "grace", limits.Grace)
		b.overdue.Store(true)
		waitFor(limits.Grace+lockWait, 100*time.Millisecond, over)
	}
	// Their outcomes get a moment to be told. A second without a turn means that they are.
	last := int64(-1)
	waitFor(15*time.Second, time.Second, func() bool {
		quiet := b.working.Load() == 0 && b.turns.Load() == last
		last = b.turns.Load()
		return quiet
	})
}

// waitFor reports whether done came true within a time.
func waitFor(limit, every time.Duration, done func() bool) bool {
	for end := time.Now().Add(limit); !done(); time.Sleep(every) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}
