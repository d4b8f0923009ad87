// Package expiry deletes old records, and announces the tokens that expire soon.
package expiry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// auditBatch is how many audit entries one commit deletes.
const auditBatch = 500

type pass struct {
	*lifecycle.Service
	now time.Time
	// Records of what ended before horizon are deleted.
	horizon time.Time
}

// Run goes through the store once. It logs and skips a record that cannot be read.
func Run(ctx context.Context, s *lifecycle.Service) error {
	p := pass{Service: s, now: s.Now(), horizon: s.Now().Add(-s.Config.Limits.Keep())}
	// The horizon is stored first: without their records, old commands and merges would look new.
	err := s.Update(ctx, func(tx *record.Tx) error {
		if installation := tx.Installation(); p.horizon.After(installation.Since()) {
			installation.Horizon = p.horizon
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(
		each(ctx, p, record.RequestPrefix, p.request),
		each(ctx, p, record.DriftPrefix, p.unservedDrift),
		each(ctx, p, record.LockPrefix, p.lock),
		each(ctx, p, record.RepositoryPrefix, p.driftNews),
		each(ctx, p, record.PacePrefix, p.pace),
		p.audit(ctx),
	)
}

// each calls expire for every record under a prefix.
func each[T any](
	ctx context.Context, p pass, prefix string, expire func(context.Context, record.Listed[T]) error,
) error {
	for listed, err := range record.All[T](ctx, p.Store, store.Span{Prefix: prefix}) {
		if err == nil {
			err = expire(ctx, listed)
		}
		if err := p.tolerate(err); err != nil {
			return err
		}
	}
	return nil
}

// tolerate logs the error of an unreadable record, and returns nil for it. It returns any other error.
func (p pass) tolerate(err error) error {
	if errors.Is(err, record.ErrUnreadable) {
		p.Log.Warn("the daily cleanup skips a record that cannot be read", "error", err)
		return nil
	}
	return err
}

func (p pass) unservedDrift(ctx context.Context, listed record.Listed[record.Drift]) error {
	scope, err := p.Scope(ctx, record.ParseRepoKey(strings.TrimPrefix(listed.Key, record.DriftPrefix)))
	if err != nil || scope.Served {
		return err
	}
	return drift.Forget(ctx, scope)
}

// lock deletes a lock that nobody has, wants or watches, and that last changed long ago. The lock of a root that
// was ever applied is kept, because the list of roots is made from these locks.
func (p pass) lock(ctx context.Context, listed record.Listed[struct{}]) error {
	return p.Update(ctx, func(tx *record.Tx) error {
		lock := tx.Lock(strings.TrimPrefix(listed.Key, record.LockPrefix))
		lock.Watchers = sets.Filter(lock.Watchers, func(ref record.Ref) bool { return tx.Request(ref).Reads > 0 })
		listsRoot := strings.HasPrefix(listed.Key, record.RootLockPrefix) && !lock.Changed.IsZero()
		unused := lock.Hold() == nil && len(lock.Queue)+len(lock.Watchers)+len(lock.Missing) == 0
		if !listsRoot && unused && lock.Changed.Before(p.horizon) {
			tx.Delete(listed.Key)
		}
		return nil
	})
}

// driftNews deletes a repository's old chat messages about drift.
func (p pass) driftNews(ctx context.Context, listed record.Listed[struct{}]) error {
	repo := record.ParseRepoKey(strings.TrimPrefix(listed.Key, record.RepositoryPrefix))
	prefix := record.RepositoryEffects(repo).Prefix
	return each(ctx, p, prefix, func(ctx context.Context, e record.Listed[record.Effect]) error {
		if chat := e.Record.Want.Chat; chat == nil || e.Record.Pending() || !chat.Time.Before(p.horizon) {
			return nil
		}
		return p.delete(ctx, e.Key)
	})
}

// pace deletes the times of a user's commands once they no longer count against the limit.
func (p pass) pace(ctx context.Context, listed record.Listed[[]time.Time]) error {
	if slices.ContainsFunc(*listed.Record, func(at time.Time) bool { return p.now.Sub(at) < time.Minute }) {
		return nil
	}
	return p.delete(ctx, listed.Key)
}

func (p pass) delete(ctx context.Context, key string) error {
	return p.Update(ctx, func(tx *record.Tx) error {
		tx.Delete(key)
		return nil
	})
}

// audit deletes the entries that are older than the retention limit, oldest first.
func (p pass) audit(ctx context.Context) error {
	if p.Config.Limits.KeepAuditDays == 0 {
		return nil
	}
	end := record.AuditKeyBefore(p.now.AddDate(0, 0, -p.Config.Limits.KeepAuditDays))
	var batch []record.Listed[record.Audit]
	flush := func() error {
		defer func() { batch = nil }()
		return p.Update(ctx, func(tx *record.Tx) error {
			for _, listed := range batch {
				tx.DropAudit(listed.Key, listed.Record.Ref)
			}
			return nil
		})
	}
	for listed, err := range record.All[record.Audit](ctx, p.Store, store.Span{Prefix: record.AuditPrefix}) {
		if listed.Key >= end {
			break
		}
		if err == nil {
			batch = append(batch, listed)
		}
		if len(batch) == auditBatch {
			err = flush()
		}
		if err := p.tolerate(err); err != nil {
			return err
		}
	}
	return flush()
}
