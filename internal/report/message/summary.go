package message

import (
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Comment returns the merge request's summary comment, in at most limit bytes.
func (v Summarizer) Comment(limit int) string { return report.Comment(v.Summary(), limit) }

// Summary returns the content of the summary comment, before it is shortened to a size.
func (v Summarizer) Summary() report.Summary {
	r := v.Request
	s := report.Summary{Commit: r.Facts.Head, Target: r.Facts.Target, Notices: v.notices(), FullURL: v.page}
	if r.Obstacle == nil {
		s.Next = v.next()
	}
	switch {
	case len(v.Missing) > 0:
		s.Next = v.nextWhileMissing(s.Next)
	case v.Restoring:
		s.Next = "wait for the restore to end"
	case len(v.failedRestores()) > 0:
		s.Next = nextAfterFailedRestore(v.failedRestores(), s.Next)
	case s.Next != "" && len(v.restoredAtRisk()) > 0:
		s.Next = v.nextAfterRestore(s.Next)
	}
	if r.Obstacle != nil || v.closedAndUndone() || v.closedAndRolledBack() {
		return s
	}
	if r.Facts.State == forge.Merged && len(v.Unapplied()) > 0 {
		s.Commit = r.Source.Tip
	}
	s.Roots = v.rows()
	return s
}

func (v Summarizer) rows() (rows []report.Root) {
	for _, root := range v.Roots {
		rows = append(rows, v.row(root))
	}
	return rows
}

func (v Summarizer) row(root gate.Root) report.Root {
	row := report.Root{Path: root.Path, State: report.Planning, Why: root.Why}
	if root.Planned == nil || root.State == record.RootStale && !v.Request.Closed() {
		return row
	}
	row.Engine = root.Planned.Engine
	row.Review = root.Planned.Review
	row.Errors = root.Planned.Errors
	row.State, row.Note = v.rootState(root)
	if row.State == report.Stale && v.heldByAnother(root) {
		row.Holder = v.number(root.Hold.By)
	}
	if row.State != report.Applied && row.State != report.Applying {
		row.Previous = v.previous(root.Root)
	}
	return row
}

func (v Summarizer) rootState(root gate.Root) (state report.RootState, note string) {
	switch {
	case root.Failed():
		return report.PlanFailed, ""
	case root.Result == record.Unsettled:
		return report.Applied, "⚠️ applied, but " + markdown.Link("changes remain", v.LastReply)
	case root.WasApplied():
		return report.Applied, ""
	case v.InLastRun(root) && v.Applying():
		return report.Applying, ""
	case v.InLastRun(root):
		return report.ApplyFailed, "outcome unknown"
	case v.ownUnsaved(root):
		return report.Stale, "stale: its state was not saved"
	case root.Hold != nil && !root.Done():
		return report.Stale, "stale: held by " + v.link(root.Hold.By)
	case root.Mocked():
		mocked := markdown.Cell(strings.Join(root.Planned.Mocked, ", "))
		return report.Planned, "uses mock outputs of " + mocked + "; planned again once that is applied"
	}
	return report.Planned, ""
}

// heldByAnother reports whether a root's plan lacks the code that another merge request has applied there.
func (v Summarizer) heldByAnother(root gate.Root) bool {
	return root.Hold != nil && root.Hold.By != v.Request.Ref && !root.Done()
}

func (v Summarizer) ownUnsaved(root gate.Root) bool {
	return root.Hold != nil && *root.Hold == record.Hold{By: v.Request.Ref, Kind: record.HoldUnsaved}
}
