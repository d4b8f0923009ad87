package record

import (
	"context"
	"iter"

	"github.com/planwarden/planwarden/internal/store"
)

// Listed is a record and its whole key.
type Listed[T any] struct {
	Key    string
	Record *T
}

// List returns a span of records, which must all be of one type.
func List[T any](ctx context.Context, s store.Store, span store.Span) ([]Listed[T], error) {
	stored, err := s.Page(ctx, span)
	if err != nil {
		return nil, err
	}
	return View(ctx, s, func(tx *Tx) (found []Listed[T]) {
		for _, one := range stored {
			found = append(found, Listed[T]{Key: one.Key, Record: new(T)})
			decode(tx, one, found[len(found)-1].Record)
		}
		return found
	})
}

// All goes through a span a page at a time, whatever its Limit. It ends after an error.
func All[T any](ctx context.Context, s store.Store, span store.Span) iter.Seq2[Listed[T], error] {
	return func(yield func(Listed[T], error) bool) {
		for span.Limit = 100; ; {
			page, err := List[T](ctx, s, span)
			if err != nil {
				yield(Listed[T]{}, err)
				return
			}
			for _, one := range page {
				if span.After = one.Key; !yield(one, nil) {
					return
				}
			}
			if len(page) < span.Limit {
				return
			}
		}
	}
}
