package record

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Tx hands out records to read and change in place, and commits those that
// changed. After a failed read it hands out empty records and commits nothing,
// so callers need not check each read.
type Tx struct {
	ctx   context.Context
	store store.Store
	// fetched has the records as the store returned them, and loaded has the decoded values that callers got.
	fetched map[string]store.Record
	loaded  map[string]*entry
	// writes is nil in a transaction that only reads.
	writes *store.Change
	// woken is the set of wake-ups in writes.
	woken map[store.Wake]bool
	// audits counts the entries that were added to the audit log.
	audits int
	err    error
	after  []func()
}

type entry struct {
	value any
	// was is the encoding that the value is compared with at the commit. It is nil for an immutable record.
	was []byte
}

// Update runs change and commits its writes. It repeats that until no record that change read was
// modified concurrently, so change must have no side effects outside the Tx. It returns the queues
// in which keys were woken.
func Update(ctx context.Context, s store.Store, change func(*Tx) error) (woken []string, err error) {
	for try := 1; ; try++ {
		tx := begin(ctx, s)
		tx.writes = &store.Change{Expect: map[string]int64{}, Put: map[string][]byte{}}
		tx.woken = map[store.Wake]bool{}
		err := tx.run(change)
		if !errors.Is(err, store.ErrConflict) {
			for _, wake := range tx.writes.Wake {
				woken = append(woken, wake.Queue)
			}
			return woken, err
		}
		if !retry.Backoff(ctx, time.Duration(min(try, 25))*4*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// View returns what read finds, and commits nothing.
func View[T any](ctx context.Context, s store.Store, read func(*Tx) T) (found T, err error) {
	tx := begin(ctx, s)
	defer tx.recoverAfterFailedRead(&err)
	found = read(tx)
	return found, tx.err
}

func begin(ctx context.Context, s store.Store) *Tx {
	return &Tx{ctx: ctx, store: s, fetched: map[string]store.Record{}, loaded: map[string]*entry{}}
}

func (tx *Tx) run(change func(*Tx) error) (err error) {
	defer tx.recoverAfterFailedRead(&err)
	err = change(tx)
	if tx.err != nil {
		return tx.err
	}
	if err != nil {
		return err
	}
	if err := tx.commit(); err != nil {
		return err
	}
	for _, then := range tx.after {
		then()
	}
	return nil
}

// recoverAfterFailedRead turns a panic after a failed read into the error of that read. Such a transaction returns
// empty records, which are in no valid state and can cause a panic.
func (tx *Tx) recoverAfterFailedRead(err *error) {
	if tx.err != nil && recover() != nil {
		*err = tx.err
	}
}

func (tx *Tx) commit() error {
	for key, e := range tx.loaded {
		if e.was == nil {
			continue
		}
		if now := tx.encode(e.value); !bytes.Equal(now, e.was) {
			tx.writes.Put[key] = now
		}
	}
	// A record that was deleted and then created again is kept.
	tx.writes.Delete = slices.DeleteFunc(tx.writes.Delete, func(key string) bool { return tx.writes.Put[key] != nil })
	if tx.err != nil || len(tx.writes.Put)+len(tx.writes.Delete)+len(tx.writes.Wake) == 0 {
		return tx.err
	}
	return tx.store.Commit(tx.ctx, *tx.writes)
}

// Then registers a function to call once the transaction has committed.
func (tx *Tx) Then(do func()) { tx.after = append(tx.after, do) }

// Delete removes the records with these full keys.
func (tx *Tx) Delete(keys ...string) {
	for _, key := range keys {
		delete(tx.loaded, key)
		delete(tx.writes.Put, key)
		tx.fetched[key] = store.Record{Key: key}
	}
	tx.writes.Delete = append(tx.writes.Delete, keys...)
}

// Wake makes a key due when the transaction commits.
func (tx *Tx) Wake(queue, key string) { tx.WakeAt(queue, key, time.Time{}) }

// WakeAt makes a key due at a time, unless it is due sooner.
func (tx *Tx) WakeAt(queue, key string, at time.Time) {
	if wake := (store.Wake{Queue: queue, Key: key, At: at}); !tx.woken[wake] {
		tx.woken[wake] = true
		tx.writes.Wake = append(tx.writes.Wake, wake)
	}
}

// mutable returns the record under key, empty if there is none, and watches it for changes.
func mutable[T any](tx *Tx, key string) *T {
	if e, ok := tx.loaded[key]; ok {
		return e.value.(*T)
	}
	value := new(T)
	stored := tx.get(key)
	e := &entry{value: value}
	tx.loaded[key] = e
	switch {
	case decode(tx, stored, value):
		e.was = stored.Value
	case tx.writes != nil:
		e.was = emptyRecord[T](tx)
	}
	return value
}

// immutable returns the record under key, or nil.
func immutable[T any](tx *Tx, key string) *T {
	if e, ok := tx.loaded[key]; ok {
		return e.value.(*T)
	}
	value := new(T)
	if !decode(tx, tx.get(key), value) {
		value = nil
	}
	tx.loaded[key] = &entry{value: value}
	return value
}

func put[T any](tx *Tx, key string, value *T) {
	tx.loaded[key] = &entry{value: value}
	tx.writes.Put[key] = tx.encode(value)
}

// get reads a record, and makes the commit depend on its version.
func (tx *Tx) get(key string) store.Record {
	stored, ok := tx.fetched[key]
	if ok || tx.err != nil {
		return stored
	}
	stored, err := tx.store.Get(tx.ctx, key)
	tx.fail(err)
	tx.remember(key, stored)
	return stored
}

// prefetch reads several records in one call to the store.
func (tx *Tx) prefetch(keys []string) {
	keys = slices.DeleteFunc(keys, func(key string) bool {
		_, ok := tx.fetched[key]
		return ok
	})
	if len(keys) < 2 || tx.err != nil {
		return
	}
	records, err := tx.store.GetMany(tx.ctx, keys)
	tx.fail(err)
	for i, stored := range records {
		tx.remember(keys[i], stored)
	}
}

func (tx *Tx) remember(key string, stored store.Record) {
	tx.fetched[key] = stored
	if tx.writes != nil {
		tx.writes.Expect[key] = stored.Version
	}
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}
