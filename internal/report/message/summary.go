package message

import (
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Summary returns a request's one comment, in at most limit bytes.
func Summary(v View, limit int) string { return report.Comment(v.summary(), limit) }

func (v View) summary() report.Summary {
	r := v.Request
	s := report.Summary{Commit: r.Facts.Head, Target: r.Facts.Target, Notices: v.notices(), FullURL: v.Page}
	if r.Facts.State == forge.Merged && r.Obstacle == nil && len(v.Unapplied()) > 0 {
		s.Commit = r.Source.Tip
	}
	if r.Obstacle != nil {
		return s
	}
	for _, root := range v.Roots {
		s.Roots = append(s.Roots, v.row(root))
	}
	s.Next = v.next()
	return s
}

func (v View) row(root gate.Root) report.Root {
	row := report.Root{Path: root.Path, State: report.Planning, Why: root.Why}
	if root.Planned == nil {
		return row
	}
	row.Engine, row.Review, row.Errors, row.Previous = root.Planned.Engine, root.Planned.Review, root.Planned.Errors, v.Previous[root.Path]
	switch {
	case root.Failed():
		row.State = report.PlanFailed
	case root.Applied:
		row.State, row.Previous = report.Applied, nil
		if root.Unsettled {
			row.Note = "⚠️ applied, but " + markdown.Link("changes remain", v.LastReply)
		}
	case v.applying() && root.Busy == v.Last.ID:
		row.State, row.Previous = report.Applying, nil
	case v.Last != nil && v.Last.Phase == record.Unknown && root.Busy == v.Last.ID:
		row.State, row.Note = report.ApplyFailed, "outcome unknown"
	case root.Holder != nil && !root.Done():
		row.State, row.Note = report.Stale, "stale: held by "+markdown.Link(root.Holder.Name, root.Holder.URL)
	case root.Mocked():
		row.State, row.Note = report.Planned, "uses mock outputs of "+markdown.Cell(strings.Join(root.Planned.Mocked, ", "))+"; planned again once that is applied"
	default:
		row.State = report.Planned
	}
	return row
}

// Why words the reasons for which a root is touched. Past a few, it counts them.
func Why(reasons []survey.Reason) (lines []string) {
	for _, reason := range reasons {
		lines = append(lines, reason.File+": "+reason.Text)
	}
	return wording.AtMost(lines, 5)
}

// Standing is the summary before it is fitted into a comment.
func Standing(v View) report.Summary { return v.summary() }
