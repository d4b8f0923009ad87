package bot

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/bot/apply"
	"github.com/planwarden/planwarden/bot/deliver"
	"github.com/planwarden/planwarden/bot/intake"
	"github.com/planwarden/planwarden/bot/reconcile"
	"github.com/planwarden/planwarden/bot/schedule"
	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/migrate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/recovery"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
)

// Options are what a Bot is made from. All are required.
type Options struct {
	Setup
	Store  store.Store
	Agents executor.Agents
	Marks  upkeep.Marks
	// BackUp saves a copy of the store, before it is migrated.
	BackUp  func(context.Context) error
	Log     *slog.Logger
	Metrics work.Metrics
}

// Setup is a configuration, and the services that are made from it.
type Setup struct {
	Config  *config.Server
	Forges  map[string]forge.Forge
	Host    executor.Host
	Tickets work.Tickets
	Chat    deliver.Chat
	Tokens  []upkeep.Token
	// Hide masks the secrets of Config in a text.
	Hide func(string) string
}

// Bot is one replica of the service.
type Bot struct {
	opts  Options
	born  time.Time
	pool  *queue.Pool
	guard *upkeep.Guard
	apply *apply.Worker
	// These fields keep their values across a reload.
	presence upkeep.Presence
	turns    work.Turns
	memo     record.Memo

	current atomic.Pointer[workers]
	// ready is closed once the store has the current format.
	ready chan struct{}
}

// workers are the workers that were made from one Setup.
type workers struct {
	*work.Env
	tokens    []upkeep.Token
	intake    *intake.Worker
	deliver   *deliver.Worker
	scheduler *schedule.Scheduler
}

// New makes a Bot. It touches no network.
func New(opts Options) (*Bot, error) {
	guard, err := upkeep.NewGuard(opts.Marks)
	if err != nil {
		return nil, err
	}
	b := &Bot{
		opts: opts, born: time.Now(), guard: guard, ready: make(chan struct{}),
		pool: queue.NewPool(opts.Store, opts.Config.Lease, opts.Log),
	}
	b.apply = &apply.Worker{Reconcile: reconcile.BeforeGates, Checkpoint: b.beforeEngine}
	b.use(opts.Setup)
	return b, nil
}

func (b *Bot) use(setup Setup) {
	service := &lifecycle.Service{
		Store: b.opts.Store, Config: setup.Config, Now: time.Now, Hide: setup.Hide, Observer: b.opts.Metrics,
		Log: b.opts.Log, Committed: b.committed, Mark: b.guard.Mark,
	}
	env := &work.Env{
		Service: service, Forges: setup.Forges, Host: setup.Host, Agents: b.opts.Agents, Presence: &b.presence,
		Tickets: setup.Tickets, Metrics: b.opts.Metrics, Turns: &b.turns,
	}
	b.current.Store(&workers{
		Env: env, tokens: setup.Tokens, intake: &intake.Worker{Env: env, Memo: &b.memo},
		deliver: &deliver.Worker{Chat: setup.Chat}, scheduler: schedule.New(env),
	})
}

func (b *Bot) env() *work.Env { return b.current.Load().Env }

// Reload makes all later turns use another Setup. Turns that are running, such as an apply, keep the old one. The new
// Setup must have the same lease and the same host ID.
func (b *Bot) Reload(ctx context.Context, setup Setup) {
	b.use(setup)
	err := b.awaitReady(ctx)
	if err == nil {
		err = recovery.Reloaded(ctx, b.env().Service)
	}
	if err != nil {
		b.opts.Log.Warn("open merge requests get the new configuration only at their next event", "error", err)
	}
}

func (b *Bot) committed(queues ...string) {
	b.guard.NoteCommit()
	b.pool.Nudge(queues...)
}

// Open makes the store ready for work: it migrates the store, checks it for lost records, and wakes the work that a
// restart interrupted. Call it again after an error, but not after a success.
func (b *Bot) Open(ctx context.Context) error {
	if err := migrate.Run(ctx, b.env().Service, b.opts.BackUp); err != nil {
		return err
	}
	if err := b.CheckStore(ctx); err != nil {
		return err
	}
	if err := recovery.Resume(ctx, b.env().Service, b.born); err != nil {
		return err
	}
	close(b.ready)
	return nil
}

// CheckStore freezes every apply if the store has lost records.
func (b *Bot) CheckStore(ctx context.Context) error { return b.guard.Check(ctx, b.env().Service) }

// beforeEngine runs after a step was committed as started. It fails if the store has lost that commit, and makes sure
// that a later loss will be noticed. Otherwise the step could be applied twice.
func (b *Bot) beforeEngine(ctx context.Context) error {
	if err := b.guard.Checkpoint(ctx, b.env().Service); err != nil {
		return err
	}
	return recovery.CheckIntact(ctx, b.env().Service)
}

// readyWait is how long a caller waits for Open.
const readyWait = 3 * time.Second

var errNotReady = errors.New("planwarden is still waiting for its store, or migrating it")

// awaitReady keeps callers from writing to a store that is not migrated yet.
func (b *Bot) awaitReady(ctx context.Context) error {
	select {
	case <-b.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(readyWait):
		return errNotReady
	}
}

// Restored prepares a store that was restored from a backup, so that no old command runs again.
func Restored(ctx context.Context, s store.Store) error {
	service := lifecycle.Offline(s, &config.Server{}, time.Now)
	// No copy is needed before the migration, since the backup still exists.
	if err := migrate.Run(ctx, service, func(context.Context) error { return nil }); err != nil {
		return err
	}
	since, err := recovery.Restored(ctx, service)
	if err == nil {
		time.Sleep(time.Until(since))
	}
	return err
}
