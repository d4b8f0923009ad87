package sim

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
	"github.com/planwarden/planwarden/internal/ticket"
)

const (
	forgeName = "forge"
	repoPath  = "infra"
	poll      = time.Minute
	lease     = 10 * time.Second
)

// settings are how one world differs from another.
type settings struct {
	replicas int
	// agents is the size of the pool that serves the repository, or 0.
	agents    int
	approvals int
	// wholeSeconds is true for a forge that reports times in whole seconds.
	wholeSeconds bool
	// chatter is how many comments each request has from the start.
	chatter int
	// mergeAfterApply and applyAfterMerge are the repository's settings.
	mergeAfterApply, applyAfterMerge bool
	// manual names a root that is not planned by itself, and newRoot one that the target branch lacks.
	manual, newRoot string
	// changesFor turns change tickets and the CMDB on, windows has disruptive plans wait, and policy blocks some.
	changesFor      config.ChangeScope
	windows, policy bool
	// faults is how often a call fails, a webhook is lost or a process crashes. failures is how often an engine fails.
	faults, failures float64
}

func randomSettings(seed uint64) settings {
	rng := rand.New(rand.NewPCG(seed, 1))
	way := rng.IntN(10)
	return settings{
		replicas: 1 + rng.IntN(2), approvals: rng.IntN(2), wholeSeconds: rng.IntN(2) == 0,
		mergeAfterApply: way == 0, applyAfterMerge: way == 1,
		faults: []float64{0, 0.01, 0.04}[rng.IntN(3)], failures: []float64{0, 0.2, 0.5}[rng.IntN(3)],
		agents:     max(0, rng.IntN(8)-5),
		changesFor: []config.ChangeScope{0: config.ChangesForAll, 1: config.ChangesForDisruptive, 9: ""}[rng.IntN(10)],
		windows:    rng.IntN(8) == 0, policy: rng.IntN(6) == 0,
		chatter: []int{0, 0, 50}[rng.IntN(3)],
	}
}

// world is the service, all that it talks to, and the scheduler that lets one of them move at a time.
//
// A worker runs until it calls another service, and then waits in parked for the scheduler to let
// that call through. So only the seed decides the order, and the fakes need no locks.
type world struct {
	settings
	rng    *rand.Rand
	config *config.Server
	began  time.Time

	store    *memory.Store
	forge    *site
	cluster  *infrastructure
	services *services
	hosts    []*host
	// deliveries are the webhooks that are on their way.
	deliveries []forge.Hint
	// storeDown is when an outage of the store ends.
	storeDown time.Time
	frozen    condition
	turns     int
	repairs   int
	// turning is the engine that has last started or ended.
	turning *engine
	// conflicting, unless empty, is a head that conflicts with the target.
	conflicting string
	// onWebsState, unless empty, is a root that requests point at the state of web.
	onWebsState string
	// provisioner, unless empty, is a new provisioner that plans find in their code.
	provisioner string
	// rig, unless nil, is called with the next engine that starts.
	rig func(*engine)

	// working counts the turns that have not ended.
	working atomic.Int32
	mu      sync.Mutex
	parked  []*call
	// stirred wakes a scheduler that has nothing to do.
	stirred    chan struct{}
	violations []string

	history  strings.Builder
	happened map[string]bool
}

func newWorld(seed uint64, s settings) *world {
	w := &world{
		settings: s, rng: rand.New(rand.NewPCG(seed, 2)), began: time.Now(), store: memory.New(),
		stirred: make(chan struct{}, 1), happened: map[string]bool{}, cluster: newInfrastructure(),
		services: &services{machines: map[string]ticket.Machine{}},
	}
	w.config = &config.Server{
		Forges: map[string]config.Forge{forgeName: {}}, Poll: poll, Lease: lease, MaxPlanAge: 24 * time.Hour,
		ParallelPlans: 2, Limits: config.DefaultLimits, Chat: []config.Chat{{Kind: config.Slack}},
		Proxmox: &config.Proxmox{BackupStorage: "backups", BackupTimeout: time.Hour},
		Repos: []config.Repo{{
			Match: repoPath, Approvals: s.approvals, PlanDrafts: true,
			MergeAfterApply: s.mergeAfterApply, ApplyAfterMerge: s.applyAfterMerge,
		}},
	}
	w.config.Limits.CommandsPerMinute = 1000
	w.configureManagement(&w.config.Repos[0])
	w.forge = newSite(w)
	w.note("seed %d: %+v", seed, s)
	for i := range s.replicas {
		w.hosts = append(w.hosts, &host{world: w, name: string(rune('A' + i))})
	}
	if s.agents > 0 {
		w.addAgents()
	}
	for _, h := range w.hosts[:s.replicas] {
		h.start()
	}
	// Commands from before the first start are ignored, by design.
	w.runUntil(func() bool { return w.hosts[0].process != nil && w.hosts[0].process.open })
	return w
}

// note adds a line to the history.
func (w *world) note(format string, args ...any) {
	fmt.Fprintf(&w.history, "%9.3fs  ", time.Since(w.began).Seconds())
	fmt.Fprintf(&w.history, format, args...)
	w.history.WriteByte('\n')
}

// violate notes that an invariant does not hold.
func (w *world) violate(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
	w.note("VIOLATION: "+format, args...)
}

func (w *world) chance(p float64) bool { return p > 0 && w.rng.Float64() < p }

