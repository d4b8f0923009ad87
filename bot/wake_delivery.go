package bot

import (
	"context"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Wake stores a delivery's hint. Once it returns nil, the hint will be followed.
func (b *Bot) Wake(ctx context.Context, forgeName string, hint forge.Hint) error {
	if _, served := b.opts.Config.Repo(forgeName, hint.Repo); !served {
		b.opts.Log.Info("ignoring a repository that matches nothing under repos", "forge", forgeName, "repo", hint.Repo)
		return nil
	}
	woken, err := b.memo.Update(ctx, b.opts.Store, func(tx *record.Tx) error {
		ref := tx.Identify(forgeName, forge.Repo{ID: hint.RepoID, Path: hint.Repo}).With(hint.Number)
		if hint.Number == 0 {
			wakeTargeting(tx, ref, hint.Branch, "")
			return nil
		}
		if echoes(tx, ref, hint.Marked) {
			return nil
		}
		if hint.Head != "" && hint.Pusher.ID != 0 {
			*tx.Pusher(ref, hint.Head) = hint.Pusher
		}
		if hint.Edited != 0 {
			*tx.Edited(ref, hint.Edited) = true
		}
		tx.Wake(requestQueue, ref.Key())
		return nil
	})
	b.workers.Nudge(woken...)
	return err
}

// echoes reports whether text is what we want one of our comments to say, so that
// the delivery which carries it tells nothing new.
func echoes(tx *record.Tx, ref record.Ref, text string) bool {
	i := strings.LastIndex(text, forge.MarkerPrefix)
	if i < 0 {
		return false
	}
	name, _, _ := strings.Cut(text[i+len(forge.MarkerPrefix):], " ")
	wanted := tx.Effect(ref.Key() + ":" + name).Want.Comment
	return wanted != nil && bodyHash(wanted.Body) == bodyHash(text)
}

// wakeTargeting wakes the open requests into a branch, but for those that were planned on tip.
func wakeTargeting(tx *record.Tx, repo record.Ref, branch, tip string) {
	for _, number := range tx.Repository(repo).Open {
		if r := tx.Request(repo.With(number)); r.Facts.Target == branch && (tip == "" || r.Source.Tip != tip) {
			tx.Wake(requestQueue, r.Ref.Key())
		}
	}
}
