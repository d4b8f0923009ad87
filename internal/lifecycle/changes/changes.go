// Package changes decides which change tickets exist, which plans each covers, and which updates each gets.
//
// A request has at most one current change. It covers a fixed set of plan digests. When the plans differ, the
// change ends, and the next command opens another. So the approver of a ticket has read exactly the plans
// that the approval allows.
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

// Ask handles a /change. The ticket is opened once the plans are ready, unless a usable ticket already covers them.
func Ask(tx *lifecycle.Tx, command record.TicketCommand) {
	c := add(tx, record.ChangeTicket{Command: command})
	r := tx.Request()
	r.AskedChanges = append(r.AskedChanges, c.ID())
	answer(tx, c)
}

// OpenFor opens the change that an /apply needs and lacks.
func OpenFor(tx *lifecycle.Tx, run *record.Run) {
	if tx.Records.Change(tx.Ref, run.ID).ID() != 0 {
		return // A command opens at most one change.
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
	c := add(tx, record.ChangeTicket{
		Command: commandOf(run), ByApply: true, NoBackup: run.NoBackup, Emergency: run.Emergency,
	})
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

// open binds a change to the plans of some roots, and queues the opening of its ticket.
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

// appliable lists the roots that an /apply would choose, and that have a successful plan with something to apply.
func appliable(tx *lifecycle.Tx) []gate.Root {
	return sets.Filter(gate.Selectable(plans.Roots(tx)), func(r gate.Root) bool {
		return !r.AwaitsPlan() && !r.Failed() && !r.Done()
	})
}

func needing(tx *lifecycle.Tx) []gate.Root {
	return gate.NeedingChange(tx.Repo, Current(tx), appliable(tx))
}

// Update ends the current change if it no longer fits the request, and opens the changes that waited for plans.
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
	if coming && len(gate.RequestRefusals(r)) == 0 {
		return
	}
	for _, id := range r.AskedChanges {
		openAsked(tx, tx.Records.Change(tx.Ref, id))
	}
	r.AskedChanges = nil
}

// differs reports whether the request's plans now differ from those that a change describes. It ignores a plan
// that failed, and a plan of a state that another request holds.
func differs(tx *lifecycle.Tx, c *record.ChangeTicket) bool {
	roots := plans.Roots(tx)
	for _, covered := range c.Plans {
		if !covered.Applied && tx.Request().Root(covered.Root) == nil {
			return true
		}
	}
	settled := sets.Filter(roots, func(r gate.Root) bool {
		return !r.AwaitsPlan() && !r.Failed() && !r.Reserved() && r.Hold == nil && !r.Inconclusive()
	})
	// A rollback is applied alone, so its change need not cover the other roots.
	needed := sets.Index(gate.Paths(gate.NeedingChange(tx.Repo, c, gate.Selectable(roots))))
	return slices.ContainsFunc(settled, func(r gate.Root) bool {
		return (needed[r.Path] || c.Unapplied(r.Path) != nil) && !c.Covers(r.Planned)
	})
}

// openAsked carries out a /change that no longer waits for plans.
func openAsked(tx *lifecycle.Tx, c *record.ChangeTicket) {
	roots := needing(tx)
	if len(roots) == 0 {
		roots = appliable(tx)
	}
	refusals := gate.RequestRefusals(tx.Request())
	switch {
	case tx.Repo.Broken != "":
		// A broken entry has no iTop settings, so it does not show whether the repository has change tickets.
		obstacle := &record.Obstacle{Kind: record.BrokenSettings}
		refusals = []record.Refusal{{Kind: record.RefuseObstacle, Obstacle: obstacle}}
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

	if current := Current(tx); current != nil && stillUsable(tx, current, roots) {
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

// stillUsable reports whether a change covers the plans of some roots, and can still allow their apply.
func stillUsable(tx *lifecycle.Tx, c *record.ChangeTicket, roots []gate.Root) bool {
	covered := !slices.ContainsFunc(roots, func(r gate.Root) bool { return !c.Covers(r.Planned) })
	return covered && c.State.Stage != record.StageRejected && !c.State.Lapsed(tx.Now())
}

// End ends the current change, if there is one, so that its approval no longer allows any apply.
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
