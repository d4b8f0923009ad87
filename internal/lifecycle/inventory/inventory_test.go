package inventory_test

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

func TestARestoredGuestIsInTheClusterAgain(t *testing.T) {
	ref, lock := record.Ref{Forge: "f", Repo: "r", Number: 1}, record.StateLock("db")
	scope := &lifecycle.Scope{Service: lifecycle.Offline(memory.New(), &config.Server{}, time.Now), Ref: ref}
	err := scope.Commit(t.Context(), func(tx *lifecycle.Tx) error {
		found := &plan.Inventory{Guests: []plan.ManagedGuest{
			{Address: "vm.a", Vanished: true}, {Address: "vm.b", Vanished: true},
		}}
		before := inventory.Reading{Root: "db", Locks: []string{lock}, Began: tx.Now().Add(-time.Second), Found: found}
		inventory.AfterApply(tx, before)
		inventory.AfterRestore(tx, record.Missing{Root: "db", Locks: []string{lock}, Address: "vm.a"})
		// A plan that began before the restore ends after it.
		inventory.AfterDriftCheck(tx, []inventory.Reading{before}, func(string) bool { return true }, before.Began)
		if guests := tx.Records.GuestList(ref, lock).Guests; len(guests) != 2 || guests[0].Vanished ||
			!guests[1].Vanished {
			t.Errorf("got %+v", guests)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
