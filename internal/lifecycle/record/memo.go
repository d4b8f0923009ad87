package record

import (
	"context"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/store"
)

// memoized starts the keys of a repository's record, its ID and its path.
const memoized = "repository"

// Memo spares a transaction the round trips for the records that name a
// repository, which every delivery reads and which seldom change. Its zero value is ready.
type Memo struct{ records sync.Map }

// Update is the package's Update, with those records as they were last read.
// A commit checks their versions, so an outdated one costs a try and no more.
// When change finds nothing to commit, it runs again on fresh records.
func (m *Memo) Update(ctx context.Context, s store.Store, change func(*Tx) error) (woken []string, err error) {
	view := &memoView{Store: s, memo: m}
	woken, err = Update(ctx, view, change)
	if !view.unchecked {
		return woken, err
	}
	view.fresh = true
	return Update(ctx, view, change)
}

// memoView is the store as one call of Memo.Update sees it.
type memoView struct {
	store.Store
	memo *Memo
	// fresh is set once the memo is no longer believed, and unchecked while no commit has followed a use of it.
	fresh, unchecked bool
}

func (v *memoView) Get(ctx context.Context, key string) (store.Record, error) {
	if known, ok := v.memo.records.Load(key); ok && !v.fresh {
		v.unchecked = true
		return known.(store.Record), nil
	}
	record, err := v.Store.Get(ctx, key)
	if err == nil && strings.HasPrefix(key, memoized) {
		v.memo.records.Store(key, record)
	}
	return record, err
}

func (v *memoView) Commit(ctx context.Context, change store.Change) error {
	v.fresh = true
	v.unchecked = false
	return v.Store.Commit(ctx, change)
}
