package inventory

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// batch is how many guests one try tells the CMDB of.
const batch = 50

// Sync is one guest that the CMDB is to be told of.
type Sync struct {
	// Lock names its list.
	Lock  string
	Guest record.ListedGuest
	// Gone is true for a guest that was destroyed.
	Gone bool
	// Taken lists the items of the repository's other guests with its name.
	Taken []string
	// Skip is true for a guest whose item is to stay as it is.
	Skip bool
	// Result is how the guest stands in the CMDB afterwards.
	Result record.CMDBEntry
}

func owed(g record.ListedGuest) bool { return g.CMDB.Owed }

// WantSync has the CMDB told of the repository's guests that it is owed, if there is a CMDB.
// The effect is the repository's, so that two requests cannot both create one item.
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

// Owed returns the next guests that the CMDB is to be told of.
func Owed(tx *lifecycle.Tx) (syncs []Sync) {
	var lists []*record.GuestList
	// An item is found by its name, so these are the items that each name has already.
	taken := map[string][]string{}
	for _, lock := range slices.Sorted(maps.Values(*tx.Records.GuestListIndex(tx.Ref))) {
		list := tx.Records.GuestList(tx.Ref, lock)
		lists = append(lists, list)
		for _, guest := range list.Guests {
			if guest.CMDB.ID != "" {
				taken[guest.Name] = append(taken[guest.Name], guest.CMDB.ID)
			}
		}
	}

	// Those that exist come first: one of them may take over the item of one that is gone.
	var gone []Sync
	for _, list := range lists {
		for _, guest := range sets.Filter(list.Guests, owed) {
			sync := newSync(list, guest)
			sync.Skip = sync.Skip || guest.Vanished
			sync.Taken = sets.Filter(taken[guest.Name], func(id string) bool { return id != guest.CMDB.ID })
			syncs = append(syncs, sync)
		}
		for _, guest := range sets.Filter(list.Departed, owed) {
			// A missing guest is meant to come back. It is obsolete only once someone gives it up.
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

// Settle commits what a try has told the CMDB, and how the try went.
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

// note stores a sync's result. A guest that has changed meanwhile is still owed.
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
