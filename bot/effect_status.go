package bot

import (
	"context"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func statusesEffect(commit string) string { return "statuses:" + commit }

func (c change) setStatuses(list []forge.Status) {
	r := c.request
	after := []string{summaryEffect}
	if r.LastRun != 0 {
		after = append(after, replyEffect(r.LastRun))
	}
	c.want(statusesEffect(r.Facts.Head), record.Want{Statuses: &record.Statuses{Commit: r.Facts.Head, List: list, Pipeline: r.Facts.Pipeline}, After: after})
}

// abandonStatuses ends our pending statuses on a commit that no longer matters.
func (c change) abandonStatuses(commit string) {
	wanted := c.effect(statusesEffect(commit)).Want.Statuses
	if wanted == nil {
		return
	}
	ended := *wanted
	ended.List = slices.Clone(wanted.List)
	for i, status := range ended.List {
		if status.State == forge.Pending {
			ended.List[i].State, ended.List[i].Description = forge.Abandoned, "Superseded or closed"
		}
	}
	c.want(statusesEffect(commit), record.Want{Statuses: &ended})
}

func (s *scope) deliverStatuses(ctx context.Context, d *delivery, want *record.Statuses) (held error) {
	request := d.request.Facts
	if request.Head != want.Commit {
		request.Head, request.Pipeline = want.Commit, 0
	}
	if d.effect.Receipt.Statuses == nil {
		d.effect.Receipt.Statuses = map[string]forge.Status{}
	}
	set := d.effect.Receipt.Statuses
	// Pending ones go first, so that the commit is never green in between.
	for _, pending := range []bool{true, false} {
		for _, status := range want.List {
			last := set[status.Name]
			same := last.State == status.State && last.Description == status.Description && (last.Pipeline == 0 || last.Pipeline >= request.Pipeline)
			if same || pending != (status.State == forge.Pending) || status.State == forge.Abandoned && last.State != forge.Pending {
				continue
			}
			if d.held && !pending && status.State != forge.Abandoned {
				held = errHeld
				continue
			}
			if last.State == forge.Pending || request.Pipeline == 0 {
				status.Pipeline = last.Pipeline
			}
			var err error
			if status.Pipeline, err = s.forge.SetStatus(ctx, request, status); err != nil {
				return fmt.Errorf("%s: %w", status.Name, err)
			}
			set[status.Name] = status
		}
	}
	return held
}
