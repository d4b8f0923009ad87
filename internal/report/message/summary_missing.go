package message

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// mostMissingListed is how many missing resources fit under the headline on a phone.
const mostMissingListed = 5

var missingCauses = map[record.MissingCause]string{
	record.NotReplaced: "destroyed, and its replacement is not complete",
	record.MayBeGone:   "may be destroyed",
	record.Mistaken:    "destroyed by mistake",
}

// missingWorstFirst sorts the missing resources: certain losses before possible ones, and then guests before other
// resources.
func (v Summarizer) missingWorstFirst() []view.Missing {
	rank := func(m view.Missing) (rank int) {
		if m.Cause == record.MayBeGone {
			rank += 2
		}
		if m.Guest == nil {
			rank++
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(v.Missing), func(a, b view.Missing) int { return rank(a) - rank(b) })
}

func (v Summarizer) missingWhere(keep func(record.Missing) bool) (lost []record.Missing) {
	for _, m := range v.missingWorstFirst() {
		if !v.ownRepository(m.Missing) {
			m.Root = "" // It is another repository's folder.
		}
		if keep(m.Missing) {
			lost = append(lost, m.Missing)
		}
	}
	return lost
}

// missingTitle says in plain text what is missing. It is "" when nothing is.
func (v Summarizer) missingTitle() string {
	gone := v.missingWhere(func(m record.Missing) bool { return m.Cause != record.MayBeGone })
	maybeLost := v.missingWhere(func(m record.Missing) bool { return m.Cause == record.MayBeGone })
	switch {
	case len(v.Missing) == 0:
		return ""
	case len(gone) == 0:
		return fewNames(maybeLost) + " may be missing"
	}
	title := fewNames(gone) + byNumber(len(gone), " is missing", " are missing")
	if len(maybeLost) > 0 {
		title += ", and " + fewNames(maybeLost) + " may be"
	}
	return title
}

// missingNotice returns the notice that starts the summary while a resource is missing.
func (v Summarizer) missingNotice() report.Notice {
	var lines, incidents []string
	for _, m := range v.missingWorstFirst() {
		line := markdown.Code(markdown.Cut(m.Label, 200))
		twin := func(other view.Missing) bool { return other.Label == m.Label && other.Root != m.Root }
		if v.ownRepository(m.Missing) && slices.ContainsFunc(v.Missing, twin) {
			line += " in " + rootName(m.Root, markdown.Code)
		}
		line += ": " + missingCauses[m.Cause]
		switch {
		case !v.ownRepository(m.Missing):
			lines = append(lines, line+" (by an apply in another repository)")
			continue
		case m.Ref != v.Request.Ref:
			line += " (by the apply of " + v.link(m.Ref) + ")"
		}
		lines = append(lines, line)
		if m.Incident.Name != "" {
			incidents = sets.Add(incidents, ticketLink(m.Incident))
		}
	}
	body := bullets(wording.AtMost(lines, mostMissingListed))
	if len(incidents) > 0 {
		body += "\n\n" + byNumber(len(incidents), "Incident: ", "Incidents: ") + wording.And(incidents) + "."
	}
	return report.Notice{Title: v.missingTitle(), Body: body, Grave: true, Loss: true}
}

func (v Summarizer) ownRepository(m record.Missing) bool {
	return m.Ref.RepoKey() == v.Request.Ref.RepoKey()
}

// nextWhileMissing returns the next step while a resource is missing. It combines the recovery with forPlans, the
// next step for the plans.
func (v Summarizer) nextWhileMissing(forPlans string) string {
	way := v.howToRecover()
	unsettledState := v.Any(func(r gate.Root) bool { return r.Hold != nil && r.Hold.Kind != record.HoldUnmerged })
	switch {
	case v.Last != nil && v.Last.Phase == record.Unknown && len(v.Request.Holds) > 0:
		return "make sure that the apply has stopped, and comment `/release`. After that: " + way
	case v.Request.Closed() && v.Any(v.ownUnsaved):
		return "push the state that the failed apply could not save, as its reply says, then comment `/release`. " +
			"After that: " + way
	case forPlans == "":
		return way
	case v.Applying() || unsettledState && !v.Planning():
		// /restore waits for these, or is refused.
		return forPlans + ". After that: " + way
	case v.Planning():
		return way + ". A new plan is being made"
	case v.Any(func(r gate.Root) bool { return len(r.Recreates()) > 0 && !r.Done() }):
		them := byNumber(len(v.Missing), "it", "them")
		return way + ". To create " + them + " again **empty**" + v.furtherLosses() + ": " + forPlans
	case len(v.Unapplied()) > 0 || len(v.Lost()) == 0:
		return way + ". For this " + v.Dialect.Noun + ": " + forPlans
	}
	return way
}

// furtherLosses names what an apply destroys in addition to the incomplete replacements of missing resources.
func (v Summarizer) furtherLosses() string {
	var lost []record.Missing
	for _, root := range v.Unapplied() {
		if root.Planned == nil || root.Failed() || v.heldByAnother(root) {
			continue
		}
		for _, change := range root.Planned.Review.Destructive() {
			if !slices.Contains(root.Recreates(), change.Address) {
				lost = append(lost, record.Missing{
					Root: root.Path, Address: change.Address, Label: change.Label(), Guest: change.Guest,
				})
			}
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return ", and **destroy** " + markdown.Text(fewNames(lost))
}

func (v Summarizer) howToRecover() string {
	own := v.missingWhere(v.ownRepository)
	if len(own) == 0 {
		return "ask planwarden's operator for a `/restore` in the other repository"
	}
	archived := sets.Filter(own, hasArchive)
	others := sets.Filter(own, func(m record.Missing) bool { return !hasArchive(m) })
	var way string
	if len(archived) > 0 {
		way = "comment `/restore` to bring " + markdown.Text(fewNames(archived)) + " back from " +
			byNumber(len(archived), "its backup", "their backups")
	}
	if len(others) == 0 {
		return way
	}
	dismiss := "/dismiss ADDRESS --reason TEXT"
	if len(others) == 1 {
		dismiss = dismissLine(others[0].Address, others[0].Root)
	}
	return cmp.Or(way, "follow the steps in the incident") + ". `/restore` has no backup of " +
		markdown.Text(fewNames(others)) + ": recover " + byNumber(len(others), "it", "each") +
		" by hand or accept the loss, then comment " + markdown.Code(dismiss)
}
