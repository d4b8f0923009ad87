package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Collision is a claim that another open request makes too.
type Collision struct {
	cluster.Claim
	// Rival is nil, and its Guest empty, where the reader may not learn of its repository.
	Rival *forge.Request
	Guest string
}

// Collisions returns the one notice that tells of them all, or none.
func Collisions(collisions []Collision, dialect forge.Dialect) []report.Notice {
	var lines, kinds []string
	for _, c := range collisions {
		rival := "an open " + dialect.Noun + " in another repository on this cluster"
		if c.Rival != nil {
			rival = markdown.Link(Name(*c.Rival, dialect), c.Rival.URL) + ", for " + markdown.Code(c.Guest)
		}
		lines, kinds = append(lines, "The "+c.What+" "+markdown.Code(c.Value)+" of "+markdown.Code(c.Label)+" is also claimed by "+rival+"."), append(kinds, c.What)
	}
	return claimNotice("Another "+dialect.Noun+" claims", "Only one of them can have it, so choose another here or there:", lines, kinds)
}

// DoubleClaim is a VMID or an address that two roots of one request take.
type DoubleClaim struct {
	Claims [2]cluster.Claim
	Roots  [2]string
}

// DoubleClaims returns the one notice that tells of them all, or none.
func DoubleClaims(doubles []DoubleClaim) []report.Notice {
	var lines, kinds []string
	for _, d := range doubles {
		by := func(i int) string { return markdown.Code(d.Claims[i].Label) + " in " + markdown.Code(d.Roots[i]) }
		c := d.Claims[0]
		lines, kinds = append(lines, "The "+c.What+" "+markdown.Code(c.Value)+" is claimed by "+by(0)+" and by "+by(1)+"."), append(kinds, c.What)
	}
	return claimNotice("Two roots claim", "In one cluster only one guest can have it, so choose another in one of the roots:", lines, kinds)
}

func claimNotice(who, lead string, lines, kinds []string) []report.Notice {
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	slices.Sort(kinds)
	return []report.Notice{{Title: who + " the same " + wording.And(slices.Compact(kinds)), Body: list(lead, slices.Compact(lines))}}
}
