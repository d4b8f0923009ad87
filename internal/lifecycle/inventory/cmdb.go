package inventory

import (
	"context"
	"reflect"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// batch is how many guests one attempt sends to the CMDB.
const batch = 50

// Sync is the pending update of one guest in the CMDB.
type Sync struct {
	// Lock names the guest's list.
	Lock  string
	Guest record.ListedGuest
	// Gone is true for a guest that was destroyed.
	Gone bool
	// Taken lists the IDs of the items that belong to the repository's other guests with the same name.
	Taken []string
	// Skip is true for a guest whose item is to stay as it is.
	Skip bool
	// Result is the guest's status in the CMDB after the update.
	Result record.CMDBEntry
}

func owed(g record.ListedGuest) bool { return g.CMDB.Owed }

// WantSync queues the repository's pending updates to the CMDB, if there is a CMDB. The effect belongs to the
// repository, so that two requests cannot both create one item.
func WantSync(tx *lifecycle.Tx) {
	if tx.Repo.CMDB() == nil {
		return
	}
	key := tx.Ref.With(0).Child(record.CMDBEffect)
	effect := tx.Records.Effect(key)
	effect.Want.CMDB = true
	effect.Revision++
	tx.Records.Wake(lifecycle.OutboxQueue, key)
}

// Owed returns the next batch of pending updates to the CMDB. It needs every guest list of the repository, because
// a guest in any list can already have the item with a name.
func Owed(tx *lifecycle.Tx) (syncs []Sync) {
	lists := tx.Records.GuestLists(tx.Ref)
	// An item is found by its name. taken holds, by name, the items that already belong to a guest.
	taken := map[string][]string{}
	for _, list := range lists {
		for _, guest := range list.Guests {
			if guest.CMDB.ID != "" {
				taken[guest.Name] = append(taken[guest.Name], guest.CMDB.ID)
			}
		}
	}

	// Existing guests come first, because one of them may take over the item of a destroyed guest.
	var gone []Sync
	for _, list := range lists {
		for _, guest := range sets.Filter(list.Guests, owed) {
			sync := newSync(list, guest)
			sync.Skip = sync.Skip || guest.Vanished
			sync.Taken = sets.Filter(taken[guest.Name], func(id string) bool { return id != guest.CMDB.ID })
			syncs = append(syncs, sync)
			if len(syncs) == batch {
				return syncs
			}
		}
		for _, guest := range sets.Filter(list.Departed, owed) {
			// A missing guest is expected to come back. Its item is obsolete only once someone dismisses it.
			missing := func(m record.Missing) bool { return m.Address == guest.Address }
			if !slices.ContainsFunc(tx.Records.Lock(list.Lock).Missing, missing) {
				sync := newSync(list, guest)
				sync.Gone = true
				sync.Taken = taken[guest.Name]
				gone = append(gone, sync)
			}
		}
	}
	syncs = append(syncs, gone...)
	return syncs[:min(len(syncs), batch)]
}

func newSync(list *record.GuestList, guest record.ListedGuest) Sync {
	skip := guest.Name == "" || guest.Template
	return Sync{Lock: list.Lock, Guest: guest, Skip: skip, Result: record.CMDBEntry{ID: guest.CMDB.ID}}
}

// Settle commits the updates that an attempt has sent to the CMDB, and the result of the attempt.
func Settle(ctx context.Context, s *lifecycle.Scope, d outbox.Delivery, done []Sync, result outbox.Result) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		outbox.Note(tx, d, result)
		for _, sync := range done {
			list := tx.Records.GuestList(tx.Ref, sync.Lock)
			note(tx, list.Guests, sync, false)
			note(tx, list.Departed, sync, true)
		}
		if result.Delivered() && len(done) == batch {
			WantSync(tx)
		}
		return nil
	})
}

// note stores the result of an update. A guest that has changed meanwhile still needs an update.
func note(tx *lifecycle.Tx, guests []record.ListedGuest, sync Sync, departed bool) {
	for i := range guests {
		guest := &guests[i]
		if guest.Address != sync.Guest.Address || guest.CMDB.ID != sync.Guest.CMDB.ID {
			continue
		}
		current := departed == sync.Gone && reflect.DeepEqual(guest.ManagedGuest, sync.Guest.ManagedGuest)
		if current || guest.Name == sync.Guest.Name {
			guest.CMDB = record.CMDBEntry{
				ID: sync.Result.ID, Warning: tx.Hide(sync.Result.Warning), Owed: guest.CMDB.Owed && !current,
			}
		}
	}
}
