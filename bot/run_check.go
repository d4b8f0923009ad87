package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/report/message"
)

// check plans an applied root again, in the tree of its apply, to see that nothing remains.
func (st *stage) check(ctx context.Context, at position) error {
	co, err := st.checkoutAt(ctx, at)
	if errors.Is(err, errStore) {
		return err
	}
	var after *plan.Plan
	if err == nil {
		after, err = co.Check(ctx)
	}
	check := &record.Check{Guests: st.checkGuests(ctx, at, after)}
	if err == nil {
		check.Remains = message.Remains(after)
	} else {
		check.Errors = st.diagnose(co, err)
	}
	return st.move(ctx, at, func(_ change, now position) { now.step.Check = check })
}

// checkGuests looks at the guests that a step has created or changed. The plan
// after the apply, which may be nil, has the VMIDs that Proxmox chose.
func (st *stage) checkGuests(ctx context.Context, at position, after *plan.Plan) (checks record.GuestChecks) {
	if st.repo.Proxmox == nil || len(at.plan.Guests.Wishes) == 0 {
		return checks
	}
	client, err := st.cluster()
	if err != nil {
		return record.GuestChecks{Trouble: st.explain(err)}
	}
	hide := st.opts.Secrets.String
	if after != nil {
		hide = after.Redact
	}
	wishes := locateWishes(at.plan.Guests.Wishes, after)
	found, err := client.Examine(ctx, wishes, st.repo.Proxmox.BootWait)
	if err != nil {
		return record.GuestChecks{Trouble: hide(st.explain(err))}
	}
	for i, health := range found {
		change := plan.Change{Address: wishes[i].Address, Guest: &wishes[i].Guest}
		checks.Guests = append(checks.Guests, record.GuestCheck{Label: change.Label(), Good: health.Good, Bad: health.Bad, Unchecked: health.Unchecked})
	}
	return checks
}

// locateWishes gives each wish the VMID that the state now has.
func locateWishes(wishes []cluster.Wish, after *plan.Plan) []cluster.Wish {
	stored := map[string]*plan.Resource{}
	for i, r := range cmp.Or(after, &plan.Plan{}).Resources {
		if r.Guest != nil && r.Deposed == "" {
			stored[r.Address] = &after.Resources[i]
		}
	}
	wishes = slices.Clone(wishes)
	for i := range wishes {
		wish := &wishes[i]
		wish.VMID, _ = strconv.ParseInt(wish.Guest.VMID, 10, 64) // 0 stands for unknown
		if r := stored[wish.Address]; r != nil && wish.VMID == 0 {
			wish.VMID, _ = r.GuestBefore().VMID()
			wish.Guest.VMID = r.Guest.VMID
		}
	}
	return wishes
}
