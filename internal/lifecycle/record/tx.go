package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// format is the version of every record's layout.
const format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Record T   `json:"record"`
}

// Tx hands out records to read and change in place, and commits those that
// changed. After a failed read it hands out empty records and commits nothing,
// so callers need not check each read.
type Tx struct {
	ctx    context.Context
	store  store.Store
	loaded map[string]*entry
	change store.Change
	err    error
	after  []func()
}

type entry struct {
	value any
	// was is the value's encoding when it was read. It is nil for an immutable record.
	was []byte
}

// Update runs change and commits it, again and again until no record that it
// read was changed by someone else. So change must do nothing but use the Tx.
// It returns the queues in which keys were woken.
func Update(ctx context.Context, s store.Store, change func(*Tx) error) (woken []string, err error) {
	for try := 1; ; try++ {
		tx := begin(ctx, s)
		err := change(tx)
		if tx.err != nil {
			return nil, tx.err
		}
		if err == nil {
			err = tx.commit()
		}
		if err == nil {
			for _, then := range tx.after {
				then()
			}
		}
		if !errors.Is(err, store.ErrConflict) {
			for _, wake := range tx.change.Wake {
				woken = append(woken, wake.Queue)
			}
			return woken, err
		}
		if !retry.Sleep(ctx, rand.N(time.Duration(min(try, 25))*4*time.Millisecond)) {
			return nil, ctx.Err()
		}
	}
}

// View returns what read finds, and commits nothing.
func View[T any](ctx context.Context, s store.Store, read func(*Tx) T) (T, error) {
	tx := begin(ctx, s)
	found := read(tx)
	return found, tx.err
}

func begin(ctx context.Context, s store.Store) *Tx {
	return &Tx{ctx: ctx, store: s, loaded: map[string]*entry{}, change: store.Change{Expect: map[string]int64{}, Put: map[string][]byte{}}}
}

func (tx *Tx) commit() error {
	for key, e := range tx.loaded {
		if e.was == nil {
			continue
		}
		if now := tx.encode(e.value); !bytes.Equal(now, e.was) {
			tx.change.Put[key] = now
		}
	}
	if c := tx.change; tx.err != nil || len(c.Put)+len(c.Delete)+len(c.Wake) == 0 {
		return tx.err
	}
	return tx.store.Commit(tx.ctx, tx.change)
}

// Then has a function called once the transaction has committed.
func (tx *Tx) Then(do func()) { tx.after = append(tx.after, do) }

// Delete removes the records with these whole keys.
func (tx *Tx) Delete(keys ...string) {
	for _, key := range keys {
		delete(tx.loaded, key)
	}
	tx.change.Delete = append(tx.change.Delete, keys...)
}

// Wake makes a key due when the transaction commits.
func (tx *Tx) Wake(queue, key string) { tx.WakeAt(queue, key, time.Time{}) }

// WakeAt makes a key due at a time, unless it is due sooner.
func (tx *Tx) WakeAt(queue, key string, at time.Time) {
	tx.change.Wake = append(tx.change.Wake, store.Wake{Queue: queue, Key: key, At: at})
}

// mutable returns the record under key, empty if there is none, and watches it for changes.
func mutable[T any](tx *Tx, key string) *T {
	if e, ok := tx.loaded[key]; ok {
		return e.value.(*T)
	}
	value := new(T)
	decode(tx, tx.get(key), value)
	tx.loaded[key] = &entry{value: value, was: tx.encode(value)}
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
	tx.change.Put[key] = tx.encode(value)
}

func (tx *Tx) get(key string) store.Record {
	if tx.err != nil {
		return store.Record{}
	}
	stored, err := tx.store.Get(tx.ctx, key)
	tx.fail(err)
	tx.change.Expect[key] = stored.Version
	return stored
}

func (tx *Tx) encode(value any) []byte {
	data, err := json.Marshal(envelope[any]{Format: format, Record: value})
	tx.fail(err)
	return data
}

func decode[T any](tx *Tx, stored store.Record, into *T) (found bool) {
	if stored.Version == 0 {
		return false
	}
	e := envelope[*T]{Record: into}
	err := json.Unmarshal(stored.Value, &e)
	if e.Format > format {
		err = fmt.Errorf("it has format %d and this planwarden reads up to %d: upgrade planwarden", e.Format, format)
	}
	if err != nil {
		tx.fail(fmt.Errorf("reading the record %s: %w", stored.Key, err))
	}
	return err == nil
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}
