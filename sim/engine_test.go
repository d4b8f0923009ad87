package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// infrastructure is the cluster and the state backend, and what really happened in every run.
type infrastructure struct {
	roots map[string]*rootTruth
	// plans are the saved plans, by ID.
	plans map[string]*savedPlan
	runs  map[string]*runTruth
	// archives has the guest in each backup.
	archives map[string]guest
}

type rootTruth struct {
	// live is what the cluster has, and state what the backend does. serial counts the state's changes.
	live, state guests
	serial      int
	// backedUp is true for a guest that has a backup, and was not created again since.
	backedUp [2]bool
	// missing has, for a guest that was destroyed and not replaced, the engine that did it.
	missing [2]*engine
	// excused is true once someone has written a command that may dismiss a missing guest.
	excused [2]bool
	// restoring, unless nil, is the process that restores a guest here.
	restoring *process
	// unsaved, unless nil, is the engine whose state the backend lacks.
	unsaved *engine
	// last is the last engine that changed the root.
	last *engine
}

type savedPlan struct {
	*record.Plan
	wanted guests
	serial int
	found  *plan.Inventory
	spent  bool
}

// runTruth is what really happened in a run.
type runTruth struct {
	engines []*engine
	// gatesFrom is the earliest time at which the gates can have been checked for the next root.
	gatesFrom time.Time
	// scheduled is when the run began to wait for its time, if it did.
	scheduled time.Time
	// owesEmergency is true once the run has applied, as an emergency, a plan that needs a change ticket.
	owesEmergency bool
	// host is the host that has prepared the run's plans, which may be destructive. crashed is true
	// once that host has crashed.
	host                 *host
	destructive, crashed bool
}

func newInfrastructure() *infrastructure {
	e := &infrastructure{roots: map[string]*rootTruth{}, plans: map[string]*savedPlan{}, runs: map[string]*runTruth{}}
	e.archives = map[string]guest{}
	for _, name := range rootNames {
		first := guests{{image: 1, size: 1}}
		e.roots[name] = &rootTruth{live: first, state: first}
	}
	return e
}

func (e *infrastructure) snapshot() code {
	live := code{}
	for name, root := range e.roots {
		live[name] = root.live
	}
	return live
}

func (e *infrastructure) run(key string) *runTruth {
	if e.runs[key] == nil {
		e.runs[key] = &runTruth{}
	}
	return e.runs[key]
}

func (e *infrastructure) noteCrash(h *host) {
	for _, run := range e.runs {
		run.crashed = run.crashed || run.host == h
	}
}

// engine applies one saved plan, a move at a time, whether or not a process follows it.
type engine struct {
	*host
	request *request
	run     int64
	plan    *savedPlan
	root    *rootTruth
	started time.Time
	next    time.Time
	ledger  plan.Ledger
	// at is the entry that it works on, and version counts the changes to the ledger.
	at      int
	version int64
	// losesState is true when the backend refuses its writes.
	losesState bool
	// A story can make the engine fail at its first create, or pause it.
	failsToCreate, waits bool
	// orphaned is true once the process that started it has crashed.
	orphaned bool

	ended, destroyed bool
	outcome          record.Outcome
	done             chan struct{}
}

func (h *host) startEngine(r *request, run int64, p *savedPlan) {
	e := &engine{
		host: h, request: r, run: run, plan: p, root: h.cluster.roots[p.Root], started: time.Now(),
		done:   make(chan struct{}),
		ledger: emptyLedger(p), losesState: h.chance(h.failures / 3),
		outcome: record.Outcome{Spawned: true, Exited: true},
	}
	h.note("  %s applies %s for #%d, comment %d: %s", h.name, p.Root, r.Number, run, p.Review.Counts)
	h.checkStart(e)
	h.engines = append(h.engines, e)
	h.turning = e
	truth := h.cluster.run(record.RunKey(refOf(r.Number), run))
	truth.engines = append(truth.engines, e)
	e.pause()
	if rig := h.rig; rig != nil {
		h.rig = nil
		rig(e)
	}
	if p.serial != e.root.serial {
		e.fail("the saved plan is stale")
	}
}

