package record

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/planwarden/planwarden/internal/store"
)

// Inventory lists the records that are stored about one request, apart from the Request record.
type Inventory struct {
	// Keys are the keys of all those records and their index entries.
	Keys []string
	// Unused are the IDs of the plans that no run has applied, and that no undelivered message mentions.
	Unused []string
	// Owed is true while an effect is undelivered or a ticket is open.
	Owed bool
}

// InventoryOf lists what is stored about a request.
func InventoryOf(ctx context.Context, s store.Store, ref Ref) (Inventory, error) {
	var all Inventory
	var used []string
	under := func(prefix string) store.Span { return store.Span{Prefix: prefix + ref.Key() + ":"} }
	err := errors.Join(
		collect(ctx, s, &all, under(RunPrefix), func(run *Run) {
			all.Keys = append(all.Keys, HistoryPrefix+run.inHistory())
			for _, root := range run.historyRoots() {
				all.Keys = append(all.Keys, RootHistoryPrefix(ref, root)+run.inHistory())
			}
			for _, step := range run.Steps {
				used = append(used, step.Plan)
			}
		}),
		collect(ctx, s, &all, under(EffectPrefix), func(effect *Effect) {
			all.Owed = all.Owed || effect.Pending()
			if chat := effect.Want.Chat; chat != nil && effect.Pending() {
				used = append(used, chat.News.Plans...)
			}
		}),
		collect(ctx, s, &all, under(ChangePrefix), func(c *ChangeTicket) {
			all.Owed = all.Owed || c.Followed
			for _, covered := range c.Plans {
				if c.Opened.IsZero() {
					used = append(used, covered.Plan)
				}
			}
		}),
		collect(ctx, s, &all, under(planPrefix), func(p *struct{ ID string }) {
			all.Keys = append(all.Keys, bundlePrefix+p.ID)
			if !slices.Contains(used, p.ID) {
				all.Unused = append(all.Unused, p.ID)
			}
		}),
		collect(ctx, s, &all, under(TicketPrefix), func(ticket *Ticket) { all.Owed = all.Owed || ticket.Live() }),
	)
	for _, prefix := range []string{planJobPrefix, snapshotPrefix, logPrefix, pusherPrefix, editedPrefix} {
		err = errors.Join(err, collect(ctx, s, &all, under(prefix), func(*json.RawMessage) {}))
	}
	return all, err
}

// collect adds a span's keys to the inventory, and calls visit with each record.
func collect[T any](ctx context.Context, s store.Store, all *Inventory, span store.Span, visit func(*T)) error {
	for one, err := range All[T](ctx, s, span) {
		if err != nil {
			return err
		}
		all.Keys = append(all.Keys, one.Key)
		visit(one.Record)
	}
	return nil
}

// DropPlan deletes a plan and its bundle.
func (tx *Tx) DropPlan(id string) { tx.Delete(planPrefix+id, bundlePrefix+id) }

// DropRequest deletes a request's record and all that is stored about it.
func (tx *Tx) DropRequest(ref Ref, all Inventory) {
	tx.Delete(all.Keys...)
	tx.Delete(RequestPrefix+ref.Key(), reversalPrefix+ref.Key(), planJobCountPrefix+ref.Key())
}
