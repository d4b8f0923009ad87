package planning

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

const (
	// mostLookups is how many of a plan's lost guests the CMDB is asked about.
	mostLookups = 20
	// cmdbPatience is how long those lookups may keep a plan from being shown.
	cmdbPatience = 10 * time.Second
)

// dependents asks the CMDB, if there is one, what depends on the guests that a plan loses.
func dependents(ctx context.Context, s *work.Scope, p *record.Plan) (found record.Dependents) {
	cmdb := s.CMDB()
	if cmdb == nil || p.Review == nil {
		return found
	}
	var names []string
	for _, change := range p.Review.Destructive() {
		if change.Guest != nil && change.Guest.Name != "" && change.Deposed == "" {
			names = sets.Add(names, change.Guest.Name)
		}
	}
	found.Unasked = max(0, len(names)-mostLookups)

	ctx, cancel := context.WithTimeout(ctx, cmdbPatience)
	defer cancel()
	for _, name := range names[:len(names)-found.Unasked] {
		items, err := cmdb.Dependents(ctx, name)
		if err != nil {
			found.Trouble = s.Explain(err)
			break
		}
		guest := record.GuestDependents{Name: name}
		for _, item := range items {
			guest.Items = append(guest.Items, record.CMDBItem(item))
		}
		if len(items) > 0 {
			found.Guests = append(found.Guests, guest)
		}
	}
	return found
}
