package changes

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// AfterStep records that a step has applied its plan in full. The run's change then no longer covers that root.
func AfterStep(tx *lifecycle.Tx, run *record.Run, applied *record.Plan) {
	if run.Change == nil {
		return
	}
	if c := tx.Records.Change(tx.Ref, run.Change.ID); c.Covers(applied) {
		c.Unapplied(applied.Root).Applied = true
	}
}

// AfterRun adds a run's outcome to the log of its change, and advances the ticket. It is called when the run has
// ended, and again when an unknown outcome becomes known.
func AfterRun(tx *lifecycle.Tx, run *record.Run) {
	if run.Change == nil {
		return
	}
	c := tx.Records.Change(tx.Ref, run.Change.ID)
	began := len(run.Touched()) > 0
	if !began && c.Emergency == "" {
		return
	}
	addEntry(tx, c, fmt.Sprintf("run:%d:%s", run.ID, run.Phase), record.ChangeEntry{Run: run.ID, Outcome: run.Phase})

	complete := !slices.ContainsFunc(c.Plans, func(p record.CoveredPlan) bool { return !p.Applied })
	switch {
	case complete && !run.WentWrong() && record.ChangeTransitions.Allows(c.Phase, record.ChangeApplied):
		c.Become(record.ChangeApplied)
		c.Progress = record.ProgressFinished
	case began && c.Progress == "":
		c.Progress = record.ProgressImplemented
	}
	if c.Phase == record.ChangeCurrent && (complete || c.Emergency != "") {
		c.Become(record.ChangeUnfinished)
	}
	c.Advance = c.Progress
	deliver(tx, c)
	answer(tx, c)
}

// TieIncident links a newly opened incident to the change ticket of its apply, if that apply had one.
func TieIncident(tx *lifecycle.Tx, t *record.Ticket) {
	run := tx.Run(t.Run)
	if t.Run == 0 {
		run = tx.Run(tx.Request().LastRun)
	}
	if t.Kind == record.IncidentTicket && run.Change != nil {
		c := tx.Records.Change(tx.Ref, run.Change.ID)
		c.Untied = sets.Add(c.Untied, t.ID)
		deliver(tx, c)
	}
}
