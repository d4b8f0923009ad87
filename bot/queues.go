package bot

import (
	"context"
	"sync"
	"time"

	"github.com/planwarden/planwarden/bot/drift"
	"github.com/planwarden/planwarden/bot/planning"
	"github.com/planwarden/planwarden/bot/reconcile"
	"github.com/planwarden/planwarden/bot/schedule"
	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/migrate"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// maxTurns is the parallelism of a queue whose keys the scheduler chooses. It is never reached, because the scheduler
// applies the real limits.
const maxTurns = 4096

// Queues returns each queue with its worker. A shutdown stops the queues in untilShutdown at once, and another replica
// or the next start does their work. Those in untilDrained run until the started applies have ended.
func (b *Bot) Queues() (untilShutdown, untilDrained []queue.Queue) {
	// Each turn takes the workers of the configuration that is in force as it begins.
	now := b.current.Load
	with := func(of func(*workers) queue.Work) queue.Work {
		return func(ctx context.Context, t queue.Task) (time.Duration, error) { return of(now())(ctx, t) }
	}
	scoped := func(turn work.Turn) queue.Work {
		return with(func(w *workers) queue.Work { return w.Scoped(turn) })
	}
	type choose = func(*schedule.Scheduler, context.Context, []string, []string) string
	by := func(rule choose) func(context.Context, []string, []string) string {
		return func(ctx context.Context, due, running []string) string {
			return rule(now().scheduler, ctx, due, running)
		}
	}
	poll := with(func(w *workers) queue.Work { return w.intake.Poll })
	checkDrift := with(func(w *workers) queue.Work { return drift.Scheduled(w.Env) })
	expire := with(func(w *workers) queue.Work { return upkeep.Expire(w.Env, w.tokens) })
	deliver := with(func(w *workers) queue.Work { return w.Scoped(w.deliver.Turn) })
	plan, apply := scoped(work.Configured(planning.Turn)), scoped(work.Configured(b.apply.Turn))

	untilShutdown = []queue.Queue{
		{Name: lifecycle.DriftQueue, Parallel: maxTurns, Choose: by((*schedule.Scheduler).Drift), Work: checkDrift},
		{Name: lifecycle.TicketQueue, Parallel: 8, Work: scoped(work.Configured(upkeep.CheckTicket))},
		{Name: lifecycle.ChangeQueue, Parallel: 8, Work: scoped(work.Configured(upkeep.CheckChange))},
		{Name: lifecycle.ExpiryQueue, Parallel: 1, Work: expire},
	}
	untilDrained = []queue.Queue{
		{Name: lifecycle.PollQueue, Parallel: 4, Work: poll},
		{Name: lifecycle.ReconcileQueue, Parallel: 8, Work: scoped(reconcile.Turn)},
		{Name: lifecycle.PlanQueue, Parallel: maxTurns, Choose: by((*schedule.Scheduler).Plan), Work: plan},
		{
			Name: lifecycle.RunQueue, Parallel: maxTurns, Choose: by((*schedule.Scheduler).Run),
			Sticky: true, Work: apply,
		},
		{Name: lifecycle.OrphanQueue(b.env().Host.ID()), Parallel: 64, Sticky: true, Work: apply},
		{Name: lifecycle.OutboxQueue, Parallel: 32, Work: deliver},
	}
	return untilShutdown, untilDrained
}

// Run works until ctx ends, and then until the applies that have started are over.
func (b *Bot) Run(ctx context.Context) {
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if !b.awaitStore(ctx) {
		return
	}

	var all sync.WaitGroup
	serve := func(until context.Context, queues []queue.Queue) {
		for _, q := range queues {
			all.Go(func() { b.pool.Serve(until, q) })
		}
	}
	untilShutdown, untilDrained := b.Queues()
	serve(ctx, untilShutdown)
	serve(working, untilDrained)
	all.Go(func() { upkeep.PruneDaily(ctx, b.env) })
	all.Go(func() { b.guard.Watch(working, b.env().Service) })
	all.Go(func() { b.takeMigratedRuns(ctx) })
	all.Go(func() { b.WatchAgents(working) })

	<-ctx.Done()
	b.drain()
	stop()
	all.Wait()
}

// awaitStore calls Open until it succeeds, and reports whether it has.
func (b *Bot) awaitStore(ctx context.Context) bool {
	// Even during a shutdown, Open gets a moment to record the time of the first start. Without that record, the next
	// start would ignore all that happened in between.
	const grace = 5 * time.Second
	opening, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	for {
		err := b.Open(opening)
		if err == nil {
			return true
		}
		b.env().Log.Error("waiting for the store", "error", err)
		if !retry.Sleep(ctx, time.Second) {
			return false
		}
	}
}

// takeMigratedRuns takes over the runs that had started before the migration, once the earlier release has stopped
// following them.
func (b *Bot) takeMigratedRuns(ctx context.Context) {
	if running, err := migrate.StillRunning(ctx, b.env().Service); err == nil && !running {
		return
	}
	take := func(ctx context.Context, t queue.Task) (time.Duration, error) {
		if taken, err := migrate.TakeRun(ctx, b.env().Service, t.Key, b.env().Host.ID()); taken || err != nil {
			return 0, err
		}
		return time.Second, nil
	}
	b.pool.Serve(ctx, queue.Queue{Name: migrate.OldRunQueue, Parallel: 1, Work: take})
}
