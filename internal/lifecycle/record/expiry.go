package record

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/store"
)

// Estate is what is stored about one request, beside its own record.
type Estate struct {
	// Keys are those of all its records and index entries.
	Keys []string
	// Unused are the IDs of its plans that no run has applied.
	Unused []string
	// Owed is true while an effect is undelivered or a ticket is open.
	Owed bool
}

// EstateOf lists what is stored about a request.
func EstateOf(ctx context.Context, s store.Store, ref Ref) (estate Estate, err error) {
	e, under := &estate, func(prefix string) store.Span { return store.Span{Prefix: prefix + ref.Key() + ":"} }
	var applied []string
	err = errors.Join(
		inherit(ctx, s, e, under(RunPrefix), func(run *Run) {
			e.Keys = append(e.Keys, HistoryPrefix+run.inHistory())
			for _, root := range run.historyRoots() {
				e.Keys = append(e.Keys, RootHistoryPrefix(ref, root)+run.inHistory())
			}
			for _, step := range run.Steps {
				applied = append(applied, step.Plan)
			}
		}),
		inherit(ctx, s, e, under(planPrefix), func(p *struct{ ID string }) {
			if e.Keys = append(e.Keys, bundlePrefix+p.ID); !slices.Contains(applied, p.ID) {
				e.Unused = append(e.Unused, p.ID)
			}
		}),
		inherit(ctx, s, e, under(effectPrefix), func(effect *Effect) { e.Owed = e.Owed || effect.Pending() }),
		inherit(ctx, s, e, under(ticketPrefix), func(ticket *Case) { e.Owed = e.Owed || ticket.Live() }),
	)
	for _, prefix := range []string{logPrefix, pusherPrefix, editedPrefix} {
		err = errors.Join(err, inherit(ctx, s, e, under(prefix), func(*json.RawMessage) {}))
	}
	return estate, err
}

// inherit adds a span's keys to the estate, and shows each record to see.
func inherit[T any](ctx context.Context, s store.Store, e *Estate, span store.Span, see func(*T)) error {
	for one, err := range All[T](ctx, s, span) {
		if err != nil {
			return err
		}
		e.Keys = append(e.Keys, one.Key)
		see(one.Record)
	}
	return nil
}

// DropPlan deletes a plan and its bundle.
func (tx *Tx) DropPlan(id string) { tx.Delete(planPrefix+id, bundlePrefix+id) }

// DropRequest deletes a request's record and its estate.
func (tx *Tx) DropRequest(ref Ref, estate Estate) {
	tx.Delete(append(estate.Keys, RequestPrefix+ref.Key(), reversalPrefix+ref.Key())...)
}

// DropNews deletes the chat messages that are about a repository and none of its
// requests, and were wanted before a time and delivered.
func DropNews(ctx context.Context, s store.Store, repo Ref, before time.Time) error {
	var keys []string
	for one, err := range All[Effect](ctx, s, store.Span{Prefix: effectPrefix + repo.With(0).Key() + ":"}) {
		if err != nil {
			return err
		}
		if chat := one.Record.Want.Chat; chat != nil && !one.Record.Pending() && chat.Message.Time.Before(before) {
			keys = append(keys, one.Key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return s.Commit(ctx, store.Change{Delete: keys})
}

// DropWhile deletes the records under a prefix, from the first, for as long as they are old.
func DropWhile[T any](ctx context.Context, s store.Store, prefix string, old func(*T) bool) error {
	for {
		page, err := List[T](ctx, s, store.Span{Prefix: prefix, Limit: 500})
		var keys []string
		for _, one := range page {
			if !old(one.Record) {
				break
			}
			keys = append(keys, one.Key)
		}
		if err == nil && len(keys) > 0 {
			err = s.Commit(ctx, store.Change{Delete: keys})
		}
		if err != nil || len(keys) < 500 {
			return err
		}
	}
}
