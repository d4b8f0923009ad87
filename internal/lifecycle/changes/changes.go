// Package changes decides which change tickets there are, which plans each covers, and what each is told.
//
// A request has at most one current change. It covers plans by their digests, and never comes to cover
// others: when they differ it ends, and the next command opens another. So whoever approves a ticket
// has read the plans that the approval lets through.
package changes

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Current returns the request's current change, or nil.
func Current(tx *lifecycle.Tx) *record.ChangeTicket { return tx.Records.CurrentChange(tx.Request()) }

// Ask handles a /change. The ticket is opened once the plans are there, unless they have one that is still of use.
func Ask(tx *lifecycle.Tx, command record.TicketCommand) {
	c := add(tx, record.ChangeTicket{Command: command})
	r := tx.Request()
	r.AskedChanges = append(r.AskedChanges, c.ID())
	answer(tx, c)
}

// OpenFor opens the change that an /apply needs and lacks.
func OpenFor(tx *lifecycle.Tx, run *record.Run) {
	if tx.Records.Change(tx.Ref, run.ID).ID() != 0 {
		return // A command opens one at most.
	}
	roots := needing(tx)
	End(tx, record.ChangeOutdated)
	c := add(tx, record.ChangeTicket{Command: commandOf(run), ByApply: true, NoBackup: run.NoBackup})
	open(tx, c, roots)
	tx.Request().Change = c.ID()
	tx.WakeRequest()
}

// FileEmergency opens the emergency change of a run that starts, if one of its roots needs a change.
func FileEmergency(tx *lifecycle.Tx, run *record.Run, roots []gate.Root) {
	current := Current(tx)
	roots = gate.NeedingChange(tx.Repo, current, roots)
	if len(roots) == 0 || run.Change != nil {
		return
	}
	if current != nil && slices.ContainsFunc(roots, func(r gate.Root) bool { return current.Covers(r.Planned) }) {
		End(tx, record.ChangeReplaced)
	}
	c := add(tx, record.ChangeTicket{Command: commandOf(run), ByApply: true, NoBackup: run.NoBackup, Emergency: run.Emergency})
	open(tx, c, roots)
	run.Change = &record.ChangeRef{ID: c.ID()}
}

func commandOf(run *record.Run) record.TicketCommand {
	return record.TicketCommand{ID: run.ID, URL: run.URL, Actor: run.Actor.Login, Received: run.Received}
}

func add(tx *lifecycle.Tx, fresh record.ChangeTicket) *record.ChangeTicket {
	fresh.Ref = tx.Ref
	fresh.Phase = record.ChangeAwaitsPlans
	stored := tx.Records.Change(tx.Ref, fresh.ID())
	*stored = fresh
	return stored
}

// open ties a change to the plans of some roots, and has its ticket opened.
func open(tx *lifecycle.Tx, c *record.ChangeTicket, roots []gate.Root) {
	c.Become(record.ChangeCurrent)
	c.Head = tx.Request().Facts.Head
	c.Followed = true
	for _, root := range roots {
		c.Plans = append(c.Plans, record.Cover(root.Planned))
	}
	deliver(tx, c)
	answer(tx, c)
}

// appliable lists the roots whose plans an /apply would be about, and that say what it would do.
func appliable(tx *lifecycle.Tx) []gate.Root {
	return sets.Filter(gate.InPlay(plans.Roots(tx)), func(r gate.Root) bool {
		return !r.AwaitsPlan() && !r.Failed() && !r.Done()
	})
}

func needing(tx *lifecycle.Tx) []gate.Root {
	return gate.NeedingChange(tx.Repo, Current(tx), appliable(tx))
}

// Update ends the current change if it no longer fits the request, and opens those that waited for plans.
func Update(tx *lifecycle.Tx) {
	r := tx.Request()
	switch current := Current(tx); {
	case current == nil || tx.Repo.Broken != "":
	case r.Closed() || tx.Repo.Changes() == nil:
		End(tx, record.ChangeAbandoned)
	case r.Obstacle == nil && differs(tx, current):
		End(tx, record.ChangeOutdated)
	}
	if len(r.AskedChanges) == 0 {
		return
	}
	coming := tx.Applying() || slices.ContainsFunc(r.Roots, (*record.Root).AwaitsPlan)
	if coming && len(gate.Standing(r)) == 0 {
		return
	}
	for _, id := range r.AskedChanges {
		openAsked(tx, tx.Records.Change(tx.Ref, id))
	}
	r.AskedChanges = nil
}

// differs reports whether the request would now do something else than a change describes.
// A plan that failed says nothing of that, and nor does one on a state that another request holds.
func differs(tx *lifecycle.Tx, c *record.ChangeTicket) bool {
	roots := plans.Roots(tx)
	for _, covered := range c.Plans {
		if !covered.Applied && tx.Request().Root(covered.Root) == nil {
			return true
		}
	}
	settled := sets.Filter(roots, func(r gate.Root) bool {
		return !r.AwaitsPlan() && !r.Failed() && !r.Reserved() && r.Hold == nil && !r.Blind()
	})
	// A rollback goes alone, so its change need not cover the other roots.
	needed := sets.Index(gate.Paths(gate.NeedingChange(tx.Repo, c, gate.InPlay(roots))))
	return slices.ContainsFunc(settled, func(r gate.Root) bool {
		return (needed[r.Path] || c.Unapplied(r.Path) != nil) && !c.Covers(r.Planned)
	})
}

// openAsked carries out a /change whose plans are there.
func openAsked(tx *lifecycle.Tx, c *record.ChangeTicket) {
	roots := needing(tx)
	if len(roots) == 0 {
		roots = appliable(tx)
	}
	refusals := gate.Standing(tx.Request())
	switch {
	case tx.Repo.Changes() == nil:
		refusals = record.Refuse(record.RefuseNoChanges)
	case len(refusals) == 0 && len(roots) == 0:
		refusals = record.Refuse(record.RefuseNothingForChange)
	}
	if len(refusals) > 0 {
		c.Become(record.ChangeAbandoned)
		outbox.Refuse(tx, c.Command.Actor, c.ID(), "change", refusals)
		return
	}

	if current := Current(tx); current != nil && serves(tx, current, roots) {
		c.Become(record.ChangeAbandoned)
		if c.Command.Text != "" {
			addEntry(tx, current, fmt.Sprint("change:", c.ID()), record.ChangeEntry{Command: &c.Command})
		}
		outbox.Reply(tx, c.ID(), record.Reply{Kind: record.ReplyChangeExists, Change: current.ID()})
		return
	}
	End(tx, record.ChangeReplaced)
	open(tx, c, roots)
	tx.Request().Change = c.ID()
}

// serves reports whether a change covers the plans of some roots, and can still let them through.
func serves(tx *lifecycle.Tx, c *record.ChangeTicket, roots []gate.Root) bool {
	covered := !slices.ContainsFunc(roots, func(r gate.Root) bool { return !c.Covers(r.Planned) })
	return covered && c.State.Stage != record.StageRejected && !c.State.Lapsed(tx.Now())
}

// End makes sure that an approval of the current change, if there is one, lets nothing through any more.
func End(tx *lifecycle.Tx, why record.ChangePhase) {
	c := Current(tx)
	if c == nil {
		return
	}
	c.Become(why)
	if why != record.ChangeWithdrawn {
		addEntry(tx, c, "ended", record.ChangeEntry{Ended: why})
	}
	tx.Request().Change = 0
	tx.WakeWaitingRuns()
	answer(tx, c)
}
