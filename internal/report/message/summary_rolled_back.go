package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// allRolledBack reports whether the merge request was applied, and all of that is rolled back.
func (v Summarizer) allRolledBack() bool {
	if v.Last == nil || len(v.Request.Changed)+len(v.Lost()) > 0 {
		return false
	}
	started := func(step *record.Step) bool { return step.Phase != record.Queued }
	return len(v.Request.Destroyed) > 0 || slices.ContainsFunc(v.Last.Steps, started)
}

// closedAndRolledBack reports whether the merge request was closed after that. Its last plans are then irrelevant.
func (v Summarizer) closedAndRolledBack() bool {
	return v.Request.Facts.State == forge.Closed && v.allRolledBack()
}

// justRolledBack reports whether the merge request is still open after that, with no push since.
func (v Summarizer) justRolledBack() bool {
	return v.Request.Facts.State == forge.Open && v.allRolledBack() && v.Last.Head == v.Request.Facts.Head
}

func (v Summarizer) rolledBackNotice() report.Notice {
	if guests := sets.Filter(v.restored(), func(m record.Missing) bool { return m.ByRollback }); len(guests) > 0 {
		return v.restoredAfterRollbackNotice(guests)
	}
	notice := report.Notice{
		Title: "Closed after a rollback",
		Body: "What this " + v.Dialect.Noun + " applied was rolled back to the code of " +
			markdown.Code(v.Request.Facts.Target) + ".",
	}
	if !v.Request.Closed() {
		notice.Title = "Rolled back"
		notice.Body += " The plan below would make the change again. If you no longer want it, close the " +
			v.Dialect.Noun + "."
	}
	if n := len(v.Undone.Guests); n > 0 {
		notice.Body += " " + markdown.Codes(v.Undone.Guests) + byNumber(n, " was", " were") + " restored from a backup."
	}
	if len(v.Request.Destroyed) > 0 {
		notice.Body += " **A rollback does not bring back data that an apply destroyed.** " +
			"If a guest still lacks its data, comment `/restore NAME`."
	}
	return notice
}

// restoredAfterRollbackNotice is about guests that a rollback destroyed. They fit this merge request's code alone.
func (v Summarizer) restoredAfterRollbackNotice(guests []record.Missing) report.Notice {
	keep := "merge this " + v.Dialect.Noun + ", after applying any changes that it shows."
	if v.Request.Closed() {
		keep = "reopen and " + keep
	}
	return report.Notice{
		Title: fewNames(guests) + byNumber(len(guests), " was", " were") + " restored after the rollback", Grave: true,
		Body: markdown.Code(v.Request.Facts.Target) + " does not have the change, so the next apply there would " +
			"destroy what was restored. To keep it, " + keep,
	}
}
