package record

import (
	"context"
	"iter"

	"github.com/planwarden/planwarden/internal/store"
)

// pageSize is how many records All reads at a time.
const pageSize = 100

// Listed is a record and its full key.
type Listed[T any] struct {
	Key    string
	Record *T
}

// List returns a span of records, which must all be of one type.
func List[T any](ctx context.Context, s store.Store, span store.Span) (found []Listed[T], err error) {
	page, err := s.Page(ctx, span)
	if err != nil {
		return nil, err
	}
	for _, stored := range page {
		one, err := decodeListed[T](ctx, s, stored)
		if err != nil {
			return nil, err
		}
		found = append(found, one)
	}
	return found, nil
}

// All iterates over a span one page at a time, and ignores its Limit. If a record cannot be read, it yields that
// error and continues. It stops after an error of the store.
func All[T any](ctx context.Context, s store.Store, span store.Span) iter.Seq2[Listed[T], error] {
	span.Limit = pageSize
	return func(yield func(Listed[T], error) bool) {
		for {
			page, err := s.Page(ctx, span)
			if err != nil {
				yield(Listed[T]{}, err)
				return
			}
			for _, stored := range page {
				span.After = stored.Key
				if !yield(decodeListed[T](ctx, s, stored)) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func decodeListed[T any](ctx context.Context, s store.Store, stored store.Record) (Listed[T], error) {
	return View(ctx, s, func(tx *Tx) Listed[T] {
		one := Listed[T]{Key: stored.Key, Record: new(T)}
		decode(tx, stored, one.Record)
		return one
	})
}
