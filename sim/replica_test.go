package sim

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/bot"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

var (
	errFault = errors.New("the connection broke")
	errDead  = errors.New("the process is gone")
)

// host is a machine. Its engines and its mark outlast a process of the service.
type host struct {
	*world
	name    string
	mark    record.Mark
	engines []*engine
	// process is nil until restart.
	process *process
	restart time.Time
	// An agent's machine has no process of the service. It has a session with such a process instead.
	isAgent bool
	session *session
}

func (h *host) Load() (record.Mark, error) { return h.mark, nil }

func (h *host) Save(mark record.Mark) error {
	h.mark = mark
	return nil
}

// running returns an engine that is at work, or nil.
func (h *host) running() *engine {
	if i := slices.IndexFunc(h.engines, func(e *engine) bool { return !e.ended }); i >= 0 {
		return h.engines[i]
	}
	return nil
}

// process is the service from one start until it stops.
type process struct {
	*host
	ctx    context.Context
	cancel func()
	bot    *bot.Bot
	log    *slog.Logger
	queues map[string]queue.Queue
	// open is true once its store is ready.
	open   bool
	tasks  map[memory.Place]queue.Task
	claims map[store.Claim]bool
}

func (h *host) start() {
	p := &process{
		host: h, queues: map[string]queue.Queue{}, tasks: map[memory.Place]queue.Task{}, claims: map[store.Claim]bool{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.log = slog.New(alarms{p})
	p.bot, _ = bot.New(bot.Options{ // Only a mark that cannot be read fails it.
		Setup: bot.Setup{
			Config: h.config, Forges: map[string]forge.Forge{forgeName: forgeClient{process: p}}, Host: executorHost{p},
			Tickets: ticketSystems{p}, Chat: chatClient{p},
			Hide: func(text string) string { return text },
		},
		Store: storeClient{h.store, p}, Agents: p, Marks: h, Log: p.log, Metrics: unmeasured{},
	})
	untilShutdown, untilDrained := p.bot.Queues()
	for _, q := range slices.Concat(untilShutdown, untilDrained) {
		p.queues[q.Name] = q
	}
	h.process = p
	h.note("%s starts", h.name)
	p.spawn("start", func(ctx context.Context) {
		for p.bot.Open(ctx) != nil {
			if !retry.Sleep(ctx, time.Second) {
				return
			}
		}
		p.open = true
		if p.agents > 0 {
			p.working.Add(-1) // This goes on for good, and is no work to wait for.
			defer p.working.Add(1)
			p.stir()
			p.bot.WatchAgents(ctx)
		}
	})
}

// crash ends the process. A power cut also ends its engines, and may take the end of their logs.
func (h *host) crash(powerCut bool) {
	away := h.absence()
	h.note("! %s crashes for %s (power cut: %t)", h.name, away, powerCut)
	for claim := range h.process.claims {
		_ = h.store.Extend(context.Background(), claim, lease) // It is the process's own.
	}
	h.process.kill()
	h.process = nil
	h.leave(away, powerCut)
}

// absence returns how long an outage lasts: less than one lease, or several leases.
func (w *world) absence() time.Duration { return pick(w, []time.Duration{time.Second, 3 * lease}) }

// leave takes a machine out of reach for a time.
func (h *host) leave(away time.Duration, powerCut bool) {
	h.cluster.noteCrash(h)
	h.restart = time.Now().Add(away)
	for _, e := range h.engines {
		e.orphaned = true
		if powerCut && !e.ended {
			e.die(h.chance(0.5))
		}
	}
}

func (p *process) kill() {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parked = slices.DeleteFunc(p.parked, func(c *call) bool {
		if c.turn.process == p {
			c.answer <- fails
		}
		return c.turn.process == p
	})
}

func (p *process) dead() bool { return p.ctx.Err() != nil }

// turn is one goroutine's piece of work.
type turn struct {
	id      int
	name    string
	process *process
	began   time.Time
}

type turnKey struct{}

func turnOf(ctx context.Context) *turn { return ctx.Value(turnKey{}).(*turn) }

func (p *process) spawn(name string, work func(context.Context)) {
	p.turns++
	t := &turn{id: p.turns, name: name, process: p, began: time.Now()}
	p.working.Add(1)
	go func() {
		work(context.WithValue(p.ctx, turnKey{}, t))
		p.working.Add(-1)
		p.stir()
	}()
}

func (w *world) stir() {
	select {
	case w.stirred <- struct{}{}:
	default:
	}
}

// moves lists the keys and the webhook that the process could take.
func (p *process) moves(due []memory.Place) (moves []func()) {
	for _, place := range due {
		q, served := p.queues[place.Queue]
		if served && (q.Choose == nil || q.Choose(p.ctx, []string{place.Key}, nil) != "") {
			moves = append(moves, func() { p.take(place) })
		}
	}
	if len(p.deliveries) > 0 {
		moves = append(moves, p.receive)
	}
	return moves
}

// take does what queue.Pool does with a key. Its claim lasts for as long as the process.
func (p *process) take(place memory.Place) {
	q, task := p.queues[place.Queue], p.tasks[place]
	task.Key = place.Key
	claim := p.store.Take(place, longestHistory)
	p.claims[claim] = true
	p.spawn(place.Queue+" "+strings.Replace(place.Key, refOf(0).RepoKey()+":", "#", 1), func(ctx context.Context) {
		next, task := queue.Try(ctx, q, task, p.log)
		for q.KeepsClaim(task, next) && retry.Sleep(ctx, time.Until(next)) {
			next, task = queue.Try(ctx, q, task, p.log)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.dead() {
			p.tasks[place] = task
			delete(p.claims, claim)
			_ = p.store.Finish(ctx, claim, next) // It is the process's own.
		}
	})
}

// receive takes any webhook that is on its way. The webhook may be lost, or come again.
func (p *process) receive() {
	i := p.rng.IntN(len(p.deliveries))
	hint := p.deliveries[i]
	if !p.chance(2 * p.faults) {
		p.deliveries = slices.Delete(p.deliveries, i, i+1)
	}
	if p.chance(2 * p.faults) {
		p.note("! a delivery about #%d is lost", hint.Number)
		return
	}
	p.spawn("delivery", func(ctx context.Context) { _ = p.bot.Wake(ctx, forgeName, hint) }) // No forge tries again.
}

// fate is the outcome that the scheduler chooses for a call.
type fate int

const (
	succeeds fate = iota
	fails
	losesItsAnswer
)

var mishaps = []fate{fails, losesItsAnswer}

// call is a worker that waits to call another service.
type call struct {
	turn   *turn
	what   string
	answer chan fate
}

// call waits for the scheduler, and then has the other service do its part.
func (p *process) call(ctx context.Context, what string, do func() error) error {
	c := &call{turn: turnOf(ctx), what: what, answer: make(chan fate, 1)}
	p.mu.Lock()
	if p.dead() {
		c.answer <- fails
	} else {
		p.parked = append(p.parked, c)
	}
	p.mu.Unlock()
	p.stir()
	switch fate := <-c.answer; {
	case p.dead():
		return errDead
	case ctx.Err() != nil:
		return ctx.Err()
	case fate == fails:
		return errFault
	case fate == losesItsAnswer:
		_ = do() // Nobody hears of it.
		return errFault
	}
	return do()
}

// resume lets a call through.
func (w *world) resume(c *call) {
	w.parked = slices.DeleteFunc(w.parked, func(other *call) bool { return other == c })
	fate := succeeds
	if w.chance(w.faults) {
		fate = pick(w, mishaps)
		w.note("! %s, %s: %s %s",
			c.turn.process.name, c.turn.name, c.what, []string{"", "fails", "loses its answer"}[fate])
	}
	c.answer <- fate
}

// storeClient is a process's client of the store. Only a commit waits for the scheduler.
type storeClient struct {
	store.Store
	p *process
}

func (s storeClient) reachable() error {
	if s.p.dead() || time.Now().Before(s.p.storeDown) {
		return errFault
	}
	return nil
}

func (s storeClient) Get(ctx context.Context, key string) (store.Record, error) {
	if err := s.reachable(); err != nil {
		return store.Record{}, err
	}
	return s.Store.Get(ctx, key)
}

func (s storeClient) Commit(ctx context.Context, change store.Change) error {
	return s.p.call(ctx, "a commit", func() error {
		if err := s.reachable(); err != nil {
			return err
		}
		err := s.Store.Commit(ctx, change)
		if err == nil {
			s.p.noteAudit(change)
		}
		return err
	})
}

// noteAudit copies the audit entries of a commit to the history.
func (p *process) noteAudit(change store.Change) {
	var keys []string
	for key := range change.Put {
		if strings.HasPrefix(key, record.AuditPrefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, entry := range read(p.world, func(tx *record.Tx) []*record.Audit { return tx.AuditEntries(keys) }) {
		detail := entry.Detail
		for _, refusal := range entry.Refusals {
			detail += " " + string(refusal.Kind)
		}
		p.note("    %s: #%d, comment %d: %s %s", p.name, entry.Ref.Number, entry.Comment, entry.Event, detail)
		if entry.Event == record.EventScheduled {
			p.cluster.run(record.RunKey(entry.Ref, entry.Comment)).scheduled = time.Now()
		}
		if entry.Event == string(record.Unknown) {
			p.happened["an outcome is unknown"] = true
		}
	}
}

// alarms turns a worker's panic, and work that is given up, into violations.
type alarms struct{ p *process }

func (alarms) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (a alarms) WithAttrs([]slog.Attr) slog.Handler             { return a }
func (a alarms) WithGroup(string) slog.Handler                  { return a }

func (a alarms) Handle(_ context.Context, r slog.Record) error {
	line := r.Message
	r.Attrs(func(attr slog.Attr) bool {
		line += " " + attr.String()
		return true
	})
	if r.Level >= slog.LevelError || strings.Contains(line, "panic") {
		a.p.violate("%s logs: %s", a.p.name, line)
	}
	return nil
}

type unmeasured struct{}

func (unmeasured) Planned(*record.Plan, time.Time) {}
func (unmeasured) RunEnded(*record.Run)            {}
func (unmeasured) DestructiveFailure()             {}
func (unmeasured) EffectFailed(record.Want)        {}
func (unmeasured) Polled(string)                   {}
