package bot

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/planwarden/planwarden/bot/apply"
	"github.com/planwarden/planwarden/bot/deliver"
	"github.com/planwarden/planwarden/bot/intake"
	"github.com/planwarden/planwarden/bot/reconcile"
	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/migrate"
	"github.com/planwarden/planwarden/internal/lifecycle/recovery"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/ticket"
)

// Options are what a Bot is made from. All are required.
type Options struct {
	Config  *config.Server
	Store   store.Store
	Forges  map[string]forge.Forge
	Host    executor.Host
	Tickets func(ticket.Target) ticket.System
	Chat    deliver.Chat
	Marks   upkeep.Marks
	Tokens  []upkeep.Token
	// BackUp saves a copy of the store, before it is migrated.
	BackUp func(context.Context) error
	// Hide takes the secrets of Config out of a text.
	Hide    func(string) string
	Log     *slog.Logger
	Metrics work.Metrics
}

// Bot is one replica of the service.
type Bot struct {
	env     *work.Env
	backUp  func(context.Context) error
	tokens  []upkeep.Token
	born    time.Time
	pool    *queue.Pool
	guard   *upkeep.Guard
	intake  *intake.Worker
	apply   *apply.Worker
	deliver *deliver.Worker
	// ready is closed once the store has the current format.
	ready chan struct{}
}

// New makes a Bot. It touches no network.
func New(opts Options) (*Bot, error) {
	guard, err := upkeep.NewGuard(opts.Marks)
	if err != nil {
		return nil, err
	}
	b := &Bot{
		backUp: opts.BackUp, tokens: opts.Tokens, born: time.Now(), guard: guard, ready: make(chan struct{}),
		pool: queue.NewPool(opts.Store, opts.Config.Lease, opts.Log),
	}
	service := &lifecycle.Service{
		Store: opts.Store, Config: opts.Config, Now: time.Now, Hide: opts.Hide, Observer: opts.Metrics, Log: opts.Log,
		Committed: b.committed, Mark: guard.Mark,
	}
	b.env = &work.Env{Service: service, Forges: opts.Forges, Host: opts.Host, Tickets: opts.Tickets, Metrics: opts.Metrics}
	b.intake = &intake.Worker{Env: b.env}
	b.apply = &apply.Worker{Reconcile: reconcile.BeforeGates, Checkpoint: b.CheckStore}
	b.deliver = &deliver.Worker{Chat: opts.Chat}
	return b, nil
}

func (b *Bot) committed(queues ...string) {
	b.guard.NoteCommit()
	b.pool.Nudge(queues...)
}

// Open makes the store ready for work: it migrates it, checks it for lost records, and wakes what should not wait.
// It is called until it succeeds, and no more.
func (b *Bot) Open(ctx context.Context) error {
	if err := migrate.Run(ctx, b.env.Service, b.backUp); err != nil {
		return err
	}
	if err := b.CheckStore(ctx); err != nil {
		return err
	}
	if err := recovery.Resume(ctx, b.env.Service, b.born); err != nil {
		return err
	}
	close(b.ready)
	return nil
}

// CheckStore notices a store that has lost records, and makes it safe.
func (b *Bot) CheckStore(ctx context.Context) error { return b.guard.Check(ctx, b.env.Service) }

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

// Restored makes a store from a backup safe to serve.
func Restored(ctx context.Context, s store.Store) error {
	service := lifecycle.Offline(s, &config.Server{}, time.Now)
	// The backup that it comes from is its copy.
	if err := migrate.Run(ctx, service, func(context.Context) error { return nil }); err != nil {
		return err
	}
	since, err := recovery.Restored(ctx, service)
	if err == nil {
		time.Sleep(time.Until(since))
	}
	return err
}