func pick[T any](w *world, list []T) T { return list[w.rng.IntN(len(list))] }

// moves lists all that can happen now, in an order that depends only on the seed. It also returns when more can happen.
func (w *world) moves() (moves []func(), next time.Time) {
	synctest.Wait()
	slices.SortFunc(w.parked,
		func(a, b *call) int { return cmp.Or(a.turn.id-b.turn.id, strings.Compare(a.what, b.what)) })
	for _, c := range w.parked {
		moves = append(moves, func() { w.resume(c) })
	}
	due, next := w.store.AllDue()
	later := func(at time.Time) bool {
		if at.After(time.Now()) && (next.IsZero() || at.Before(next)) {
			next = at
		}
		return at.After(time.Now())
	}
	for _, h := range w.hosts {
		switch p := h.process; {
		case h.isAgent:
			if up := w.serving(); h.connected() == nil && !later(h.restart) && len(up) > 0 {
				moves = append(moves, func() { h.connect(up) })
			}
		case p == nil && !later(h.restart):
			moves = append(moves, h.start)
		case p != nil && p.open && !later(w.storeDown):
			moves = append(moves, p.moves(due)...)
		}
		for _, e := range h.engines {
			if !e.ended && !e.waits && !later(e.next) {
				moves = append(moves, e.advance)
			}
		}
	}
	return moves, next
}

// step lets one thing happen. With nothing to do, it waits for no longer than patience, and reports false.
func (w *world) step(patience time.Duration) bool {
	moves, next := w.moves()
	if len(moves) == 0 {
		if !next.IsZero() {
			patience = min(patience, time.Until(next))
		}
		select {
		case <-w.stirred:
		case <-time.After(patience):
		}
		return false
	}
	if w.chance(w.faults / 8) {
		w.disaster()
	} else {
		pick(w, moves)()
	}
	// The move may draw random numbers too, so it goes first. Then the clock advances, so that
	// the move has its own time.
	synctest.Wait()
	time.Sleep(time.Duration(1+w.rng.IntN(4)) * time.Millisecond)
	return true
}

func (w *world) disaster() {
	switch h := pick(w, w.hosts); {
	case w.chance(0.2):
		w.storeDown = time.Now().Add(time.Duration(1+w.rng.IntN(5)) * time.Second)
		w.note("! the store is down until %.3fs", w.storeDown.Sub(w.began).Seconds())
	case h.connected() != nil:
		h.disconnect(w.absence(), w.chance(0.4))
	case h.process != nil:
		h.crash(w.chance(0.4))
	}
}

// longestHistory is far longer than any correct wait.
const longestHistory = 3 * time.Hour

// runUntil lets the world move until done is true.
func (w *world) runUntil(done func() bool) {
	for synctest.Wait(); !done() && len(w.violations) == 0; synctest.Wait() {
		if time.Since(w.began) > longestHistory || w.turns > 20_000 {
			w.violate("the queues never drain: %v", w.unfinished())
		}
		w.step(poll)
	}
}

// runFor lets the world move for a time.
func (w *world) runFor(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end) && len(w.violations) == 0; {
		w.step(time.Until(end))
	}
	synctest.Wait()
}

// unfinished lists the keys that are queued, except those of periodic jobs.
func (w *world) unfinished() (keys []string) {
	periodic := []string{lifecycle.PollQueue, lifecycle.ExpiryQueue, lifecycle.TicketQueue}
	due, _ := w.store.AllDue()
	for _, place := range w.store.Queued() {
		if !slices.Contains(periodic, place.Queue) && (slices.Contains(due, place) || !w.sleeps(place)) {
			keys = append(keys, place.Queue+" "+place.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// settle lets the world move until all work is done.
func (w *world) settle() {
	w.runUntil(func() bool {
		busy := func(h *host) bool {
			up := h.connected() != nil || h.process != nil && h.process.open
			return !up || h.running() != nil
		}
		idle := w.working.Load() == 0 && len(w.deliveries) == 0 && !slices.ContainsFunc(w.hosts, busy)
		return idle && len(w.unfinished()) == 0 && w.agentIsKnownOnline()
	})
}

// finish stops the faults, lets the poll find the lost webhooks, and checks invariant 5.
func (w *world) finish() {
	w.note("the faults stop")
	lostDeliveries := w.faults > 0 || w.happened["a request is deleted"]
	w.faults = 0
	w.failures = 0
	w.settle()
	if lostDeliveries {
		// Only every sixth poll lists all open requests.
		w.runFor(8 * poll)
		w.settle()
	} else if w.windows || w.changesFor != "" {
		// A window opens, and the change tickets are read again.
		w.runFor(2 * poll)
		w.settle()
	}
	if len(w.violations) == 0 {
		w.checkIncidents()
		w.checkTruth()
	}
}

// stop ends every goroutine.
func (w *world) stop() {
	for _, h := range w.hosts {
		if h.process != nil {
			h.process.kill()
		}
	}
	synctest.Wait()
}

func refOf(number int64) record.Ref {
	return record.Ref{Forge: forgeName, Repo: repoPath, Number: number}
}

// read looks at planwarden's records from outside.
func read[T any](w *world, look func(*record.Tx) T) T {
	found, err := record.View(context.Background(), w.store, look)
	if err != nil {
		panic(err)
	}
	return found
}
