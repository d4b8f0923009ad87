package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/rules"
)

func (v Summarizer) notices() (notices []report.Notice) {
	r := v.Request
	if failed := v.failedRestores(); len(failed) > 0 {
		notices = append(notices, failedRestoreNotice(failed))
	}
	if v.closedAndUndone() {
		return append(notices, v.undoneNotice())
	}
	if len(v.Missing) > 0 {
		notices = append(notices, v.missingNotice())
	}
	if restored := v.restoredAtRisk(); len(restored) > 0 {
		notices = append(notices, restoredNotice(restored))
	}
	if v.Failed() {
		notices = append(notices, v.failure())
	}
	if callout := v.Callout(); callout != nil {
		notices = append(notices, v.calloutNotice(callout))
	} else if v.closedAndRolledBack() || v.justRolledBack() && len(v.restoredAtRisk()) == 0 {
		notices = append(notices, v.rolledBackNotice())
	} else if r.Facts.State == forge.Closed && len(r.Changed)+len(v.Lost()) == 0 {
		notices = append(notices, report.Notice{Title: "Closed without an apply", Body: "Nothing was changed."})
	}
	if r.Obstacle != nil {
		return append(notices, Obstacle(r.Obstacle))
	}
	notices = slices.Concat(notices, v.dependentsNotices(), v.waiverNotices(),
		v.agentNotice(), v.rollback(), v.emptyRevert(), v.rootNotices())
	for _, removal := range r.Removed {
		if r.Root(removal.Path) == nil {
			notices = append(notices, v.removal(removal))
		}
	}
	return slices.Concat(notices, v.collisions(), v.doubleClaims())
}

// calloutNotice warns that the target branch and the infrastructure differ after a merge or a close.
func (r Reader) calloutNotice(callout *record.Callout) report.Notice {
	roots := markdown.Codes(callout.Roots)
	target := markdown.Code(callout.Target)
	notice := report.Notice{Title: "Merged, but never applied", Grave: true}
	switch callout.Kind {
	case record.ClosedAfterApply:
		notice.Title = "Closed after an apply, and never merged"
		notice.Body = "What was applied to "
		if n := len(callout.Restored); n > 0 {
			notice.Body = markdown.Codes(callout.Restored) + byNumber(n, " was", " were") +
				" restored. Everything else that was applied to "
		}
		notice.Body += roots + " is live, but " + target + " does not have its code, " +
			"so the next plan there will undo it. To keep it, reopen and merge this " + r.Dialect.Noun + ". " +
			"To undo it now, reopen the " + r.Dialect.Noun + " and comment `/rollback`."
	case record.MergedUnplanned:
		notice.Body = target + " has code that could not be planned. The summary says why."
	case record.MergedUnapplied:
		notice.Body = target + " has changes to " + roots + " that are not live, " +
			"and the next apply there would include them. `/apply` still works here."
	}
	return notice
}

func (v Summarizer) removal(removal record.Removal) report.Notice {
	line := markdown.Code(destroyLine(removal.Path))
	if v.Request.Facts.State == forge.Open && removal.OnTarget {
		return Removed(removal,
			"To destroy those resources, comment "+line+", which plans from the target branch's code.")
	}
	return Removed(removal, "To destroy those resources, bring the code back and comment "+line+".")
}

// Removed returns the notice for a root whose code is deleted. It includes howToDestroy unless other roots share the
// state.
func Removed(removal record.Removal, howToDestroy string) report.Notice {
	if len(removal.Heirs) > 0 {
		return inherited(removal)
	}
	body := "The code of " + markdown.Code(removal.Path) +
		" is gone, so the resources in its state keep running, unmanaged"
	if len(removal.Resources) > 0 {
		body += ": " + markdown.Codes(removal.Resources)
	}
	return report.Notice{
		Title: "A root is removed, and its resources are left behind",
		Body: body + ".\n\n" + howToDestroy + " If the folder was renamed, the state does not move automatically. " +
			"Point the new root at the old state, or its plan creates everything again.",
	}
}

func inherited(removal record.Removal) report.Notice {
	path, heirs := markdown.Code(removal.Path), markdown.Codes(removal.Heirs)
	if removal.Moved {
		return report.Notice{
			Title: "A root moved, and its state follows",
			Body:  path + " is now " + heirs + ", with the same backend. Nothing is left behind.",
		}
	}
	return report.Notice{
		Title: "A root is removed, and other roots have its backend",
		Body: "The code of " + path + " is gone. It has the same backend settings as " + heirs +
			", so planwarden does not offer to destroy it. " +
			"If it does have a state of its own, those resources keep running, unmanaged.",
	}
}

func (v Summarizer) failure() report.Notice {
	notice := report.Notice{Title: outcomeTitle(v.Last), Grave: true}
	notice.Body = markdown.Link("The reply to the apply", v.LastReply) + " lists what was done and what was not."
	if len(v.Lost()) == 0 && v.Last.Incident != nil && v.Last.Incident.Receipt != nil {
		notice.Body += " Ticket: " + markdown.Link(v.Last.Incident.Receipt.Name, v.Last.Incident.Receipt.URL) + "."
	}
	if v.Last.Phase != record.Unknown && v.Request.Facts.State != forge.Closed {
		notice.Body += " The plan below is what remains."
	}
	return notice
}

// rollback returns a notice if the summary shows the plans of a rollback, and not those of the merge request's code.
func (v Summarizer) rollback() []report.Notice {
	roots := v.Where(func(r gate.Root) bool { return r.Rollback != 0 })
	if len(roots) == 0 {
		return nil
	}
	body := "The plan of " + codes(roots) + " undoes what was applied from here, and returns to the code of " +
		markdown.Code(v.Request.Facts.Target) + "."
	if slices.ContainsFunc(reviews(roots), func(r rules.Review) bool { return r.Counts.Create+r.Counts.Replace > 0 }) {
		body += " " + emptyDisks
	}
	return []report.Notice{{Title: "This is a rollback", Body: body}}
}
