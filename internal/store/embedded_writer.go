package store

import (
	"context"
	"errors"
	"slices"
	"sync"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// mostBatched bounds the memory of one transaction.
const mostBatched = 128

// errNothingToWrite ends an update that has found nothing to do.
var errNothingToWrite = errors.New("nothing to write")

// writer makes the updates that came during one transaction in the next, so that
// they share its two syncs. Unlike bbolt's Batch it never waits for company, and
// an update that is refused costs the others nothing.
type writer struct {
	db      *bbolt.DB
	updates chan *update
	stopped chan struct{}
	stop    func()
	// failed is true when the last transaction could not be written. Only the writer's goroutine uses it.
	failed bool
}

type update struct {
	// change may run twice. It must refuse before it has written anything.
	change func(*bbolt.Tx) error
	result chan error
}

func refusal(err error) bool {
	return errors.Is(err, ErrConflict) || errors.Is(err, ErrClaimLost) || errors.Is(err, errNothingToWrite)
}

func startWriter(db *bbolt.DB) *writer {
	w := &writer{db: db, updates: make(chan *update), stopped: make(chan struct{})}
	var running sync.WaitGroup
	running.Go(w.run)
	w.stop = sync.OnceFunc(func() {
		close(w.stopped)
		running.Wait()
	})
	return w
}

// update heeds ctx only until its turn comes, so that its result is certain.
func (w *writer) update(ctx context.Context, change func(*bbolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	u := &update{change: change, result: make(chan error, 1)}
	select {
	case w.updates <- u:
		return <-u.result
	case <-w.stopped:
		return bolterrors.ErrDatabaseNotOpen
	case <-ctx.Done():
		return ctx.Err()
	}
}

// check takes a turn, and writes only if the last write failed.
func (w *writer) check(ctx context.Context) error {
	err := w.update(ctx, func(tx *bbolt.Tx) error {
		if !w.failed {
			return errNothingToWrite
		}
		return write(tx.Bucket([]byte(recordsBucket)), Change{})
	})
	if refusal(err) {
		return nil
	}
	return err
}

func (w *writer) run() {
	for {
		select {
		case first := <-w.updates:
			w.serve(w.gather(first))
		case <-w.stopped:
			return
		}
	}
}

func (w *writer) gather(first *update) []*update {
	batch := []*update{first}
	for len(batch) < mostBatched {
		select {
		case next := <-w.updates:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) serve(batch []*update) {
	refusals, err := w.transact(batch)
	for i, u := range batch {
		switch {
		case err == nil:
			u.result <- refusals[i]
		case len(batch) == 1:
			u.result <- err
		default:
			// The fault may be one update's, such as a value too large for the disk.
			w.serve(batch[i : i+1])
		}
	}
}

func (w *writer) transact(batch []*update) (refusals []error, err error) {
	tx, err := w.db.Begin(true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // After a commit it does nothing.
	for _, u := range batch {
		err := u.change(tx)
		if err != nil && !refusal(err) {
			return nil, err
		}
		refusals = append(refusals, err)
	}
	if slices.Contains(refusals, nil) {
		err = tx.Commit()
		w.failed = err != nil
	}
	return refusals, err
}
