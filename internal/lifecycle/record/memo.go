package record

import (
	"context"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/store"
)

// memoized is the common prefix of the keys of a repository's record, its ID and its path.
const memoized = "repository"

// Memo caches the records that identify a repository, to save round trips to the store. Every webhook reads them,
// and they seldom change. The zero value is ready to use.
type Memo struct{ records sync.Map }

// Update is the package's Update, but reads those records from the cache. A commit checks their versions, so an
// outdated record costs only a retry. If change has nothing to commit, it runs again on fresh records.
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
	// fresh is set once the cache must be bypassed. unchecked is true while a cached record was used, and no
	// commit has checked its version.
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
