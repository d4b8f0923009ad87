package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
)

// restoredAtRisk lists the guests that were restored here since the last apply, and that a plan on show destroys again.
func (v Standing) restoredAtRisk() (guests []record.Missing) {
	for _, id := range v.Request.Restores {
		run := v.tx.Run(record.RunKey(v.Request.Ref, id))
		if run.Restore == nil || v.Last != nil && run.Ended.Before(v.Last.Started) {
			continue
		}
		for _, g := range run.Restore.Guests {
			listed := slices.ContainsFunc(guests, g.Lost.Same)
			if g.Stage == record.RestoreDone && !listed && v.destroys(g.Lost) {
				guests = append(guests, g.Lost)
			}
		}
	}
	return guests
}

func (v Standing) destroys(m record.Missing) bool {
	return !v.Request.Closed() && v.Any(func(r gate.Root) bool {
		if r.Path != m.Root || r.Done() || r.Planned == nil || r.Failed() || v.heldByAnother(r) {
			return false
		}
		return slices.ContainsFunc(r.Planned.Review.Destructive(), func(c plan.Change) bool { return c.Address == m.Address })
	})
}

func restoredNotice(guests []record.Missing) report.Notice {
	return report.Notice{
		Title: fewNames(guests) + byNumber(len(guests), " was restored", " were restored"), Grave: true,
		Body: "The code still has the change. The plan below would destroy " + byNumber(len(guests), "it", "them") + " again.",
	}
}

// nextAfterRestore puts the way that keeps restored guests before the next step for the plans.
func (v Standing) nextAfterRestore(forPlans string) string {
	back := "comment `/rollback`, or push the earlier code"
	if v.Request.Facts.State == forge.Merged {
		back = "comment `/rollback`, and merge the revert"
	}
	return "to keep what was restored, " + back + ". To destroy it and make the change after all: " + forPlans
}
