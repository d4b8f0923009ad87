package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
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
