// Package freezes sets and lifts the freezes that are kept in the store.
package freezes

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// ErrNoSuchFreeze means that there is nothing to lift.
var ErrNoSuchFreeze = errors.New("no such freeze is in force")

// Set stores a freeze, in place of one with the same glob and forge.
func Set(ctx context.Context, s *lifecycle.Service, f record.Freeze) error {
	return update(ctx, s, f, func(tx *record.Tx) error {
		Add(tx, f, s.Now())
		return nil
	})
}

// Add is Set within a transaction. The freeze after a loss of records neither replaces another
// freeze, nor is replaced by one.
func Add(tx *record.Tx, f record.Freeze, now time.Time) {
	remove(tx, now, func(other record.Freeze) bool { return Alike(other, f) && other.StoreLost == f.StoreLost })
	*tx.Freezes() = append(*tx.Freezes(), f)
	detail := scope(f) + ": " + f.Reason
	if !f.Until.IsZero() {
		detail += " (until " + f.Until.Format(time.RFC3339) + ")"
	}
	tx.Audit(record.Audit{Actor: f.By, Event: record.EventFreeze, Detail: detail}, now)
}

// Lift ends the freeze with the glob and forge of f. The audit log names f.By as the actor.
func Lift(ctx context.Context, s *lifecycle.Service, f record.Freeze) error {
	return update(ctx, s, f, func(tx *record.Tx) error {
		now := s.Now()
		lifted := remove(tx, now, func(other record.Freeze) bool { return Alike(other, f) })
		if len(lifted) == 0 {
			return ErrNoSuchFreeze
		}
		if slices.ContainsFunc(lifted, func(f record.Freeze) bool { return f.StoreLost }) {
			*tx.Generation() = record.Generation{ID: rand.Text(), Began: now, Vouched: true}
		}
		tx.Audit(record.Audit{Actor: f.By, Event: record.EventUnfreeze, Detail: scope(f)}, now)
		return nil
	})
}

// update commits a change to a freeze, and wakes the open requests that it covers, whose summaries name it.
func update(ctx context.Context, s *lifecycle.Service, f record.Freeze, change func(*record.Tx) error) error {
	repositories, err := record.List[record.Repository](ctx, s.Store, store.Span{Prefix: record.RepositoryPrefix})
	if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *record.Tx) error {
		for _, listed := range repositories {
			repo := record.ParseRepoKey(strings.TrimPrefix(listed.Key, record.RepositoryPrefix))
			if !f.Covers(repo.Forge, listed.Record.Path, s.Now()) {
				continue
			}
			for _, number := range listed.Record.Open {
				tx.Wake(lifecycle.ReconcileQueue, repo.With(number).Child(lifecycle.OwnNews))
			}
		}
		return change(tx)
	})
}

// remove deletes the freezes that have expired or that match. It returns the matching freezes that were still in force.
func remove(tx *record.Tx, now time.Time, matches func(record.Freeze) bool) (removed []record.Freeze) {
	*tx.Freezes() = slices.DeleteFunc(*tx.Freezes(), func(f record.Freeze) bool {
		if !f.Over(now) && matches(f) {
			removed = append(removed, f)
		}
		return f.Over(now) || matches(f)
	})
	return removed
}

// Alike reports whether two freezes have the same glob and forge.
func Alike(a, b record.Freeze) bool { return strings.EqualFold(a.Match, b.Match) && a.Forge == b.Forge }

func scope(f record.Freeze) string {
	if f.Forge == "" {
		return f.Match
	}
	return f.Match + " on " + f.Forge
}
