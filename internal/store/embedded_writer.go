package store

import (
	"context"
	"errors"
	"slices"
	"sync"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// maxBatch bounds the memory of one transaction.
const maxBatch = 128

// errNothingToWrite ends an update that has found nothing to do.
var errNothingToWrite = errors.New("nothing to write")

// writer collects the updates that arrive during one transaction, and commits them
// together in the next, so that they share its two disk syncs. Unlike bbolt's Batch
// it adds no delay, and a refused update does not make the others run again.
type writer struct {
	db      *bbolt.DB
	updates chan *update
	stopped chan struct{}
	stop    func()
	// lastFailed is true when the last transaction could not be written. Only the writer's goroutine uses it.
	lastFailed bool
}

type update struct {
	// change may run twice. It must refuse before it has written anything.
	change func(*bbolt.Tx) error
	result chan error
}

// isRefusal reports whether an update ended without writing, so that its transaction can go on.
func isRefusal(err error) bool {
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

// update stops for ctx only until the writer has taken the change, so that the result is always known.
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

// check reports whether the writer works. It writes only if the last write failed.
func (w *writer) check(ctx context.Context) error {
	err := w.update(ctx, func(tx *bbolt.Tx) error {
		if !w.lastFailed {
			return errNothingToWrite
		}
		return writeRecords(tx.Bucket([]byte(recordsBucket)), Change{})
	})
	if isRefusal(err) {
		return nil
	}
	return err
}

func (w *writer) run() {
	for {
		select {
		case first := <-w.updates:
			w.commitBatch(w.gather(first))
		case <-w.stopped:
			return
		}
	}
}

func (w *writer) gather(first *update) []*update {
	batch := []*update{first}
	for len(batch) < maxBatch {
		select {
		case next := <-w.updates:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) commitBatch(batch []*update) {
	refusals, err := w.transact(batch)
	for i, u := range batch {
		switch {
		case err == nil:
			u.result <- refusals[i]
		case len(batch) == 1:
			u.result <- err
		default:
			// The fault may be one update's, such as a value too large for the disk.
			w.commitBatch(batch[i : i+1])
		}
	}
}

// transact runs a batch in one transaction. It returns, for each update, nil or its refusal.
func (w *writer) transact(batch []*update) (refusals []error, err error) {
	tx, err := w.db.Begin(true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // After a commit it does nothing.
	for _, u := range batch {
		err := u.change(tx)
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		refusals = append(refusals, err)
	}
	if slices.Contains(refusals, nil) {
		err = tx.Commit()
		w.lastFailed = err != nil
	}
	return refusals, err
}
