package record

import (
	"context"
	"testing"

	"github.com/planwarden/planwarden/internal/store"
)

type countedReads struct {
	store.Store
	reads int
}

func (c *countedReads) Get(ctx context.Context, key string) (store.Record, error) {
	c.reads++
	return c.Store.Get(ctx, key)
}

func TestMemoSavesReadsAndIsNeverWrong(t *testing.T) {
	s, memo := newStore(t), new(Memo)
	for _, c := range []struct {
		name         string
		open         []int64
		woken, reads int
	}{
		{"the first time", nil, 0, 1},
		{"outdated, with nothing to commit", []int64{1}, 1, 1},
		{"current", []int64{1}, 1, 0},
		{"outdated, with a commit", []int64{1, 2}, 2, 1},
	} {
		update(t, s, func(tx *Tx) { tx.Repository(ref).Open = c.open })
		counted := &countedReads{Store: s}
		woken, err := memo.Update(t.Context(), counted, func(tx *Tx) error {
			for _, number := range tx.Repository(ref).Open {
				tx.Wake("q", ref.With(number).Key())
			}
			return nil
		})
		if err != nil || len(woken) != c.woken || counted.reads != c.reads {
			t.Errorf("%s: woke %d after %d reads (%v), want %d after %d",
				c.name, len(woken), counted.reads, err, c.woken, c.reads)
		}
	}
}
