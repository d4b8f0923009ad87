package runs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// lostHost is not the ID of any data folder, so any replica takes over a run that has it as its host.
const lostHost = "restored"

// Cancel stops the request's runs, on whichever replica they are, and counts them.
func Cancel(tx *lifecycle.Tx, by forge.User) (stopped record.Stopped) {
	r := tx.Request()
	// A run whose outcome is unknown has ended, though its engine may not have.
	ids := sets.Add(slices.Clone(r.Runs), r.LastRun)
	for _, root := range r.Roots {
		ids = sets.Add(ids, root.Run)
	}
	for _, id := range ids {
		switch run := tx.Run(id); {
		case run.Repair != nil && run.Phase == record.Preparing:
			// A repair ends in a moment, and may already have taken effect.
		case run.Pending() && run.Restore != nil && run.Restore.Begun():
			// A half-restored guest is the worst outcome, so the current guest is finished, and
			// only later ones are skipped.
			stopped.Restoring++
			askToStop(tx, run, by)
		case run.Pending():
			stopped.Waiting++
			run.CancelledBy = by
			unreserve(tx, run)
			endCancelled(tx, run)
		case run.Phase == record.Started:
			stopped.Running++
			askToStop(tx, run, by)
		case run.Phase == record.Unknown:
			stopped.Unknown++
			askToStop(tx, run, by)
		}
	}
	return stopped
}

// askToStop marks a run as cancelled. The worker that follows the run's engine then stops it.
func askToStop(tx *lifecycle.Tx, run *record.Run, by forge.User) {
	run.CancelledBy = cmp.Or(run.CancelledBy, by)
	outbox.ReplyToRun(tx, run)
}

// endCancelled ends a run that was cancelled while none of its engines was running.
func endCancelled(tx *lifecycle.Tx, run *record.Run) {
	if len(run.Steps) > 0 {
		refuse(tx, run, []record.Refusal{{Kind: record.RefuseRestCancelled, User: run.CancelledBy.Login}})
		return
	}
	run.Become(record.Cancelled)
	end(tx, run, record.Audit{Detail: "by " + run.CancelledBy.Login})
}

// Withdraw ends a run that has not started, and leaves its reply as it is.
func Withdraw(tx *lifecycle.Tx, run *record.Run, why string) {
	run.Become(record.Cancelled)
	unreserve(tx, run)
	retire(tx, run, record.Audit{Detail: why})
}

// AbortAll makes sure that none of the request's runs starts an engine. It is for a store that has lost their progress.
func AbortAll(tx *lifecycle.Tx, why string) {
	for _, id := range slices.Clone(tx.Request().Runs) {
		run := tx.Run(id)
		if run.Phase == record.Started {
			abandon(tx, run)
			continue
		}
		// The run's reply may show its real outcome, so a separate comment explains.
		Withdraw(tx, run, why)
		outbox.Comment(tx, fmt.Sprint("dropped:", id), record.Reply{Kind: record.ReplyDropped, User: run.Actor.Login})
	}
	// The forge may have later statuses than the store knows of.
	outbox.Resend(tx, record.StatusesEffect(tx.Request().Facts.Head))
	tx.WakeRequest()
}

// abandon makes a run look as if its replica was lost during the first step that has no outcome.
func abandon(tx *lifecycle.Tx, run *record.Run) {
	run.Host = lostHost
	run.Deferred = nil
	tx.Records.Wake(lifecycle.RunQueue, run.Key())
	for _, step := range run.Steps {
		if step.Phase != record.Succeeded {
			beginStep(tx, Position{Run: run, Step: step, Plan: tx.Records.Plan(step.Plan)})
			return
		}
		if step.Check == nil {
			const cause = "planwarden's store was reset to an earlier copy, which does not have the result"
			step.Check = &record.Check{Errors: []plan.Diagnostic{{Summary: cause}}}
		}
	}
}
