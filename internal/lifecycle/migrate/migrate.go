// Package migrate brings a store of format 1 to the current format.
//
// Package record can read each old record. This package rewrites all mutable records, moves the facts that are now
// stored elsewhere, and wakes unfinished work in the current queues.
//
// Every record keeps its key. A replica of the earlier release refuses a record of a newer
// format, so it stops applying, and can never take a held lock for a free one.
// Each step is one commit and is safe to repeat, so a migration that is cut off just runs again.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// The queues of format 1 that the migration reads.
const (
	oldRequestQueue = "requests"
	// OldRunQueue is where a replica of the earlier release holds its claim on a run that it follows.
	OldRunQueue = "runs"
)

// batch is how many records one commit rewrites.
const batch = 100

// Run migrates the store, unless it is already migrated. If the store has old records, it calls
// backUp before the first change.
func Run(ctx context.Context, s *lifecycle.Service, backUp func(context.Context) error) error {
	state, err := record.View(ctx, s.Store, (*record.Tx).Migration)
	if err != nil || state.Finished {
		return err
	}
	old, err := hasFormat1(ctx, s.Store)
	if err != nil {
		return err
	}
	if old && !state.BackedUp {
		if err := backUp(ctx); err != nil {
			return fmt.Errorf("backing up the store before its migration: %w", err)
		}
	}
	if old || state.BackedUp {
		if err := rewriteAll(ctx, s); err != nil {
			return fmt.Errorf("migrating the store to format %d: %w", record.Format, err)
		}
	}
	return s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		tx.Migration().Finished = true
		tx.Migration().At = s.Now()
		return nil
	})
}

// hasFormat1 reports whether the store has format 1. It checks the records that every used store has.
func hasFormat1(ctx context.Context, s store.Store) (bool, error) {
	for _, prefix := range []string{record.InstallationKey, record.RepositoryPrefix} {
		page, err := s.Page(ctx, store.Span{Prefix: prefix, Limit: 1})
		if err != nil || len(page) > 0 && record.FormatOf(page[0]) == 1 {
			return err == nil, err
		}
	}
	return false, nil
}

func rewriteAll(ctx context.Context, s *lifecycle.Service) error {
	// A transaction rewrites each old record that it reads. The earlier release reads the installation before it
	// allows any apply, so that record is rewritten first.
	err := s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		tx.Installation()
		tx.Migration().BackedUp = true
		return nil
	})
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		if err := rewriteKind(ctx, s, kind); err != nil {
			return err
		}
	}
	waiting, err := s.Store.Waiting(ctx, oldRequestQueue)
	if err != nil {
		return err
	}
	return s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		for _, key := range waiting {
			if ref, _, err := record.ParseKey(key); err == nil {
				tx.Wake(lifecycle.ReconcileQueue, ref.Key())
			}
		}
		return nil
	})
}

func rewriteKind(ctx context.Context, s *lifecycle.Service, kind kind) error {
	span := store.Span{Prefix: kind.prefix, Limit: batch}
	for {
		page, err := s.Store.Page(ctx, span)
		if err != nil || len(page) == 0 {
			return err
		}
		span.After = page[len(page)-1].Key
		if err := rewrite(ctx, s, kind, page); err != nil {
			return err
		}
	}
}

// rewrite commits some records at once. If one of them is damaged, it leaves that one as it is.
func rewrite(ctx context.Context, s *lifecycle.Service, kind kind, page []store.Record) error {
	err := s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		for _, stored := range page {
			name := strings.TrimPrefix(stored.Key, kind.prefix)
			ref, _, _ := record.ParseKey(name) // Not every kind belongs to a request.
			kind.rewrite((&lifecycle.Scope{Service: s, Ref: ref}).Within(tx), name)
		}
		return nil
	})
	if !errors.Is(err, record.ErrUnreadable) {
		return err
	}
	if len(page) == 1 {
		s.Log.Error("the migration skips a damaged record", "error", err)
		return nil
	}
	for i := range page {
		if err := rewrite(ctx, s, kind, page[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// StillRunning reports whether a run that started before the migration has not ended. OldRunQueue must be served
// until all such runs have ended.
func StillRunning(ctx context.Context, s *lifecycle.Service) (bool, error) {
	return record.View(ctx, s.Store, func(tx *record.Tx) bool {
		started := func(key string) bool { return tx.Run(key).Phase == record.Started }
		return slices.ContainsFunc(tx.Migration().Running, started)
	})
}

// upgradeTime is the time allowed for upgrading the other replicas, in addition to the time that each takes to stop.
const upgradeTime = time.Hour

// TakeRun moves a key from OldRunQueue to the current queue, and reports whether it did. The earlier release drops
// a run whose outcome it cannot store. The run's host can still read the outcome after its upgrade, so another
// host waits for a while before it marks the outcome unknown.
func TakeRun(ctx context.Context, s *lifecycle.Service, key, host string) (taken bool, err error) {
	err = s.Update(ctx, func(tx *record.Tx) error {
		run := tx.Run(key)
		deadline := tx.Migration().At.Add(upgradeTime + s.Config.Limits.Drain + s.Config.Limits.Grace)
		taken = run.Phase != record.Started || run.Host == host || s.Now().After(deadline)
		if taken {
			tx.Wake(lifecycle.RunQueue, key)
		}
		return nil
	})
	return taken, err
}
