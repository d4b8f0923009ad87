// Package runs takes an /apply, a repair or a /restore from its comment to its outcome.
//
//	runs.go      a run is queued, and ends
//	prepare.go   the gates and the locks, or a setback
//	schedule.go  an /apply --in-window waits for its time
//	backups.go   which guests are backed up
//	start.go     a run is committed as started
//	steps.go     the apply of each root
//	outcome.go   what follows from the steps
//	cancel.go    /cancel, and runs that cannot go on
//	repair.go    /untaint and /force-unlock
//	restore.go   /restore
//	agent.go     a run whose agent is offline
package runs

import (
	"context"
	"fmt"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Enqueue stores the run that a command, or a merge, asks for.
func Enqueue(tx *lifecycle.Tx, asked record.Run) {
	r := tx.Request()
	asked.Ref = tx.Ref
	asked.Offer = r.Offer
	asked.Received = tx.Now()
	asked.Phase = record.Queued
	run := tx.Run(asked.ID)
	*run = asked
	tx.Records.NoteRun(run)
	r.Runs = append(r.Runs, run.ID)
	tx.Records.Wake(lifecycle.RunQueue, run.Key())
}

// reserved lists the roots that a run has reserved.
func reserved(tx *lifecycle.Tx, run *record.Run) []*record.Root {
	return sets.Filter(tx.Request().Roots, func(root *record.Root) bool { return root.Run == run.ID })
}

// unreserve gives back the roots that a run has not started on.
func unreserve(tx *lifecycle.Tx, run *record.Run) {
	for _, root := range reserved(tx, run) {
		root.Unreserve()
		tx.WakeRequest()
	}
}

// refuse ends a run with refusals. A run that has already applied some roots ends as succeeded.
func refuse(tx *lifecycle.Tx, run *record.Run, refusals []record.Refusal) {
	run.Refusals = tx.Redact(refusals)
	refused := record.Audit{Refusals: run.Refusals}
	if run.Restore != nil && run.Restore.Begun() {
		audit(tx, run, string(record.Refused), refused)
		concludeRestore(tx, run)
		return
	}
	if len(run.Steps) == 0 {
		run.Become(record.Refused)
		end(tx, run, refused)
		return
	}
	audit(tx, run, string(record.Refused), refused)
	for _, root := range plans.Roots(tx) {
		if root.Done() {
			run.Deferred = sets.Remove(run.Deferred, root.Path)
		}
	}
	announce(tx, run, record.Succeeded)
}

// announce ends a run that has applied something, or tried to. It opens an incident if needed, and reports the outcome.
func announce(tx *lifecycle.Tx, run *record.Run, phase record.Phase) {
	run.Become(phase)
	if run.DestructiveFailure() && run.Incident == nil {
		tickets.OpenIncident(tx, run)
		tx.Observe(lifecycle.Observer.DestructiveFailure)
	}
	endAndTell(tx, run, record.Audit{Apply: auditApply(run)})
}

// endAndTell is end for a run that is also reported to chat and to the tickets of its roots.
func endAndTell(tx *lifecycle.Tx, run *record.Run, entry record.Audit) {
	end(tx, run, entry)
	tickets.LogRun(tx, run)
	news := record.News{Event: record.ChatApplied, Run: run.ID, Phase: run.Phase}
	if run.WentWrong() {
		news.Event = record.ChatFailed
	}
	outbox.Announce(tx, fmt.Sprintf("run:%d:%s", run.ID, run.Phase), news)
}

// end commits a run that has reached its last phase, together with its reply.
func end(tx *lifecycle.Tx, run *record.Run, entry record.Audit) {
	retire(tx, run, entry)
	tx.Observe(func(o lifecycle.Observer) { o.RunEnded(run) })
	outbox.ReplyToRun(tx, run)
	announceUnstarted(tx, run)
}

// retire takes a run that has reached its last phase out of its request and its locks' queues.
func retire(tx *lifecycle.Tx, run *record.Run, entry record.Audit) {
	r := tx.Request()
	run.Wait = nil
	run.Ended = tx.Now()
	run.EndHead = r.Facts.Head
	if len(run.Backups.List) > 0 {
		tx.Records.Wake(lifecycle.RunQueue, run.Key()) // Some backups may still have to be stopped.
	}
	locks.Dequeue(tx, run)
	r.Runs = sets.Remove(r.Runs, run.ID)
	audit(tx, run, string(run.Phase), entry)
	changes.AfterRun(tx, run)
	locks.ReleaseIfEnded(tx)
	tx.WakeRequest()
}

func audit(tx *lifecycle.Tx, run *record.Run, event string, entry record.Audit) {
	entry.Actor = run.Actor.Login
	entry.Comment = run.ID
	entry.Event = event
	tx.Audit(entry)
}

func auditApproval(tx *lifecycle.Tx, run *record.Run, approver, detail string) {
	tx.Audit(record.Audit{Actor: approver, Comment: run.ID, Event: record.EventApproval, Detail: detail})
}

func auditApply(run *record.Run) *record.AuditApply {
	apply := &record.AuditApply{Head: run.Head, Approvers: run.ApproverLogins(), Emergency: run.Emergency}
	if change := run.ApprovedChange(); change != nil {
		apply.Change = change.Receipt.Name
	}
	for _, step := range run.Steps {
		apply.Roots = append(apply.Roots, record.AuditRoot{Path: step.Root, Counts: step.Counts})
	}
	return apply
}

// whilePending commits a change to a run that has neither started nor ended.
func whilePending[T any](
	ctx context.Context, s *lifecycle.Scope, id int64, change func(*lifecycle.Tx, *record.Run) T,
) (T, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (answer T, err error) {
		run := tx.Run(id)
		if !run.Pending() {
			return answer, lifecycle.ErrOvertaken
		}
		return change(tx, run), nil
	})
}

// changePending is whilePending for a change that returns no value.
func changePending(ctx context.Context, s *lifecycle.Scope, id int64, change func(*lifecycle.Tx, *record.Run)) error {
	_, err := whilePending(ctx, s, id, func(tx *lifecycle.Tx, run *record.Run) struct{} {
		change(tx, run)
		return struct{}{}
	})
	return err
}
