package message

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// collisions returns one notice for all values, such as VMIDs, that another merge request also claims, or nil.
func (v Summarizer) collisions() []report.Notice {
	var lines, kinds []string
	for _, c := range v.Collisions {
		rival := "an open " + v.Dialect.Noun + " in another repository on this cluster"
		if v.known(c.Rival.Ref) != nil {
			rival = v.link(c.Rival.Ref) + ", for " + markdown.Code(c.Rival.Label)
		}
		value := markdown.Code(c.Own.Value)
		guest := markdown.Code(c.Own.Label)
		lines = append(lines, fmt.Sprintf("The %s %s of %s is also claimed by %s.", c.Own.What, value, guest, rival))
		kinds = append(kinds, c.Own.What)
	}
	const lead = "Only one guest can have each value, so choose a different value here or there:"
	return claimNotice("Another "+v.Dialect.Noun+" claims", lead, lines, kinds)
}

// doubleClaims returns one notice for all values that two roots of this merge request claim, or nil.
func (v Summarizer) doubleClaims() []report.Notice {
	var lines, kinds []string
	for _, d := range v.DoubleClaims {
		by := func(i int) string { return markdown.Code(d.Claims[i].Label) + " in " + markdown.Code(d.Roots[i]) }
		what, value := d.Claims[0].What, markdown.Code(d.Claims[0].Value)
		lines = append(lines, fmt.Sprintf("The %s %s is claimed by %s and by %s.", what, value, by(0), by(1)))
		kinds = append(kinds, what)
	}
	const lead = "In one cluster only one guest can have each value, so choose a different value in one of the roots:"
	return claimNotice("Two roots claim", lead, lines, kinds)
}

func claimNotice(who, lead string, lines, kinds []string) []report.Notice {
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	slices.Sort(kinds)
	title := who + " the same " + wording.And(slices.Compact(kinds))
	return []report.Notice{{Title: title, Body: list(lead, slices.Compact(lines))}}
}
