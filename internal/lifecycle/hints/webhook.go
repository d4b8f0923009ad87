// Package hints turns webhooks and polls into wake-ups. Their content is not trusted beyond that: the request
// itself is always read from the forge.
package hints

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// retargetChecks are the delays after which a stacked request is read again. Gitea changes its target branch a
// moment after the last webhook, and sends no webhook for that.
var retargetChecks = []time.Duration{2 * time.Second, 6 * time.Second, 20 * time.Second}

// Store commits the hint from a webhook. Once it returns nil, the hint cannot be lost.
func Store(ctx context.Context, s *lifecycle.Service, memo *record.Memo, forgeName string, hint forge.Hint) error {
	woken, err := memo.Update(ctx, s.Store, func(tx *record.Tx) error {
		ref := repositoryOf(tx, forgeName, hint, s.Now()).With(hint.Number)
		if hint.Source != "" {
			wakeFrom(tx, ref, hint.Source)
			return nil
		}
		if hint.Number == 0 {
			WakeTargeting(tx, ref, hint.Branch, s.Now())
			return nil
		}
		if isEcho(tx, ref, hint.Marked) {
			return nil
		}
		if hint.Head != "" && hint.Pusher.ID != 0 {
			*tx.Pusher(ref, hint.Head) = hint.Pusher
		}
		if hint.Edited != 0 {
			*tx.Edited(ref, hint.Edited) = true
		}
		tx.Wake(lifecycle.ReconcileQueue, ref.Key())
		return nil
	})
	s.Committed(woken...)
	return err
}

// repositoryOf returns the repository that a hint is about. A hint never renames one, because the path selects the
// credentials, and every customer may know the webhook's secret. The poll asks the forge for the new path.
func repositoryOf(tx *record.Tx, forgeName string, hint forge.Hint, now time.Time) record.Ref {
	ref, known := tx.Known(forgeName, hint.RepoID)
	if !known {
		return tx.Identify(forgeName, forge.Repo{ID: hint.RepoID, Path: hint.Repo}, now)
	}
	if tx.Repository(ref).Path != hint.Repo {
		tx.Wake(lifecycle.PollQueue, forgeName)
	}
	return ref
}

// isEcho reports whether text is what we last wrote in one of our comments. A webhook with that text says nothing new.
func isEcho(tx *record.Tx, ref record.Ref, text string) bool {
	i := strings.LastIndex(text, forge.MarkerPrefix)
	if i < 0 {
		return false
	}
	name, _, _ := strings.Cut(text[i+len(forge.MarkerPrefix):], " ")
	effect := tx.Effect(ref.Child(name))
	hash := record.BodyHash(text)
	return hash == effect.Writing || hash == effect.Receipt.BodyHash
}

// WakeTargeting wakes a repository's open requests whose target is a branch that has moved, or is gone.
func WakeTargeting(tx *record.Tx, repo record.Ref, branch string, now time.Time) {
	for _, r := range targeting(tx, repo, branch) {
		tx.Wake(lifecycle.ReconcileQueue, r.Ref.Key())
		if r.Obstacle == nil || r.Obstacle.Kind != record.OffTarget {
			continue
		}
		for i, delay := range retargetChecks {
			tx.WakeAt(lifecycle.ReconcileQueue, r.Ref.Child(fmt.Sprint("retarget-", i)), now.Add(delay))
		}
	}
}

// wakeFrom wakes a repository's open requests that have a source branch.
func wakeFrom(tx *record.Tx, repo record.Ref, branch string) {
	for _, number := range tx.Repository(repo).Open {
		if r := tx.Request(repo.With(number)); r.Facts.Source == branch {
			tx.Wake(lifecycle.ReconcileQueue, r.Ref.Key())
		}
	}
}

func targeting(tx *record.Tx, repo record.Ref, branch string) (requests []*record.Request) {
	for _, number := range tx.Repository(repo).Open {
		if r := tx.Request(repo.With(number)); r.Facts.Target == branch {
			requests = append(requests, r)
		}
	}
	return requests
}
