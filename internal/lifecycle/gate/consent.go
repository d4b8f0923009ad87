package gate

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// ApprovalsLacking returns how many more approvals the plans of some roots need, according to the
// approvals that were last read.
func ApprovalsLacking(tx *record.Tx, request *record.Request, repo config.Repo, roots []Root) int {
	f := Facts{Run: &record.Run{}, Request: request, Repo: repo, Reverter: tx.Reverter(request)}
	f.Approvals = request.Consent.Approvals
	f.Pushers = append(slices.Clip(request.Consent.Pushers), *tx.Pusher(request.Ref, request.Facts.Head))
	approvers, _ := f.approvals(sets.Filter(roots, func(r Root) bool { return r.Planned != nil && !r.Failed() }))
	return max(0, ApprovalsRequired(repo, roots)-len(approvers))
}

// shown refuses changes that the commenter cannot have read.
func (f Facts) shown(roots []Root) []record.Refusal {
	offer, _ := shownAt(f.Request.Showings, f.Run.Written, "")
	unseen := slices.Concat(uncovered(offer, roots), uncovered(f.Run.Offer, roots))
	if len(unseen) == 0 {
		return nil
	}
	slices.Sort(unseen)
	return []record.Refusal{{Kind: record.RefuseNotShown, Roots: slices.Compact(unseen)}}
}

// approvals returns the users who approved these plans, and a refusal if there are too few.
func (f Facts) approvals(roots []Root) (approvers []forge.User, refusals []record.Refusal) {
	shortfall := &record.ApprovalShortfall{
		Required: ApprovalsRequired(f.Repo, roots), Merged: f.Request.Facts.State == forge.Merged,
	}
	for _, approval := range f.Approvals {
		ignored := record.IgnoredApproval{User: approval.User.Login, Flaw: f.ineligible(approval)}
		if ignored.Flaw == "" {
			ignored.Flaw, ignored.Roots = f.outdated(approval, roots)
		}
		if ignored.Flaw == "" {
			approvers = append(approvers, approval.User)
		} else {
			shortfall.Ignored = append(shortfall.Ignored, ignored)
		}
	}
	shortfall.Given = len(approvers)
	if shortfall.Given >= shortfall.Required || f.Run.Emergency != "" && f.MayEmergency {
		return approvers, nil
	}
	return approvers, []record.Refusal{{Kind: record.RefuseApprovals, Approvals: shortfall}}
}

// ineligible returns why the approver may not approve this commit at all, or "".
func (f Facts) ineligible(a record.Approval) record.ApprovalFlaw {
	switch {
	case a.User.ID == f.Request.Facts.Author.ID:
		return record.ByAuthor
	case slices.ContainsFunc(f.Pushers, func(u forge.User) bool { return u.ID == a.User.ID }):
		return record.ByPusher
	case a.User.ID == f.Reverter.ID && a.User.ID != 0:
		return record.ByReverter
	case a.User.Bot:
		return record.ByBot
	case !a.Writer:
		return record.ByReader
	}
	return ""
}

// outdated returns why an approval is not for these plans, or "". It also returns the roots that
// the approval does not cover.
func (f Facts) outdated(a record.Approval, roots []Root) (record.ApprovalFlaw, []string) {
	if !a.OfHead {
		return record.OfEarlierCommit, nil
	}
	if len(roots) == 0 {
		return "", nil
	}
	offer := approved(f.Request.Showings, a)
	if unseen := uncovered(offer, roots); len(unseen) > 0 {
		return record.BeforePlan, unseen
	}
	_, afterAPlan := shownAt(f.Request.Showings, a.At, a.ID)
	if a.Movable && (offer.Head != f.Request.Facts.Head || !afterAPlan && a.At.Before(f.Request.Pushed)) {
		return record.BeforeCommitPlan, nil
	}
	return "", nil
}

// approved returns the plans that an approval is for: those that the summary showed at its time. If the summary
// showed no plan yet, the approval is for the first plans, unless a command asked for special plans.
func approved(showings []record.Showing, a record.Approval) record.Offer {
	seen, shown := shownAt(showings, a.At, a.ID)
	partial := seen.Head == "" && len(seen.Digests) > 0
	i := slices.IndexFunc(showings, func(s record.Showing) bool { return s.Offer.Head != "" })
	if shown && !partial || i < 0 || !showings[i].Offer.Foreseeable {
		return seen
	}
	first := record.Offer{Head: showings[i].Offer.Head, Digests: map[string]string{}}
	maps.Copy(first.Digests, showings[i].Offer.Digests)
	maps.Copy(first.Digests, seen.Digests)
	return first
}

// shownAt returns what the summary showed at a time on the forge's clock. For an approval, the ID
// decides between equal times.
func shownAt(showings []record.Showing, at time.Time, approval string) (record.Offer, bool) {
	for _, showing := range slices.Backward(showings) {
		if !showing.At.After(at) && !slices.Contains(showing.Earlier, approval) {
			return showing.Offer, true
		}
	}
	return record.Offer{}, false
}

// uncovered lists the roots whose plans are not those of the offer.
func uncovered(offer record.Offer, roots []Root) (paths []string) {
	for _, root := range roots {
		if offer.Digests[root.Path] != root.Planned.Digest {
			paths = append(paths, root.Path)
		}
	}
	return paths
}

func (f Facts) confirmation(roots []Root) []record.Refusal {
	unconfirmed := func(r Root) bool {
		own := Fingerprint([]Root{r})
		return own != "" && own != f.Run.Confirmed[r.Path]
	}
	refusal := record.Refusal{Kind: record.RefuseUnconfirmed, Subject: f.Run.Confirm, Fingerprint: Fingerprint(roots)}
	if refusal.Fingerprint == f.Run.Confirm || !slices.ContainsFunc(roots, unconfirmed) {
		return nil
	}
	for _, root := range roots {
		for _, finding := range root.findings(rules.Confirm) {
			refusal.Names = append(refusal.Names, strings.TrimSpace(finding.Rule+" "+finding.Address))
		}
	}
	if len(f.Run.Roots) > 0 {
		refusal.Roots = Paths(roots)
	}
	return []record.Refusal{refusal}
}
