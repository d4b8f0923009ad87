package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// sweep wakes the requests on one forge that changed without a delivery saying so.
func (b *Bot) sweep(ctx context.Context, t queue.Task) (time.Duration, error) {
	f, ok := b.opts.Forges[t.Key]
	if !ok {
		return 0, nil
	}
	repos, listErr := f.Repos(ctx)
	if listErr != nil {
		// Those that deliveries have told us of will do.
		var err error
		if repos, err = record.Repositories(ctx, b.opts.Store, t.Key); err != nil {
			return 0, err
		}
	}
	for _, repo := range b.served(t.Key, repos) {
		err := b.sweepRepo(ctx, t.Key, repo)
		switch {
		case retry.Wait(err) > 0 || ctx.Err() != nil:
			return 0, err
		case err != nil && (repo.ID != 0 || listErr == nil && !errors.Is(err, forge.ErrNotFound)):
			// One repository's trouble must not make us hammer the others.
			b.opts.Log.Warn("cannot sweep", "forge", t.Key, "repo", repo.Path, "error", err)
		}
	}
	if listErr != nil {
		b.opts.Log.Warn("cannot list repositories to sweep", "forge", t.Key, "error", listErr)
	}
	if listErr == nil || errors.Is(listErr, forge.ErrNotFound) {
		b.opts.Metrics.Swept(t.Key)
		return b.opts.Config.Poll, nil
	}
	// The forge may be down, and will then have much to tell.
	return max(retry.Wait(listErr), min(b.opts.Config.Poll, 30*time.Second)), nil
}

// served picks the repositories that the configuration covers, and adds those that
// it names in full: a token can reach some of which it is no member.
func (b *Bot) served(forgeName string, repos []forge.Repo) []forge.Repo {
	for _, entry := range b.opts.Config.Repos {
		listed := slices.ContainsFunc(repos, func(r forge.Repo) bool { return strings.EqualFold(r.Path, entry.Match) })
		if !listed && !config.IsGlob(entry.Match) {
			repos = append(repos, forge.Repo{Path: entry.Match})
		}
	}
	return slices.DeleteFunc(repos, func(r forge.Repo) bool { _, served := b.opts.Config.Repo(forgeName, r.Path); return !served })
}

// sweepRepo makes one call for the requests, and one for each branch that an open request is planned on.
func (b *Bot) sweepRepo(ctx context.Context, forgeName string, repo forge.Repo) error {
	f := b.opts.Forges[forgeName]
	tips := map[string]string{}
	since, err := record.View(ctx, b.opts.Store, func(tx *record.Tx) time.Time {
		ref := tx.Identify(forgeName, repo)
		for _, number := range tx.Repository(ref).Open {
			if r := tx.Request(ref.With(number)); r.Obstacle == nil || r.Obstacle.Kind != record.Foreign {
				tips[r.Facts.Target] = ""
			}
		}
		return tx.Repository(ref).Swept
	})
	if err != nil {
		return err
	}
	var requests []forge.Request
	if since.IsZero() {
		requests, err = f.OpenRequests(ctx, repo.Path)
	} else {
		requests, err = f.Recent(ctx, repo.Path, since)
	}
	if err != nil {
		return err
	}
	for branch := range tips {
		if tips[branch], err = f.Tip(ctx, repo.Path, branch); err != nil && !errors.Is(err, forge.ErrNotFound) {
			return err
		}
	}
	return b.update(ctx, func(tx *record.Tx) error {
		ref := tx.Identify(forgeName, repo)
		swept(tx, ref, requests, tips)
		b.scheduleDrift(tx, ref)
		return nil
	})
}

// swept moves the sweep's cursor, together with the wake-ups for what lies behind it.
func swept(tx *record.Tx, repo record.Ref, requests []forge.Request, tips map[string]string) {
	known := tx.Repository(repo)
	since := known.Swept
	if since.IsZero() {
		// The first sweep lists open requests only. The next finds those that have ended meanwhile.
		known.Swept = known.Met
	}
	for _, request := range requests {
		if ref := repo.With(request.Number); tx.Request(ref).Behind(request, since) {
			tx.Wake(requestQueue, ref.Key())
		}
		if !since.IsZero() && request.Updated.After(known.Swept) {
			known.Swept = request.Updated
		}
	}
	for branch, tip := range tips {
		if tip != known.Tips[branch] {
			wakeTargeting(tx, repo, branch, tip)
		}
	}
	known.Tips = tips
}
