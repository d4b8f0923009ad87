package command

import (
	"context"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// handleRollback plans the roots that the request has applied again, on the target branch's code.
func handleRollback(tx *lifecycle.Tx, g Given, seen Reading) []record.Refusal {
	r := tx.Request()
	if r.Facts.State == forge.Merged {
		return askForRevert(tx, g)
	}
	if refusals := specialPlanRefusals(r); len(refusals) > 0 {
		return refusals
	}
	if len(r.Changed) == 0 {
		return record.Refuse(record.RefuseNothingToRollBack)
	}
	paths, refusals := gate.Resolve(g.Roots, r.Changed, record.RefuseUnappliedRoot)
	if len(refusals) > 0 {
		return refusals
	}
	if len(paths) == 0 {
		paths = r.Changed
	}
	for _, path := range paths {
		switch root := r.Root(path); {
		case seen.Code.Root(path).Inputs == "":
			return []record.Refusal{{Kind: record.RefuseNoCodeToRollBack, Root: path}}
		case plans.FormerName(seen.Code.Root(path)) != "":
			former := plans.FormerName(seen.Code.Root(path))
			return []record.Refusal{{Kind: record.RefuseRenamedRollback, Root: path, Subject: former}}
		case plans.HasAnotherState(seen.Code.Root(path)):
			return []record.Refusal{{Kind: record.RefuseMovedRollback, Root: path}}
		case root != nil && root.Reserved():
			return []record.Refusal{{Kind: record.RefuseRootInUse, Root: path}}
		}
	}
	for _, path := range paths {
		root := plans.Ensure(tx, path)
		root.Head = r.Facts.Head
		root.PlanOptions = record.PlanOptions{Rollback: g.Comment.ID}
		root.Invalidate()
	}
	g.reply(tx, record.Reply{Kind: record.ReplyRollingBack, Roots: paths, Target: r.Facts.Target})
	return nil
}

// askForRevert is /rollback on a merged request.
func askForRevert(tx *lifecycle.Tx, g Given) []record.Refusal {
	reversal := tx.Records.Reversal(tx.Ref)
	switch {
	case len(g.Roots) > 0:
		return record.Refuse(record.RefusePartialRevert)
	case reversal.Request != nil:
		g.reply(tx, record.Reply{Kind: record.ReplyRevertExists, Revert: reversal.Request})
		return nil
	case len(reversal.Waiting) == 0:
		reversal.Asker = g.Comment.Author
		reversal.Asked = tx.Now()
		outbox.Want(tx, record.RevertEffect, record.Want{Revert: &record.Revert{Comment: g.Comment.ID}})
	}
	reversal.Waiting = append(reversal.Waiting, g.Comment.ID)
	reversal.Troubled = false
	return nil
}

// SaveRevertCommit stores the revert's commit ID before the push, so that a branch with that
// commit is known to be ours.
func SaveRevertCommit(ctx context.Context, s *lifecycle.Scope, commit string) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Records.Reversal(tx.Ref).Commit = commit
		return nil
	})
}

// RevertOutcome is the result of an attempt to open a revert. At most one of Opened and Refusal is set.
type RevertOutcome struct {
	outbox.Result
	Opened  *forge.Request
	Refusal *record.Refusal
}

// SettleRevert commits the outcome of a revert, and answers every /rollback that waits for it.
func SettleRevert(ctx context.Context, s *lifecycle.Scope, d outbox.Delivery, outcome RevertOutcome) error {
	if outcome.GivenUp {
		outcome.Refusal = &record.Refusal{Kind: record.RefuseRevertFailed, Cause: outcome.Trouble}
	}
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		outbox.Note(tx, d, outcome.Result)
		reversal := tx.Records.Reversal(tx.Ref)
		asker := reversal.Asker.Login
		switch {
		case outcome.Opened != nil:
			reversal.Request = outcome.Opened
			comment := d.Effect.Want.Revert.Comment
			url := outcome.Opened.URL
			tx.Audit(record.Audit{Actor: asker, Comment: comment, Event: record.EventRevert, Detail: url})
			answerAll(tx, reversal.Waiting, record.Reply{Kind: record.ReplyRevertOpened, Revert: outcome.Opened})
			reversal.Waiting = nil
			tx.Records.Wake(lifecycle.ReconcileQueue, tx.Ref.With(outcome.Opened.Number).Key())
		case outcome.Refusal != nil:
			for _, comment := range reversal.Waiting {
				outbox.Refuse(tx, asker, comment, string(Rollback), []record.Refusal{*outcome.Refusal})
			}
			reversal.Waiting = nil
		case outcome.Trouble != "" && !reversal.Troubled:
			reversal.Troubled = true
			answerAll(tx, reversal.Waiting, record.Reply{Kind: record.ReplyRevertDelayed, Cause: outcome.Trouble})
		}
		return nil
	})
}

func answerAll(tx *lifecycle.Tx, comments []int64, reply record.Reply) {
	for _, comment := range comments {
		outbox.Reply(tx, comment, reply)
	}
}
