package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// Approval is an approval and its giver's access.
type Approval struct {
	forge.Approval
	Writer bool
}

// shown refuses changes that the commenter cannot have read.
func (f Facts) shown(roots []Root) []record.Refusal {
	offer, _ := onShow(f.Request.Showings, f.Run.Written, "")
	unseen := slices.Concat(uncovered(offer, roots), uncovered(f.Run.Offer, roots))
	if len(unseen) == 0 {
		return nil
	}
	slices.Sort(unseen)
	return refuse(
		"The current plan of "+markdown.Codes(slices.Compact(unseen))+" had not been shown when this command was written.",
		"Read it in the summary, then comment `/apply` again.",
	)
}

// approvals returns who approved these plans, and a refusal if they are too few.
func (f Facts) approvals(roots []Root) (approvers []forge.User, refusals []record.Refusal) {
	var flaws []string
	remedy := "Ask someone with write access, other than the author and whoever pushed last, to approve."
	repeatable := false
	for _, approval := range f.Approvals {
		flaw := f.ineligible(approval)
		if flaw == "" {
			flaw = f.outdated(approval, roots)
			repeatable = repeatable || flaw != ""
		}
		if flaw == "" {
			approvers = append(approvers, approval.User)
		} else {
			flaws = append(flaws, fmt.Sprintf(" That of %s does not count: %s.", markdown.Code(approval.User.Login), flaw))
		}
	}
	if len(approvers) >= f.Required || f.Run.Emergency != "" && f.MayEmergency {
		return approvers, nil
	}
	if repeatable {
		remedy += " " + f.Dialect.Reapprove
	}
	if f.Request.Facts.State == forge.Merged {
		remedy = "If the forge takes no approval after a merge, open a new " + f.Dialect.Noun + " and comment `/plan ROOT` there."
	}
	reason := fmt.Sprintf("This plan needs %s and has %d.", wording.Count(f.Required, "approval"), len(approvers))
	return approvers, refuse(reason+strings.Join(flaws, ""), remedy)
}

// ineligible says why the giver may not approve this commit at all.
func (f Facts) ineligible(a Approval) string {
	switch {
	case a.User.ID == f.Request.Facts.Author.ID:
		return "it is the author's own"
	case slices.ContainsFunc(f.Pushers, func(u forge.User) bool { return u.ID == a.User.ID }):
		return "they pushed the last commit"
	case a.User.ID == f.Reverter.ID && a.User.ID != 0:
		return "they asked for this revert"
	case a.User.Bot:
		return "it is a bot's"
	case !a.Writer:
		return "they have no write access"
	}
	return ""
}

// outdated says why an approval is for something other than these plans.
func (f Facts) outdated(a Approval, roots []Root) string {
	if !a.OfHead {
		return "it is for an earlier commit"
	}
	if len(roots) == 0 {
		return ""
	}
	offer := approved(f.Request.Showings, a)
	if unseen := uncovered(offer, roots); len(unseen) > 0 {
		return "it came before the current plan of " + markdown.Codes(unseen) + " was shown"
	}
	_, afterAPlan := onShow(f.Request.Showings, a.At, a.ID)
	if a.Movable && (offer.Head != f.Request.Facts.Head || !afterAPlan && a.At.Before(f.Request.Pushed)) {
		return "it came before the plan of this commit was shown"
	}
	return ""
}

// approved returns the plans that an approval is for: those on show. Where there
// was none yet it is for the first, unless someone has asked for special ones.
func approved(showings []record.Showing, a Approval) record.Offer {
	seen, shown := onShow(showings, a.At, a.ID)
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

// onShow returns what the summary showed at a time on the forge's clock. For an
// approval, its ID breaks a tie.
func onShow(showings []record.Showing, at time.Time, approval string) (record.Offer, bool) {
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
	want := Fingerprint(roots)
	unconfirmed := func(r Root) bool { own := Fingerprint([]Root{r}); return own != "" && own != f.Run.Confirmed[r.Path] }
	if want == f.Run.Confirm || !slices.ContainsFunc(roots, unconfirmed) {
		return nil
	}
	var losses, named []string
	for _, root := range roots {
		for _, finding := range root.with(rules.Confirm) {
			losses = append(losses, strings.TrimSpace(finding.Rule+" "+finding.Address))
		}
		if len(f.Run.Roots) > 0 {
			named = append(named, root.Path)
		}
	}
	reason := "This plan needs confirmation for " + markdown.Codes(losses) + "."
	if f.Run.Confirm != "" {
		reason = "The fingerprint " + markdown.Code(f.Run.Confirm) + " is not this plan's. " + reason
	}
	return refuse(reason, "Read in the summary what is lost, then comment "+markdown.Code(command.ApplyLine(named, want))+".")
}
