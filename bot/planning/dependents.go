package planning

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

const (
	// maxLookups is how many of a plan's destroyed guests are looked up in the CMDB.
	maxLookups = 20
	// cmdbTimeout limits all those lookups together, since the plan is not shown before they end.
	cmdbTimeout = 10 * time.Second
)

// dependents asks the CMDB, if there is one, what depends on the guests that a plan destroys.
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
	found.Unasked = max(0, len(names)-maxLookups)

	ctx, cancel := context.WithTimeout(ctx, cmdbTimeout)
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
