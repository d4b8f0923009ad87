package planner

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// intact returns the addresses at which the refreshed state has a resource that exists and is not tainted.
func intact(made *plan.Plan, doubted []string) []string {
	return sets.Filter(doubted, func(address string) bool {
		return slices.ContainsFunc(made.Resources, func(r plan.Resource) bool {
			stored := cmp.Or(r.MovedFrom, r.Address) == address && r.Deposed == "" && !r.Before.Null() && !r.Imported
			// Terraform does not refresh what it is about to forget.
			return stored && !r.Tainted && r.Action != plan.Forget && !madeAnew(made, r.Address)
		})
	})
}

// madeAnew reports whether the refresh found a different guest under the VMID in the state. An engine that died during
// a replace leaves the old entry, and the provider then mistakes the replacement for the old guest.
func madeAnew(made *plan.Plan, address string) bool {
	return slices.ContainsFunc(made.Drift, func(r plan.Resource) bool {
		stored, found := r.GuestBefore().MACs(), r.GuestAfter().MACs()
		kept := slices.ContainsFunc(found, func(mac string) bool { return slices.Contains(stored, mac) })
		return r.Address == address && len(stored) > 0 && !kept
	})
}

// formerAddresses maps each address that a plan creates to its earlier addresses, according to the moved blocks. The
// plan itself reports a move only while the state has something to move.
func (co *Checkout) formerAddresses(made *plan.Plan) (byAddress map[string][]string) {
	var moves *source.Moves
	for _, change := range made.Changes {
		if change.Action != plan.Create && change.Action != plan.Replace {
			continue
		}
		if moves == nil {
			moves = source.Load(co.from.tree, co.root.Path, co.engine.Engine(), nil).Moves(made.HideKeys)
			byAddress = map[string][]string{}
		}
		if former := moves.Former(change.Address); len(former) > 0 {
			byAddress[change.Address] = former
		}
	}
	return byAddress
}
