package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/rules"
)

// Check plans in the checkout of the apply.
func (r *run) Check(ctx context.Context, step executor.Step) (record.Check, error) {
	co, err := r.checkout(ctx, step)
	if _, unread := errors.AsType[*storeError](err); unread {
		return record.Check{}, err
	}
	var after *plan.Plan
	if err == nil {
		after, err = co.Check(ctx)
	}
	check := record.Check{Guests: r.checkGuests(ctx, step.Plan, after)}
	if err == nil {
		check.Remains = remains(after)
		check.Inventory = after.Inventory
		check.Causes = rules.WhyUnsettled(after)
	} else {
		check.Errors = r.diagnose(co, err)
	}
	return check, ctx.Err()
}

// remains lists what a plan after an apply still wants to change.
func remains(after *plan.Plan) (lines []string) {
	for _, change := range after.Changes {
		line := string(change.Action) + " " + change.Address
		attributes := change.ForcedBy
		if change.Action == plan.Update {
			for _, attribute := range change.Diff {
				attributes = append(attributes, attribute.Path)
			}
		}
		if len(attributes) > 0 {
			line += ": " + strings.Join(attributes, ", ")
		}
		lines = append(lines, line)
	}
	for _, output := range after.Outputs {
		lines = append(lines, string(output.Action)+" output."+output.Name)
	}
	return lines
}

// checkGuests checks the guests that a step has created or changed. The plan after the apply, which may be nil, has the
// VMIDs that Proxmox chose.
func (r *run) checkGuests(ctx context.Context, applied *record.Plan, after *plan.Plan) (checks record.GuestChecks) {
	section := r.settingsOf(applied).Proxmox
	if section == nil || len(applied.Guests.DesiredGuests) == 0 {
		return checks
	}
	client, err := r.cluster(section)
	if err != nil {
		return record.GuestChecks{Trouble: r.explain(err)}
	}
	hide := r.secrets().String
	if after != nil {
		hide = after.Redact
	}
	wishes := locateWishes(applied.Guests.DesiredGuests, after)
	found, err := client.Examine(ctx, wishes, section.BootWait)
	if err != nil {
		return record.GuestChecks{Trouble: hide(r.explain(err))}
	}
	for i, health := range found {
		change := plan.Change{Address: wishes[i].Address, Guest: &wishes[i].Guest}
		checks.Guests = append(checks.Guests,
			record.GuestCheck{Label: change.Label(), Good: health.Good, Bad: health.Bad, Unchecked: health.Unchecked})
	}
	return checks
}

// locateWishes gives each wish the VMID that the state now has.
func locateWishes(wishes []cluster.DesiredGuest, after *plan.Plan) []cluster.DesiredGuest {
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
