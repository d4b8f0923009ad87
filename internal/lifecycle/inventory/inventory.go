// Package inventory keeps the list of each state's guests, and decides which updates the CMDB gets.
//
// A list is replaced by what a plan finds in the state. Unreviewed code can make a plan say anything,
// so a request's plan counts only for a state that has no list yet, or that this request has just applied to.
package inventory

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// mostDeparted is how many destroyed guests a list keeps after their items in the CMDB were updated.
const mostDeparted = 200

// Reading holds the guests that a plan found in a root's state.
type Reading struct {
	Root string
	// Locks are the locks of the root's plan.
	Locks []string
	// Began is a time before the plan read the state.
	Began time.Time
	// Found is nil if the plan failed.
	Found *plan.Inventory
}

// lockOf names the lock that stands for a root's state.
func lockOf(ref record.Ref, root string, locks []string) string {
	if i := slices.IndexFunc(locks, record.IsStateLock); i >= 0 {
		return locks[i]
	}
	return record.RootLock(ref, root)
}

func (r Reading) lock(tx *lifecycle.Tx) string { return lockOf(tx.Ref, r.Root, r.Locks) }

// AfterPlan updates the list from the plan of a request, if that plan can be trusted and shows something new.
func AfterPlan(tx *lifecycle.Tx, r Reading) {
	if r.Found == nil {
		return
	}
	list := tx.Records.GuestList(tx.Ref, r.lock(tx))
	first := list.Lock == "" && len(r.Found.Guests) > 0
	if !first && !list.Applied {
		return
	}
	lock := tx.Records.Lock(r.lock(tx))
	hold := lock.Hold()
	if lock.Changed.After(r.Began) || hold != nil && hold.Kind != record.HoldUnmerged {
		return
	}
	if first && (*tx.Records.GuestListIndex(tx.Ref))[r.Root] == "" || !first && lock.ChangedBy == tx.Ref {
		replaceList(tx, r)
	}
}

// AfterApply updates the list from the plan that follows a successful apply.
func AfterApply(tx *lifecycle.Tx, r Reading) {
	if r.Found != nil {
		replaceList(tx, r)
	}
}

// AfterDriftCheck updates the lists from the plans of a default branch, and deletes the lists of the roots that
// the branch no longer has. The readings must be of states that nothing has changed since the check began.
func AfterDriftCheck(tx *lifecycle.Tx, readings []Reading, exists func(root string) bool, began time.Time) {
	for _, r := range readings {
		if r.Found != nil {
			replaceList(tx, r)
		}
	}
	index := tx.Records.GuestListIndex(tx.Ref)
	for root, name := range *index {
		if exists(root) {
			continue
		}
		lock := tx.Records.Lock(name)
		list := tx.Records.GuestList(tx.Ref, name)
		inUse := lock.Hold() != nil || lock.Changed.After(began) || len(lock.Missing) > 0
		if !inUse && !slices.ContainsFunc(list.Departed, owed) {
			tx.Records.DropGuestList(tx.Ref, name)
			delete(*index, root)
		}
	}
}

// listFor returns the list of a root's state. A root that has moved to another state takes its list along.
func listFor(tx *lifecycle.Tx, root, lock string) *record.GuestList {
	list := tx.Records.GuestList(tx.Ref, lock)
	if list.Root == root {
		return list
	}
	index := tx.Records.GuestListIndex(tx.Ref)
	if *index == nil {
		*index = map[string]string{}
	}
	if former := (*index)[root]; former != "" {
		if list.Lock == "" {
			*list = *tx.Records.GuestList(tx.Ref, former)
		}
		tx.Records.DropGuestList(tx.Ref, former)
	}
	delete(*index, list.Root)
	(*index)[root] = lock
	list.Repo = tx.Ref.With(0)
	list.Root = root
	list.Lock = lock
	return list
}

