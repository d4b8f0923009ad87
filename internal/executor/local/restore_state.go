package local

import (
	"context"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/state"
)

// rivals are the entries of the current state that the restored guest's entry will replace.
type rivals struct {
	instances []*state.Instance
	// guest is the one that they manage, or nil.
	guest *stateGuest
}

func (r rivals) areOnly(entry *state.Instance) bool {
	return len(r.instances) == 1 && r.instances[0].Equal(entry)
}

// pull reads the current state, and finds the rivals in it.
func (g *recovery) pull(ctx context.Context) (*state.State, rivals, error) {
	present, _, err := g.co.PullState(ctx)
	if err != nil {
		return nil, rivals{}, err
	}
	if present.Lineage != g.before.Lineage {
		return nil, rivals{}, &fault{
			summary: "The state was deleted or created again after the guest was lost: its lineage has changed",
			remedy:  "Put the earlier state back from the backend's own versions. " + thenAgain,
		}
	}
	found, err := g.rivalsIn(present)
	return present, found, err
}

// rivalsIn finds what is at the guest's address, before or after the move that its plan made. It also finds any other
// entry with the guest's VMID: the engine would take the restored guest for that one, and might destroy it.
func (g *recovery) rivalsIn(present *state.State) (found rivals, err error) {
	secrets := g.co.Redactor()
	for _, instance := range present.Instances() {
		stored := plan.Stored(instance, secrets)
		id := identityOf(stored)
		atAddress := instance.Address == g.Address || plan.SameAddress(g.wanted.Lost.Address, instance.Address)
		hasVMID := id.VMID == g.Original.VMID && !g.isNamesake(instance)
		switch {
		case !hasVMID && (!atAddress || instance.Deposed != ""):
			continue
		case instance.Deposed != "", id.VMID == 0:
			// A create that has failed early may leave an entry without a guest.
		case !atAddress && (id.Kind != g.Original.Kind || id.Name != g.Original.Name):
			return found, &fault{
				summary: "The state has another guest with this VMID, at " + stored.Address,
				remedy:  "Give that resource another VMID, or remove it, and apply that. " + thenAgain,
			}
		case found.guest != nil && found.guest.Identity.VMID != id.VMID:
			return found, &fault{
				summary: "The state has two guests in this one's place, one of them at " + stored.Address,
				remedy:  "Remove one of them, or move it to an address of its own, and apply that. " + thenAgain,
			}
		default:
			found.guest = &stateGuest{
				Identity: id, Shown: *stored.Guest, Type: instance.Type, Tainted: instance.Tainted,
			}
		}
		found.instances = append(found.instances, instance)
	}
	return found, nil
}

// isNamesake reports whether a resource already had the original's VMID in the saved state. It is then a guest of
// another cluster.
func (g *recovery) isNamesake(instance *state.Instance) bool {
	earlier := g.before.Find(func(address string) bool { return address == instance.Address })
	return earlier != nil && earlier != g.entry && identityOf(plan.Stored(earlier, nil)).VMID == g.Original.VMID
}

// checkUnchanged fails if the state has gained a guest since the first look, which the restore would leave unmanaged.
func (g *recovery) checkUnchanged(now rivals) error {
	if now.guest == nil {
		return nil
	}
	vmid := now.guest.Identity.VMID
	if vmid == g.Original.VMID || g.current != nil && vmid == g.current.Identity.VMID {
		return nil
	}
	return errOtherInTheWay
}

// putEntryBack merges the guest's entry from the copy into a fresh pull, at the address that it had in the copy.
func (g *recovery) putEntryBack(ctx context.Context) error {
	present, found, err := g.pull(ctx)
	if err != nil {
		return err
	}
	if err := g.checkUnchanged(found); err != nil {
		return err
	}
	if found.areOnly(g.entry) {
		return nil
	}
	for _, instance := range found.instances {
		present.Remove(instance)
	}
	present.Add(g.entry)
	return g.co.PushState(ctx, present)
}
