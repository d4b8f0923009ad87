package deliver

import (
	"context"
	"net/netip"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/ticket"
)

// cmdb sends the next batch of changed guests to the CMDB.
func (t *try) cmdb(tx *lifecycle.Tx) sender {
	system := t.CMDB()
	if system == nil {
		return t.plain(func(context.Context) error { return nil })
	}
	owed := inventory.Owed(tx)
	return func(ctx context.Context) error {
		done, failure := t.syncGuests(ctx, system, owed)
		return t.settle(retry.Always(failure), func(result outbox.Result) error {
			return inventory.Settle(ctx, t.Scope.Scope, t.Delivery, done, result)
		})
	}
}

// syncGuests returns the syncs that it has done, with their results. A guest that the CMDB refuses gets a warning, so
// that it does not block the other guests.
func (t *try) syncGuests(ctx context.Context, system ticket.CMDB, owed []inventory.Sync) ([]inventory.Sync, error) {
	taken := map[string][]string{}
	for i := range owed {
		sync := &owed[i]
		if sync.Skip {
			continue
		}
		machine := machineOf(*sync)
		machine.Taken = slices.Concat(sync.Taken, taken[machine.Name])
		id, warning, err := system.SyncMachine(ctx, machine)
		switch {
		case retry.IsFinal(err):
			id = machine.ID
			warning = err.Error()
		case err != nil:
			return owed[:i], err
		}
		if warning != "" {
			t.Log.Warn("the CMDB is not up to date for a guest", "guest", machine.Name, "why", t.Hide(warning))
		}
		if id != "" && !sync.Gone {
			taken[machine.Name] = append(taken[machine.Name], id)
		}
		sync.Result.ID = id
		sync.Result.Warning = warning
	}
	return owed, nil
}

func machineOf(sync inventory.Sync) ticket.Machine {
	guest := sync.Guest
	machine := ticket.Machine{
		ID: guest.CMDB.ID, Name: guest.Name, Node: guest.Node,
		Cores: guest.Cores, MemoryMB: guest.MemoryMB, Gone: sync.Gone,
	}
	for _, ip := range guest.IPs {
		if parsed, err := netip.ParseAddr(ip); err == nil && parsed.Is4() {
			machine.Address = ip
			break
		}
	}
	return machine
}
