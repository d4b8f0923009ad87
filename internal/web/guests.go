package web

import (
	"context"
	"strings"

	"github.com/planwarden/planwarden/internal/web/overview"
)

type guestsBody struct {
	overview.GuestFilter
	List listing[overview.Guest]
	// Problem, unless nil, is why the filter cannot be used.
	Problem error
}

func (v visit) guests() (p page, err error) {
	filter := overview.GuestFilter{Search: strings.TrimSpace(v.gin.Query("search")), Status: v.gin.Query("status")}
	body := guestsBody{GuestFilter: filter, Problem: filter.Check()}
	if body.Problem == nil {
		body.List, err = list(v, func(ctx context.Context, q overview.Query) (overview.Page[overview.Guest], error) {
			return v.reader.Guests(ctx, filter, q)
		}, "search", "status")
	}
	return page{Template: "guests", Title: "Guests", Section: "guests", Body: body}, err
}

// listedGuestBadges returns what stands out about a guest, the worst first.
func listedGuestBadges(g overview.Guest) (badges []badge) {
	if g.Missing != "" {
		badges = append(badges, damageBadge(overview.Damage{Cause: g.Missing}))
	}
	switch {
	case g.Vanished:
		badges = append(badges, badge{bad, "Not in the cluster"})
	case g.Drifted:
		badges = append(badges, badge{wary, "Drifted"})
	}
	if g.Outdated && g.Missing == "" {
		badges = append(badges, badge{wary, "Outdated"})
	}
	if g.Template {
		badges = append(badges, badge{quiet, "Template"})
	}
	return badges
}
