// Package recovery starts work on a store, and makes a store safe after it has lost records.
//
// A store loses records when it is emptied, or replaced by an older copy. It then forgets holds, and which
// commands it has run. To notice that, each replica keeps a record.Mark outside the store.
package recovery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/freezes"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/store"
)

// Remedy is what an operator does after a loss.
const Remedy = "check that no apply is running and that every applied merge request is merged, " +
	"then run: planwarden freeze lift '**'"

// lostReason is the reason of the freeze after a loss.
const lostReason = "planwarden's store has lost records, so it may have forgotten holds. An operator must " + Remedy

// Verify checks the store against the replica's mark, and recovers from a loss. With advance, it also raises
// the counter, so that any earlier copy of the store is recognized as old. It returns the mark to keep, and
// whether it has noticed a loss.
func Verify(ctx context.Context, s *lifecycle.Service, advance bool) (mark record.Mark, lost bool, err error) {
	var generation record.Generation
	mark = s.Mark()
	err = s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		g := tx.Generation()
		lost = !g.Continues(mark) && !g.Recovering
		switch {
		case lost:
			noteLoss(tx, s)
		case g.ID == "":
			*g = record.Generation{ID: rand.Text(), Began: s.Now()}
		case advance && g.Lost.IsZero():
			g.Raise(mark.Replica)
		}
		generation = *g
		return nil
	})
	if err == nil && generation.Recovering {
		err = finishRecovery(ctx, s)
	}
	if err == nil && (generation.Lost.IsZero() || mark.ID == "") {
		mark = generation.Mark(mark.Replica)
	}
	return mark, lost, err
}

// CheckIntact returns lifecycle.ErrStoreLost from when a loss is noticed until its freeze is lifted.
func CheckIntact(ctx context.Context, s *lifecycle.Service) error {
	lost, err := record.View(ctx, s.Store, func(tx *record.Tx) time.Time { return tx.Generation().Lost })
	if err == nil && !lost.IsZero() {
		return lifecycle.ErrStoreLost
	}
	return err
}

// noteLoss freezes every apply, and makes planwarden ignore all commands that were written until now.
func noteLoss(tx *record.Tx, s *lifecycle.Service) {
	now := s.Now()
	*tx.Generation() = record.Generation{ID: rand.Text(), Began: now, Lost: now, Recovering: true}
	forgetEarlierCommands(tx, now)
	freeze := record.Freeze{Match: "**", Reason: lostReason, By: "planwarden", Since: now.UTC(), StoreLost: true}
	freezes.Add(tx, freeze, now)
	wakeUpkeep(tx, s)
}

func finishRecovery(ctx context.Context, s *lifecycle.Service) error {
	if err := abortRuns(ctx, s, "the store has lost records"); err != nil {
		return err
	}
	return s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		tx.Generation().Recovering = false
		return nil
	})
}

// Restored makes a store from a backup safe to serve, and returns the time from which commands count. Anything may
// have been applied since the backup, so no earlier command or run starts an engine. The operator knows about the
// restore, so nothing is frozen.
func Restored(ctx context.Context, s *lifecycle.Service) (since time.Time, err error) {
	if err := abortRuns(ctx, s, "the store was restored from a backup"); err != nil {
		return since, err
	}
	err = s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		since = forgetEarlierCommands(tx, s.Now())
		*tx.Generation() = record.Generation{ID: rand.Text(), Began: s.Now(), Vouched: true}
		return nil
	})
	return since, err
}

func forgetEarlierCommands(tx *record.Tx, now time.Time) (since time.Time) {
	// Forges give a comment's time in whole seconds.
	since = now.Truncate(time.Second).Add(time.Second)
	installation := tx.Installation()
	if installation.ID == "" {
		installation.ID = rand.Text()
	}
	installation.Started = since
	*tx.Restored() = since
	return since
}

// abortRuns ends the runs that are unfinished according to the store, and wakes every open request.
func abortRuns(ctx context.Context, s *lifecycle.Service, why string) error {
	for listed, err := range record.All[record.Request](ctx, s.Store, store.Span{Prefix: record.RequestPrefix}) {
		if errors.Is(err, record.ErrUnreadable) {
			continue // No run of an unreadable request can start.
		}
		if err == nil && (len(listed.Record.Runs) > 0 || !listed.Record.Ended()) {
			scope := &lifecycle.Scope{Service: s, Ref: listed.Record.Ref}
			err = s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
				runs.AbortAll(scope.Within(tx), why)
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Resume records the installation's first start, and wakes the work that should run soon after any start.
func Resume(ctx context.Context, s *lifecycle.Service, started time.Time) error {
	effects, err := s.Store.Waiting(ctx, lifecycle.OutboxQueue)
	if err != nil {
		return fmt.Errorf("listing undelivered effects: %w", err)
	}
	return s.Update(ctx, func(tx *record.Tx) error {
		if installation := tx.Installation(); installation.ID == "" {
			// Forges give a comment's time in whole seconds.
			*installation = record.Installation{ID: rand.Text(), Started: started.Truncate(time.Second)}
		}
		for _, key := range effects {
			tx.Wake(lifecycle.OutboxQueue, key)
		}
		wakeUpkeep(tx, s)
		announceFaults(tx, s)
		return nil
	})
}

// wakeUpkeep starts the periodic jobs. Nothing else wakes them, and each then schedules its own next run.
func wakeUpkeep(tx *record.Tx, s *lifecycle.Service) {
	tx.Wake(lifecycle.ExpiryQueue, "all")
	for name := range s.Config.Forges {
		tx.Wake(lifecycle.PollQueue, name)
	}
}

// Reloaded wakes the work that a new configuration may affect, or that may have waited for it.
func Reloaded(ctx context.Context, s *lifecycle.Service) error {
	repos, err := hints.ReposWithOpenRequests(ctx, s, func(config.Repo) bool { return true })
	if err != nil {
		return err
	}
	waiting := map[string][]string{}
	for _, queue := range []string{lifecycle.PlanQueue, lifecycle.RunQueue, lifecycle.OutboxQueue} {
		waiting[queue], err = s.Store.Waiting(ctx, queue)
		if err != nil {
			return err
		}
	}
	return s.Update(ctx, func(tx *record.Tx) error {
		for queue, keys := range waiting {
			for _, key := range keys {
				tx.Wake(queue, key)
			}
		}
		hints.WakeOpen(tx, repos)
		wakeUpkeep(tx, s)
		announceFaults(tx, s)
		return nil
	})
}
