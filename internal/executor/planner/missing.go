package planner

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// intact returns those of some addresses at which the refreshed state has a sound resource.
func intact(made *plan.Plan, doubted []string) []string {
	return sets.Filter(doubted, func(address string) bool {
		return slices.ContainsFunc(made.Resources, func(r plan.Resource) bool {
			stored := cmp.Or(r.MovedFrom, r.Address) == address && r.Deposed == "" && !r.Before.Null() && !r.Imported
			// Terraform does not refresh what it is about to forget.
			return stored && !r.Tainted && r.Action != plan.Forget && !madeAnew(made, r.Address)
		})
	})
}

// madeAnew reports whether the refresh has found another guest under the state's VMID. An engine that
// died during a replace leaves the old entry, and the provider then takes the replacement for it.
func madeAnew(made *plan.Plan, address string) bool {
	return slices.ContainsFunc(made.Drift, func(r plan.Resource) bool {
		stored, found := r.GuestBefore().MACs(), r.GuestAfter().MACs()
		kept := slices.ContainsFunc(found, func(mac string) bool { return slices.Contains(stored, mac) })
		return r.Address == address && len(stored) > 0 && !kept
	})
}

// formerAddresses returns, for each address that a plan creates, those that moved blocks lead there from.
// The plan itself tells of a move only while the state has something to move.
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
