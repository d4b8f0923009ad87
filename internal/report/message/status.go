package message

import (
	"cmp"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/rules"
)

// AbandonedStatus describes a status that was pending on a commit which no longer matters.
const AbandonedStatus = "Superseded or closed"

var statusTexts = map[view.Reason]string{
	view.AgentOffline:         "Waiting for an agent that is offline",
	view.StillPlanning:        "Planning",
	view.PlanFailed:           "The plan failed",
	view.PlanBlocked:          "A finding blocks the apply",
	view.NotPlanned:           "A changed root is not planned: comment /plan",
	view.PartlyPlanned:        "The plan is limited by --target: a full plan must follow",
	view.NoRoots:              "No root to plan",
	view.AppliedOnMerge:       "Applied after the merge",
	view.NotApplied:           "Not applied yet",
	view.DestroyInPlaceOfCode: "The plan destroys the root instead of applying its code",
	view.ChangesRemain:        "Applied, but changes remain",
	view.Applied:              "Applied",
	view.NothingToApply:       "Nothing to apply",
}

// Statuses returns both commit statuses.
func (v Summarizer) Statuses() []forge.Status {
	url := cmp.Or(v.page, v.Request.Facts.URL)
	return []forge.Status{
		v.status(view.ApplyStatusName, v.ApplyStatus(), cmp.Or(v.lastPage, url)),
		v.status(view.PlanStatusName, v.PlanStatus(), url),
	}
}

func (v Summarizer) status(name string, status view.Status, url string) forge.Status {
	words := statusTexts[status.Reason]
	switch status.Reason {
	case view.Obstructed:
		words = Obstacle(v.Request.Obstacle).Title
	case view.Planned:
		words = v.planHeadline()
	case view.ApplyFailed:
		words = outcomeTitle(v.Last)
	}
	if len(v.Missing) > 0 {
		words = v.statusWhileMissing(status.Reason, words)
	}
	return forge.Status{Name: name, State: status.State, Description: words, URL: url}
}

// planHeadline returns the headline for all plans, applied or not.
func (v Summarizer) planHeadline() string {
	var s report.Summary
	if len(v.Missing) > 0 {
		s.Notices = []report.Notice{v.missingNotice()}
	}
	for _, root := range v.Roots {
		row := report.Root{State: report.Planned}
		switch {
		case v.heldByAnother(root):
			row = report.Root{State: report.Stale, Holder: v.number(root.Hold.By)}
		case root.Planned == nil || root.Planned.Review == nil:
			continue
		default:
			row.Review = root.Planned.Review
		}
		s.Roots = append(s.Roots, row)
	}
	if len(s.Roots)+len(s.Notices) == 0 {
		return report.Headline()
	}
	return s.Headline()
}

// statusWhileMissing puts the missing resources first in a status, and drops a text that would suggest that all is
// well.
func (v Summarizer) statusWhileMissing(reason view.Reason, words string) string {
	switch reason {
	case view.SomethingMissing, view.NoRoots:
		return v.missingTitle()
	case view.Planned:
		return words
	}
	return v.missingTitle() + ". " + words
}

func reviews(roots []gate.Root) (all []rules.Review) {
	for _, root := range roots {
		if root.Planned != nil && root.Planned.Review != nil {
			all = append(all, *root.Planned.Review)
		}
	}
	return all
}
