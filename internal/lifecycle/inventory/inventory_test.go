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
		inventory.AfterApply(tx, inventory.Reading{Root: "db", Locks: []string{lock}, Began: tx.Now(), Found: found})
		inventory.AfterRestore(tx, record.Missing{Root: "db", Locks: []string{lock}, Address: "vm.a"})
		if guests := tx.Records.GuestList(ref, lock).Guests; len(guests) != 2 || guests[0].Vanished || !guests[1].Vanished {
			t.Errorf("got %+v", guests)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
