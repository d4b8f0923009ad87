package expiry

import (
	"context"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// request deletes all records of a request that ended long ago. For any other request, it deletes the plans that
// are no longer shown, and the bundles that are too old to apply.
func (p pass) request(ctx context.Context, listed record.Listed[record.Request]) error {
	was := listed.Record
	if was.Reads == 0 || len(was.Runs) > 0 {
		return nil
	}
	inventory, err := record.InventoryOf(ctx, p.Store, was.Ref)
	if err != nil {
		return err
	}
	scope := &lifecycle.Scope{Service: p.Service, Ref: was.Ref}
	return scope.Commit(ctx, func(tx *lifecycle.Tx) error {
		r := tx.Request()
		if r.Reads != was.Reads || len(r.Runs) > 0 || slices.ContainsFunc(r.Roots, (*record.Root).Reserved) {
			return nil // The request is in use, so the list of its records may be outdated.
		}
		needed := len(r.Holds) > 0 || inventory.Owed || hasOpenRevert(tx) || len(gate.LostBy(tx.Records, r)) > 0
		expired := r.Ended() && !needed && r.ReadAt.Before(p.horizon)
		unused := sets.Index(inventory.Unused)
		for _, root := range plans.Roots(tx) {
			delete(unused, root.Plan)
			delete(unused, root.Previous)
			if expired {
				locks.Watch(tx, root.Locks, false)
			} else if root.Planned != nil && p.now.Sub(root.Planned.Made) > p.Config.MaxPlanAge {
				tx.Records.DropBundle(root.Plan)
			}
		}
		for id := range unused {
			tx.Records.DropPlan(id)
		}
		if expired {
			tx.Records.DropRequest(tx.Ref, inventory)
		}
		return nil
	})
}

// hasOpenRevert reports whether the request has an open revert. The record of who asked for the revert must then
// be kept, because that user may not approve it.
func hasOpenRevert(tx *lifecycle.Tx) bool {
	revert := tx.Records.Reversal(tx.Ref).Request
	return revert != nil && tx.Records.Request(tx.Ref.With(revert.Number)).Facts.State == forge.Open
}
