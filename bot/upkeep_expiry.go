package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
)

const day = 24 * time.Hour

// expire deletes, once a day, the records that are past their time.
func (b *Bot) expire(ctx context.Context, _ queue.Task) (time.Duration, error) {
	limits, now := b.opts.Config.Limits, time.Now()
	// The horizon goes first: without their records, old commands and merges would look new.
	err := b.update(ctx, func(tx *record.Tx) error {
		if horizon, i := now.Add(-limits.Keep()), tx.Installation(); horizon.After(i.Since()) {
			i.Horizon = horizon
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for listed, err := range record.All[record.Request](ctx, b.opts.Store, store.Span{Prefix: record.RequestPrefix}) {
		if err == nil {
			err = b.expireRequest(ctx, listed.Record, now)
		}
		if err != nil {
			return 0, err
		}
	}
	oldAudit := func(entry *record.Audit) bool {
		return limits.KeepAuditDays > 0 && now.Sub(entry.At) > time.Duration(limits.KeepAuditDays)*day
	}
	return day, errors.Join(
		b.forgetUnservedDrift(ctx),
		b.expireLocks(ctx, now.Add(-limits.Keep())),
		b.expireNews(ctx, now.Add(-limits.Keep())),
		record.DropWhile(ctx, b.opts.Store, record.AuditPrefix, oldAudit),
		record.DropWhile(ctx, b.opts.Store, record.PacePrefix, func(written *[]time.Time) bool {
			return !slices.ContainsFunc(*written, func(at time.Time) bool { return now.Sub(at) < time.Minute })
		}),
	)
}

// expireRequest deletes all of a request that ended long ago, and of another the
// plans that nothing shows and the bundles that are too old to apply.
func (b *Bot) expireRequest(ctx context.Context, listed *record.Request, now time.Time) error {
	if listed.Reads == 0 || len(listed.Runs) > 0 {
		return nil
	}
	estate, err := record.EstateOf(ctx, b.opts.Store, listed.Ref)
	if err != nil {
		return err
	}
	return b.offline(listed.Ref).commit(ctx, func(c change) error {
		r := c.request
		if r.Reads != listed.Reads || len(r.Runs) > 0 || slices.ContainsFunc(r.Roots, func(root *record.Root) bool { return root.Busy != 0 }) {
			return nil // It is in use, and the estate may be another by now.
		}
		ended := r.Facts.State != forge.Open && len(r.Holds) == 0 && !estate.Owed && now.Sub(r.ReadAt) > b.opts.Config.Limits.Keep()
		// An open revert needs to know who asked for it, since they may not approve it.
		if revert := c.tx.Reversal(c.ref).Request; revert != nil && c.tx.Request(c.ref.With(revert.Number)).Facts.State == forge.Open {
			ended = false
		}
		unused := estate.Unused
		for _, root := range c.roots() {
			unused = setMember(setMember(unused, root.Plan, false), root.Previous, false)
			if ended {
				c.setWatching(root.LocksIn(c.ref), false)
			} else if root.Planned != nil && now.Sub(root.Planned.Made) > b.opts.Config.MaxPlanAge {
				c.tx.DropBundle(root.Plan)
			}
		}
		for _, id := range unused {
			c.tx.DropPlan(id)
		}
		if ended {
			c.tx.DropRequest(c.ref, estate)
		}
		return nil
	})
}

// expireLocks deletes the locks that nobody has, wants or watches, and that last
// changed before a time. That of a root which was ever applied stays: it lists the root.
func (b *Bot) expireLocks(ctx context.Context, before time.Time) error {
	for listed, err := range record.All[struct{}](ctx, b.opts.Store, store.Span{Prefix: record.LockPrefix}) {
		if err != nil {
			return err
		}
		err = b.update(ctx, func(tx *record.Tx) error {
			lock := tx.Lock(strings.TrimPrefix(listed.Key, record.LockPrefix))
			lock.Watchers = slices.DeleteFunc(lock.Watchers, func(ref record.Ref) bool { return tx.Request(ref).Reads == 0 })
			lists := strings.HasPrefix(listed.Key, record.RootLockPrefix) && !lock.Changed.IsZero()
			if !lists && lock.Holder == nil && len(lock.Line)+len(lock.Watchers) == 0 && lock.Changed.Before(before) {
				tx.Delete(listed.Key)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// expireNews deletes the old chat messages about drift.
func (b *Bot) expireNews(ctx context.Context, before time.Time) error {
	for listed, err := range record.All[struct{}](ctx, b.opts.Store, store.Span{Prefix: record.RepositoryPrefix}) {
		if err != nil {
			return err
		}
		forgeName, repo, _ := strings.Cut(strings.TrimPrefix(listed.Key, record.RepositoryPrefix), ":")
		if err := record.DropNews(ctx, b.opts.Store, record.Ref{Forge: forgeName, Repo: repo}, before); err != nil {
			return err
		}
	}
	return nil
}
