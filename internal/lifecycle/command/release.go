package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
)

// ReleaseError is why ReleaseByAPI releases nothing.
type ReleaseError string

func (e ReleaseError) Error() string { return string(e) }

// The errors of ReleaseByAPI.
const (
	ErrApplyRunning ReleaseError = "an apply of this merge request is running: " +
		"wait for its outcome, or comment /cancel there"
	ErrApplyUnread ReleaseError = "an apply of this merge request has started: " +
		"add its repository to the server's configuration again, so that planwarden can read the outcome"
	ErrHoldsNothing ReleaseError = "this merge request holds no root"
)

func handleRelease(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	if tx.Applying() {
		return record.Refuse(record.RefuseApplyRunning)
	}
	if g.precedesFailure(tx) {
		return record.Refuse(record.RefuseEarlierFailure)
	}
	applied := func(root *record.Root) bool { return slices.Contains(tx.Request().Changed, root.Path) }
	if refusals := g.barredFrom(tx, applied); len(refusals) > 0 {
		return refusals
	}
	if !release(tx, g.Comment.Author.Login) {
		return record.Refuse(record.RefuseHoldsNothing)
	}
	g.reply(tx, record.Reply{Kind: record.ReplyReleased, Roots: tx.Request().Changed})
	return nil
}

// precedesFailure reports whether the command was written before the request's last apply was known to have gone
// wrong. Its author then cannot have pushed an unsaved state, or checked for a running engine. The margin allows
// for a forge whose clock is behind ours, or counts whole seconds.
func (g Given) precedesFailure(tx *lifecycle.Tx) bool {
	const margin = 2 * time.Second
	last := tx.Run(tx.Request().LastRun)
	return last.WentWrong() && g.Comment.Created.Add(margin).Before(last.Ended)
}

// ReleaseByAPI ends a request's holds as /release does, even in a repository that is gone or no longer served.
func ReleaseByAPI(ctx context.Context, s *lifecycle.Scope, actor string) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		r := tx.Request()
		switch {
		case tx.Applying() && s.Served:
			return ErrApplyRunning
		case tx.Applying():
			return ErrApplyUnread
		case !s.Served && len(r.Runs) > 0:
			// Nothing else would remove these runs from the lock queues, in which other repositories wait.
			for _, id := range slices.Clone(r.Runs) {
				runs.Withdraw(tx, tx.Run(id), "its repository is no longer served, and "+actor+" released it")
			}
			release(tx, actor)
		case !release(tx, actor):
			return ErrHoldsNothing
		case s.Served:
			reply := record.Reply{Kind: record.ReplyReleasedByAPI, Roots: r.Changed}
			outbox.Comment(tx, fmt.Sprint("released:", r.LastRun), reply)
			tx.WakeRequest()
		}
		return nil
	})
}

// release ends all of the request's holds, and reports whether there were any. A person has asked for it, so it
// also ends the holds for an unsaved state and for an apply whose outcome is unknown.
func release(tx *lifecycle.Tx, actor string) bool {
	r := tx.Request()
	held := locks.Release(tx, r.Holds)
	unknown := locks.ReleaseUnknown(tx)
	unsaved := locks.ClearUnsaved(tx, func(string) bool { return true })
	released := held || unknown || len(unsaved) > 0
	for _, root := range r.Roots {
		// Only a run whose outcome is unknown keeps a root after its end.
		abandoned := root.Reserved() && !slices.Contains(r.Runs, root.Run)
		if abandoned || slices.Contains(unsaved, root.Path) {
			root.Invalidate()
		}
		if abandoned {
			root.Unreserve()
			released = true
		}
	}
	if released {
		tx.Audit(record.Audit{Actor: actor, Event: record.EventRelease, Detail: strings.Join(r.Changed, ", ")})
	}
	return released
}