func emptyLedger(p *savedPlan) plan.Ledger {
	return plan.ReadLedger(p.Review.Changes, strings.NewReader(""), nil)
}

func (e *engine) pause() {
	e.next = time.Now().Add(time.Duration(20+e.rng.IntN(900)) * time.Millisecond)
}

// advance begins the next change, or goes on with it.
func (e *engine) advance() {
	e.pause()
	e.version++
	if e.at == len(e.ledger.Entries) {
		e.end()
		return
	}
	entry := &e.ledger.Entries[e.at]
	slot := slotOf(entry.Address)
	switch {
	case e.outcome.Stopped != "":
		e.happened["an engine is stopped"] = true
		e.fail("interrupted")
	case entry.Status == plan.NotStarted:
		entry.Status = plan.Begun
		if entry.Destructive {
			e.destroyed = true
			e.checkBackup(e, slot)
		}
	case e.failsToCreate && (entry.Gone || entry.Action == plan.Create), e.chance(e.failures / 2):
		entry.Status = plan.Failed
		e.happened["an apply fails"] = true
		e.fail("the cluster refuses")
	case entry.Destructive && !entry.Gone:
		entry.Gone = true
		e.root.backedUp[slot] = false
		e.write(slot, guest{})
		if entry.Action == plan.Replace {
			e.root.missing[slot] = e
		}
	default:
		entry.Status = plan.Done
		e.write(slot, e.plan.wanted[slot])
		e.root.missing[slot] = nil
		e.at++
	}
}

func (e *engine) write(slot int, g guest) {
	e.root.live[slot] = g
	e.root.last = e
	if !e.losesState {
		e.root.state[slot] = g
		e.root.serial++
	}
}

func (e *engine) fail(cause string) {
	e.outcome.ExitCode = 1
	e.ledger.Errors = []plan.Diagnostic{{Summary: cause}}
	e.end()
}

func (e *engine) end() {
	if e.losesState && e.root.live != e.root.state {
		e.happened["a state is not saved"] = true
		e.root.unsaved = e
		e.outcome.ExitCode = 1
		e.outcome.ErroredState = "errored.tfstate"
		e.ledger.Errors = []plan.Diagnostic{{Summary: "the backend refuses the state"}}
		if time.Since(e.request.vouched) < 3*time.Second {
			// planwarden cannot tell whether that command came just before the failure, or just after.
			e.root.pushState()
		}
	}
	if e.outcome.ExitCode == 0 {
		e.happened["an apply succeeds"] = true
		e.happened["a rollback is applied"] = e.happened["a rollback is applied"] || e.plan.Kind == record.Rollback
		e.outcome.Stopped = ""
		e.ledger.Complete = true
	}
	e.note("  the engine of %s for #%d ends: %v", e.plan.Root, e.request.Number, e.ledger.Errors)
	e.stop()
}

// die ends the engine without an exit code. What it had done is in the state, but perhaps not in its log.
func (e *engine) die(losesLog bool) {
	e.happened["an engine dies"] = true
	e.note("  the engine of %s for #%d dies (its log is lost: %t)", e.plan.Root, e.request.Number, losesLog)
	e.root.pushState()
	e.outcome = record.Outcome{Spawned: true}
	if losesLog {
		e.ledger = emptyLedger(e.plan)
	}
	e.stop()
}

func (e *engine) stop() {
	e.ended = true
	e.turning = e
	e.cluster.run(record.RunKey(refOf(e.request.Number), e.run)).gatesFrom = time.Now()
	close(e.done)
}

func (e *engine) failed() bool { return e.ended && (!e.outcome.Exited || e.outcome.ExitCode != 0) }

func (e *engine) progress() record.Progress {
	ledger := e.ledger
	ledger.Entries = slices.Clone(ledger.Entries)
	return record.Progress{Ledger: ledger}
}

// pushState gives the backend the state that it lacks.
func (r *rootTruth) pushState() {
	if r.state != r.live {
		r.state = r.live
		r.serial++
	}
	r.unsaved = nil
}
