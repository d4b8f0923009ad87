package bot

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// task is a turn on a key of one merge request.
type task struct {
	queue.Task
	// name is what follows the request's part of the key.
	name string
}

func (b *Bot) scoped(work func(*scope, context.Context, task) (time.Duration, error)) queue.Work {
	return func(ctx context.Context, t queue.Task) (time.Duration, error) {
		ref, name, err := record.ParseKey(t.Key)
		if err != nil {
			return 0, retry.Final(err)
		}
		s, err := b.scope(ctx, ref)
		if err != nil {
			return 0, err
		}
		b.turns.Add(1)
		b.working.Add(1)
		defer b.working.Add(-1)
		return work(s, ctx, task{Task: t, name: name})
	}
}

// patience is how many failures in a row we keep to ourselves.
const patience = 3

// lastingFailures is about an hour of tries.
const lastingFailures = 150

// doubt keeps a "not found" from being believed until it has lasted: a proxy
// says the same while the forge behind it restarts.
func (t task) doubt(err error) error {
	switch {
	case !errors.Is(err, forge.ErrNotFound):
		return err
	case t.Failures < lastingFailures:
		return retry.Always(err)
	}
	return retry.Final(err)
}

// awaitsFetch reports whether err is a failed fetch that is worth another try.
// One that lasts ends the work, which would else hold a root or its locks for good.
func (t task) awaitsFetch(err error) bool {
	return errors.Is(err, errFetch) && t.Failures < lastingFailures
}
