package requests

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// When a holder's repository has been unreachable for holderMissing, its holds end. The hold of an apply whose
// outcome is unknown lasts until holderLost. The hold of an unsaved state lasts until a command clears it.
const (
	holderMissing = 5 * time.Minute
	holderLost    = 24 * time.Hour
)

// Holders lists the other requests that hold one of this request's roots.
func Holders(tx *lifecycle.Tx) (refs []record.Ref) {
	for _, root := range plans.Roots(tx) {
		if root.Hold != nil && root.Hold.By != tx.Ref {
			refs = sets.Add(refs, root.Hold.By)
		}
	}
	return refs
}

// NoteReachable commits that the forge has answered about a holder.
func NoteReachable(ctx context.Context, s *lifecycle.Scope) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Request().Missing = time.Time{}
		return nil
	})
}

// NoteMissing commits that a holder is no longer served, or that the forge says it does not exist. If that lasts,
// its holds end, because nobody can merge, close or release it on the forge.
func NoteMissing(ctx context.Context, s *lifecycle.Scope) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		r := tx.Request()
		if s.Served && r.Missing.IsZero() {
			// If it was deleted, reconciling it ends the holds much sooner.
			tx.WakeRequest()
		}
		r.Missing = tx.Since(r.Missing, true)
		missing := tx.Now().Sub(r.Missing)
		if missing <= holderMissing || tx.Applying() {
			return nil
		}
		released := locks.Release(tx, r.Holds)
		if missing > holderLost && locks.ReleaseUnknown(tx) {
			released = true
		}
		if released {
			tx.Audit(record.Audit{Event: record.EventRelease, Detail: "missing"})
		}
		return nil
	})
}

// Rename commits a repository's new path.
func Rename(ctx context.Context, s *lifecycle.Scope, path string) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Records.Rename(tx.Ref, path)
		return nil
	})
}

// Over reports whether the request has ended and will need no engine again.
func Over(tx *lifecycle.Tx) bool {
	r := tx.Request()
	if !r.Ended() || len(r.Runs) > 0 {
		return false
	}
	merged := r.Facts.State == forge.Merged && !r.Deleted
	return !slices.ContainsFunc(r.Roots, func(root *record.Root) bool {
		return root.Reserved() || merged && root.State != record.RootFinished
	})
}
