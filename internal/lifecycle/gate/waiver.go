package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// FindingID identifies a finding by its subject and its message. So a waiver of one finding of a check does not
// cover another finding of that check, or its crash.
func FindingID(f rules.Finding) string {
	return hashing.Sum(f.Rule, f.Address, f.Deposed, f.Stake, f.Message)
}

// WhoMayWaive lists the users and groups that `waivers` names, without those who are involved in the request.
func WhoMayWaive(repo config.Repo, involved ...forge.User) []string {
	return sets.Filter(repo.Waivers.Names(), func(name string) bool {
		return !slices.ContainsFunc(involved, func(u forge.User) bool { return strings.EqualFold(u.Login, name) })
	})
}

// waiversOf returns the root's waivers that are for its plan and its commit.
func waiversOf(root *record.Root, p *record.Plan) []record.Waiver {
	if p == nil || p.Review == nil {
		return nil
	}
	return sets.Filter(root.Waivers, func(w record.Waiver) bool {
		lifts := func(f rules.Finding) bool { return f.Waivable() && FindingID(f) == w.Finding }
		return w.Head == root.Head && w.Digest == p.Digest && slices.ContainsFunc(p.Review.Findings, lifts)
	})
}

// withWaivers returns a plan in which the waived findings no longer block.
func withWaivers(p *record.Plan, waivers []record.Waiver) *record.Plan {
	if len(waivers) == 0 {
		return p
	}
	review := *p.Review
	review.Findings = slices.Clone(review.Findings)
	for i, finding := range review.Findings {
		waived := func(w record.Waiver) bool { return w.Finding == FindingID(finding) }
		if finding.Waivable() && slices.ContainsFunc(waivers, waived) {
			review.Findings[i] = finding.Waived()
		}
	}
	slices.SortStableFunc(review.Findings, func(a, b rules.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	seen := *p
	seen.Review = &review
	return &seen
}

// BlocksID identifies all the findings of a stored plan that could be waived. It is "" when there are none.
func BlocksID(p *record.Plan) string {
	if p == nil || p.Review == nil {
		return ""
	}
	var ids []string
	for _, finding := range sets.Filter(p.Review.Findings, rules.Finding.Waivable) {
		ids = append(ids, FindingID(finding))
	}
	if len(ids) == 0 {
		return ""
	}
	return hashing.Sum(append(ids, p.Digest)...)[:16]
}

// BlocksShown reports whether the summary showed a stored plan's block findings
// both when a comment was written and when we first saw it.
func BlocksShown(r *record.Request, p *record.Plan, comment forge.Comment) bool {
	shown, _ := shownAt(r.Showings, comment.Created, "")
	id := BlocksID(p)
	return shown.Blocks[p.Root] == id && r.Offer.Blocks[p.Root] == id
}
