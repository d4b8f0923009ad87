package overview

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
)

// taintedReason is the engine's annotation on the replace of a tainted resource.
const taintedReason = "replace_because_tainted"

// Damage is a resource that is missing or tainted now.
type Damage struct {
	Address, Label, Root string
	// Cause is empty for a resource that is only tainted.
	Cause record.MissingCause
	Since time.Time
	// Request and RunID name the apply that caused it.
	Request Request
	RunID   int64
	// Ticket is the incident ticket, or nil. It may be closed, or not opened yet.
	Ticket  *record.Ticket
	Archive string
	Remedy  message.Remedy
	// Restoring, unless nil, is the restore that is bringing it back.
	Restoring *record.Run
}

// missing lists what is missing from a root, as its lock has it.
func (l *lookup) missing(lock *record.Lock) (missing []Damage) {
	for _, m := range lock.Missing {
		if !l.canRead(m.Ref) {
			continue
		}
		missing = append(missing, Damage{
			Address: m.Address, Label: m.Label, Root: m.Root, Cause: m.Cause, Since: m.Since, Archive: m.Archive,
			Request: l.request(m.Ref), RunID: m.Run, Ticket: l.ticket(m.Ref, m.Ticket),
			Remedy: message.MissingRemedy(m, l.tx.Snapshot(m.RunKey(), m.Root) != nil), Restoring: l.restoring(lock, m),
		})
	}
	return missing
}

// restoring returns the run in a lock's queue that restores a missing resource, or nil.
func (l *lookup) restoring(lock *record.Lock, m record.Missing) *record.Run {
	atWork := func(g *record.GuestRestore) bool { return g.Lost.Same(m) && !g.Over() }
	for _, key := range lock.Queue {
		if run := l.tx.Run(key); run.Restore != nil && slices.ContainsFunc(run.Restore.Guests, atWork) {
			return run
		}
	}
	return nil
}

// tainted lists what a root's last apply has left tainted, according to the newest plan after that apply. It leaves out
// an incomplete replacement, since the resource that it replaces is listed as missing.
func (l *lookup) tainted(root rootHistory) (tainted []Damage) {
	if !root.failedHere() {
		return nil
	}
	newest := l.planAfter(root)
	if newest == nil {
		return nil
	}
	run := root.apply
	for _, change := range newest.Review.Changes {
		if change.Action != plan.Replace || change.Reason != taintedReason || root.repaired(change.Address) {
			continue
		}
		if slices.ContainsFunc(root.lock.Missing, func(m record.Missing) bool { return m.Address == change.Address }) {
			continue
		}
		tainted = append(tainted, Damage{
			Address: change.Address, Label: change.Label(), Root: root.path, Since: run.Ended,
			Request: l.request(run.Ref), RunID: run.ID, Ticket: l.ticket(run.Ref, run.ID),
			Remedy: message.TaintedRemedy(change.Address, root.path),
		})
	}
	return tainted
}

// planAfter returns the newest good plan of a root that was made after its last apply, or nil.
func (l *lookup) planAfter(root rootHistory) (newest *record.Plan) {
	after := root.apply.Ended
	for _, ref := range append([]record.Ref{root.apply.Ref}, root.lock.Watchers...) {
		planned := l.tx.Request(ref).Root(root.path)
		if planned == nil {
			continue
		}
		for _, id := range []string{planned.Plan, planned.Previous} {
			p := l.tx.Plan(id)
			if p != nil && p.Review != nil && p.Made.After(after) {
				newest = p
				after = p.Made
			}
		}
	}
	return newest
}

func (l *lookup) ticket(ref record.Ref, id int64) *record.Ticket {
	if ticket := l.tx.Ticket(record.TicketKey(ref, id)); ticket.ID != 0 {
		return ticket
	}
	return nil
}

func newestDamageFirst(a, b Damage) int { return b.Since.Compare(a.Since) }
