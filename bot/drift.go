package bot

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// scheduleDrift is called by each sweep of a served repository. A check that is overdue stays due.
func (b *Bot) scheduleDrift(tx *record.Tx, repo record.Ref) {
	served, _ := b.opts.Config.Repo(repo.Forge, tx.Repository(repo).Path)
	schedule, now := tx.DriftSchedule(repo), time.Now()
	changed := schedule.Line != served.Drift.Line()
	if changed {
		*schedule = record.DriftSchedule{Line: served.Drift.Line(), Due: served.Drift.Next(now)}
	}
	if !schedule.Due.IsZero() && (changed || schedule.Due.Before(now)) {
		tx.WakeAt(driftQueue, repo.Key(), schedule.Due)
	}
}

// wakeDrift makes the check that is due. The next is counted from its end, so that any number of missed ones is made up once.
func (s *scope) wakeDrift(ctx context.Context, t task) (time.Duration, error) {
	schedule, err := read(ctx, s, func(c change) record.DriftSchedule { return *c.tx.DriftSchedule(c.ref) })
	// A schedule that has changed is the sweep's to set.
	if err != nil || schedule.Due.IsZero() || schedule.Line != s.repo.Drift.Line() {
		return 0, err
	}
	if wait := time.Until(schedule.Due); wait > 0 {
		return wait, nil
	}
	check, err := s.lookForDrift(ctx)
	if err != nil {
		return 0, err
	}
	check.lasting = check.lasting || t.Failures >= lastingFailures
	again := check.err != nil && !check.lasting
	err = s.commit(ctx, func(c change) error {
		if c.noteDrift(check); check.lasting && errors.Is(check.err, forge.ErrNotFound) {
			c.abandonDrift()
		} else if !again {
			due := c.repo.Drift.Next(time.Now())
			c.tx.DriftSchedule(c.ref).Due = due
			c.tx.WakeAt(driftQueue, t.Key, due)
		}
		return nil
	})
	if err == nil && again {
		err = retry.Always(check.err)
	}
	return 0, err
}

// forgetUnservedDrift drops the drift of the repositories that have left the
// configuration. No check could end it, so it would keep an alert firing for good.
func (b *Bot) forgetUnservedDrift(ctx context.Context) error {
	for listed, err := range record.All[record.Drift](ctx, b.opts.Store, store.Span{Prefix: record.DriftPrefix}) {
		if err == nil {
			if _, err = b.scope(ctx, listed.Record.Repo); errors.Is(err, errUnserved) {
				err = b.forgetDrift(ctx, listed.Record.Repo)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// whileServed is scoped for the queues of drift. Their keys need not wait for
// a repository to be served again: the sweep then schedules it anew.
func (b *Bot) whileServed(work func(*scope, context.Context, task) (time.Duration, error)) queue.Work {
	return func(ctx context.Context, t queue.Task) (time.Duration, error) {
		again, err := b.scoped(work)(ctx, t)
		if errors.Is(err, errUnserved) {
			repo, _, _ := record.ParseKey(t.Key) // It was read above.
			return 0, b.forgetDrift(ctx, repo)
		}
		return again, err
	}
}

func (b *Bot) forgetDrift(ctx context.Context, repo record.Ref) error {
	return b.update(ctx, func(tx *record.Tx) error { tx.DropDrift(repo); return nil })
}

// abandonDrift ends the checks of a repository that the forge no longer has.
// Only chat can be told. If it comes back, the sweep schedules it anew.
func (c change) abandonDrift() {
	c.tellDrift()
	c.tx.DropDrift(c.ref)
}
