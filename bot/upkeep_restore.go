package bot

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/store"
)

// lostHost is no data folder's ID, so whoever finds a run of its takes that over.
const lostHost = "restored"

// Restored makes a store from a backup safe to serve. Anything may have been
// applied since the backup, so no command or run from before now starts an engine.
func Restored(ctx context.Context, s store.Store) error {
	for request, err := range record.All[record.Request](ctx, s, store.Span{Prefix: record.RequestPrefix}) {
		if err == nil && len(request.Record.Runs) > 0 {
			_, err = record.Update(ctx, s, func(tx *record.Tx) error {
				new(Bot).offline(request.Record.Ref).within(tx).disownRuns()
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	// Forges give a comment's time in whole seconds.
	now := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(now))
	_, err := record.Update(ctx, s, func(tx *record.Tx) error {
		installation := tx.Installation()
		if installation.ID == "" {
			installation.ID = rand.Text()
		}
		installation.Started, *tx.Restored() = now, now
		return nil
	})
	return err
}

// disownRuns runs without a forge or a configuration.
func (c change) disownRuns() {
	for _, id := range slices.Clone(c.request.Runs) {
		if run := c.run(id); run.Phase == record.Started && len(run.Steps) > 0 {
			c.abandonRun(run)
		} else {
			c.dropRun(run)
		}
	}
	c.tx.Wake(requestQueue, c.ref.Key())
}

// abandonRun leaves a run as a lost replica would, in the first step that has no outcome.
func (c change) abandonRun(run *record.Run) {
	run.Host, run.Deferred = lostHost, nil
	c.tx.Wake(runQueue, run.Key())
	for _, step := range run.Steps {
		if step.Phase != record.Succeeded {
			step.Phase = record.Started
			c.request.Changed = setMember(c.request.Changed, step.Root, true)
			return
		}
		if step.Check == nil {
			step.Check = &record.Check{Errors: []plan.Diagnostic{{Summary: "planwarden was restored from a backup that was taken before that plan"}}}
		}
	}
}

// dropRun leaves the run's reply alone, since that may tell its true outcome.
func (c change) dropRun(run *record.Run) {
	c.withdraw(run, "the store was restored from a backup")
	name := fmt.Sprint("dropped:", run.ID)
	c.want(name, signed(name, message.Dropped(run.Actor.Login)))
}