// replaceList replaces a state's list with a reading, and keeps the history of each guest.
func replaceList(tx *lifecycle.Tx, r Reading) {
	if len(r.Found.Guests) == 0 && tx.Records.GuestList(tx.Ref, r.lock(tx)).Lock == "" {
		return
	}
	list := listFor(tx, r.Root, r.lock(tx))
	if r.Began.Before(list.Taken) {
		return
	}
	before := map[string]record.ListedGuest{}
	for _, guest := range list.Guests {
		before[guest.Address] = guest
	}
	sync := list.Applied && tx.Repo.CMDB() != nil

	guests := make([]record.ListedGuest, len(r.Found.Guests))
	for i, found := range r.Found.Guests {
		guest := pastOf(list, before, found)
		guest.ManagedGuest = found
		guest.GuestEvents = guest.After(list.Pending[found.Address])
		guest.Destroyed = false
		guest.MovedFrom = ""
		guest.CMDB.Owed = guest.CMDB.Owed || sync
		guests[i] = guest
	}
	for _, guest := range list.Guests {
		_, absent := before[guest.Address]
		// A guest that was only forgotten still runs, so its item in the CMDB stays as it is.
		if events := list.Pending[guest.Address]; absent && events.Destroyed {
			guest.GuestEvents = guest.After(events)
			guest.CMDB.Owed = sync
			list.Departed = append(list.Departed, guest)
		}
	}
	for len(list.Departed) > mostDeparted && !owed(list.Departed[0]) {
		list.Departed = list.Departed[1:]
	}
	list.Guests = guests
	list.Taken = r.Began
	list.Pending = nil
	list.Applied = false
	if sync {
		WantSync(tx)
	}
}

// pastOf returns a guest's earlier entry, or a zero entry. It removes that entry from before or from list.Departed.
func pastOf(list *record.GuestList, before map[string]record.ListedGuest, found plan.ManagedGuest) record.ListedGuest {
	for _, address := range []string{list.Pending[found.Address].MovedFrom, found.Address} {
		if guest, listed := before[address]; listed {
			delete(before, address)
			return guest
		}
	}
	same := func(g record.ListedGuest) bool { return g.Address == found.Address && g.Name == found.Name }
	i := slices.IndexFunc(list.Departed, same)
	if i < 0 {
		return record.ListedGuest{}
	}
	guest := list.Departed[i]
	list.Departed = slices.Delete(list.Departed, i, i+1)
	return guest
}

// AfterStep records what an ended step has done to guests. That stays pending until a plan shows the guests again.
func AfterStep(tx *lifecycle.Tx, run *record.Run, step *record.Step, applied *record.Plan) {
	lock := lockOf(tx.Ref, step.Root, applied.Locks)
	changes := sets.Filter(applied.Review.Changes, func(c plan.Change) bool {
		return c.Guest != nil && c.Deposed == ""
	})
	if len(changes) == 0 && tx.Records.GuestList(tx.Ref, lock).Lock == "" {
		return
	}
	list := listFor(tx, step.Root, lock)
	list.Applied = true
	if list.Pending == nil {
		list.Pending = map[string]record.GuestEvents{}
	}
	begun := map[string]bool{}
	for _, entry := range step.Ledger.Entries {
		begun[entry.Address] = begun[entry.Address] || entry.Status != plan.NotStarted
	}
	for _, change := range changes {
		events := record.GuestEvents{MovedFrom: change.MovedFrom}
		if backup := run.BackupOf(step.Root, change.Address); backup != nil {
			events.LastBackup = record.RunEvent{Ref: run.Ref, Run: run.ID, At: backup.Ended}
			events.Archive = backup.Archive
		}
		if begun[change.Address] || step.Phase == record.Succeeded || step.Uncertain() {
			events.LastApply = record.RunEvent{Ref: run.Ref, Run: run.ID, At: tx.Now()}
			events.Destroyed = change.Action == plan.Delete || change.Action == plan.Replace && !change.ForgetsOld
		}
		list.Pending[change.Address] = list.Pending[change.Address].After(events)
	}
}

// AfterRestore puts a restored guest back in its list, because a restore is not always followed by a plan.
func AfterRestore(tx *lifecycle.Tx, lost record.Missing) {
	list := tx.Records.GuestList(tx.Ref, lockOf(tx.Ref, lost.Root, lost.Locks))
	if list.Lock == "" {
		return
	}
	list.Applied = true
	list.Taken = tx.Now() // A plan that began earlier may not have found the guest.
	at := func(g record.ListedGuest) bool { return g.Address == lost.Address }
	if i := slices.IndexFunc(list.Guests, at); i >= 0 {
		list.Guests[i].Vanished = false // The state had kept its entry.
		return
	}
	for i, guest := range slices.Backward(list.Departed) {
		if at(guest) {
			guest.Destroyed = false
			guest.CMDB.Owed = tx.Repo.CMDB() != nil
			list.Guests = append(list.Guests, guest)
			list.Departed = slices.Delete(list.Departed, i, i+1)
			WantSync(tx)
			return
		}
	}
}
