package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// lastRestores returns each guest's last restore here since the last apply.
func (v Summarizer) lastRestores() (last []*record.GuestRestore) {
	for _, run := range v.Restores {
		for _, g := range run.Restore.Guests {
			earlier := func(other *record.GuestRestore) bool { return other.Lost.SameResource(g.Lost) }
			if g.Begun() {
				last = append(slices.DeleteFunc(last, earlier), g)
			}
		}
	}
	return last
}

// restored returns the guests that were restored here since the last apply.
func (v Summarizer) restored() []record.Missing {
	done := func(g *record.GuestRestore) bool { return g.Stage == record.RestoreDone }
	return lossesOf(sets.Filter(v.lastRestores(), done))
}

// restoredAtRisk returns the restored guests that a current plan would destroy again.
func (v Summarizer) restoredAtRisk() []record.Missing { return sets.Filter(v.restored(), v.destroys) }

// failedRestores returns the guests whose last restore failed, and that no notice about missing resources names.
func (v Summarizer) failedRestores() []record.Missing {
	return lossesOf(sets.Filter(v.lastRestores(), func(g *record.GuestRestore) bool {
		return g.Stage != record.RestoreDone && g.Lost.Cause == "" && !v.Restoring
	}))
}

func failedRestoreNotice(guests []record.Missing) report.Notice {
	return report.Notice{
		Title: "The restore of " + fewNames(guests) + " failed", Grave: true,
		Body: "The reply to the `/restore` says why. The restore may have stopped or erased what was in its way, " +
			"and a plan shows that as a change outside the code.",
	}
}

// nextAfterFailedRestore says how to try again, and then gives forPlans, the next step for the plans, or "".
func nextAfterFailedRestore(guests []record.Missing, forPlans string) string {
	next := "fix the cause, then comment " + markdown.Code(restoreLine(guests))
	if forPlans == "" {
		return next
	}
	return next + ". To go on without the restore: " + forPlans
}

func (v Summarizer) destroys(m record.Missing) bool {
	return !v.Request.Closed() && v.Any(func(r gate.Root) bool {
		if r.Path != m.Root || r.Done() || r.Planned == nil || r.Failed() || v.heldByAnother(r) {
			return false
		}
		return slices.ContainsFunc(r.Planned.Review.Destructive(), func(c plan.Change) bool {
			return c.Address == m.Address || c.MovedFrom == m.Address
		})
	})
}

func restoredNotice(guests []record.Missing) report.Notice {
	return report.Notice{
		Title: fewNames(guests) + byNumber(len(guests), " was restored", " were restored"), Grave: true,
		Body: "The code still has the change. The plan below would destroy " +
			byNumber(len(guests), "it", "them") + " again.",
	}
}

// nextAfterRestore says how to keep the restored guests, and then gives forPlans, the next step for the plans.
func (v Summarizer) nextAfterRestore(forPlans string) string {
	back := "comment `/rollback`, or push the earlier code"
	switch {
	case v.Request.Facts.State == forge.Merged:
		back = v.howToRevert(v.Request.Ref, "here")
	case len(v.Request.Changed) == 0: // Nothing is left to roll back.
		back = "close this " + v.Dialect.Noun + ", or push the earlier code"
	}
	return "to keep what was restored, " + back + ". To destroy it and make the change anyway: " + forPlans
}

// emptyRevert returns a notice if this is a revert that planwarden opened, and it would create guests without their
// data. The notice says how to restore them.
func (v Summarizer) emptyRevert() []report.Notice {
	number := v.Request.Reverts()
	if number == 0 {
		return nil
	}
	reverted := v.Request.Ref.With(number)
	var lost []record.Missing
	for _, backup := range v.tx.Run(record.RunKey(reverted, v.tx.Request(reverted).LastRun)).Backups.List {
		m := record.Missing{Root: backup.Root, Address: backup.Address, Label: backup.Label, Guest: &backup.Guest}
		if backup.State == record.BackupDone && v.createsUnconfirmed(m) {
			lost = append(lost, m)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return []report.Notice{{
		Title: "This revert creates " + fewNames(lost) + " again empty", Grave: true,
		Body: "To get the data back from the backup, first comment " + markdown.Code(restoreLine(lost)) +
			" on " + v.link(reverted) + ". This revert is then planned again.",
	}}
}

// createsUnconfirmed reports whether a current plan creates a resource without a confirmation, because the resource
// does not count as missing.
func (v Summarizer) createsUnconfirmed(m record.Missing) bool {
	return v.Any(func(r gate.Root) bool {
		if r.Path != m.Root || r.Done() || r.Planned == nil || r.Failed() || slices.Contains(r.Recreates(), m.Address) {
			return false
		}
		creates := func(c plan.Change) bool { return m.CreatedBy(c, r.Planned) }
		return slices.ContainsFunc(r.Planned.Review.Changes, creates)
	})
}

// closedAndUndone reports whether a merge request is closed and all its applies are undone. Its last plans are then
// irrelevant.
func (v Summarizer) closedAndUndone() bool {
	return v.Request.Facts.State == forge.Closed && v.Undone.All && len(v.Missing) == 0
}

func (v Summarizer) undoneNotice() report.Notice {
	guests := v.Undone.Guests
	return report.Notice{
		Title: "Closed, and what it destroyed is restored",
		Body: markdown.Codes(guests) +
			byNumber(len(guests), " is back from its backup", " are back from their backups") +
			", and no other resource was changed. So " +
			markdown.Code(v.Request.Facts.Target) + " has the matching code. " +
			markdown.Link("The reply to the apply", v.LastReply) + " says what happened.",
	}
}
