package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// section is one root's part of a comment, worded once and then shown under any budget.
type section struct {
	Root
	// named is set when the comment has other roots to tell this one from.
	named bool
	row   string
	// major holds the losses and the findings that stop an apply, minor the other findings.
	major, minor          []item
	lost, harmless, drift []diffEntry
}

func newSection(root Root, named bool) section {
	s := section{Root: root, named: named, row: tableRow(root)}
	r := root.review()
	told := map[object]bool{}
	for _, g := range groupFindings(r) {
		switch {
		case g.Severity < rules.Confirm:
			s.minor = append(s.minor, s.findingItem(g))
		case g.change.Destructive && s.State == Applied:
			// Told below, in the past tense.
		default:
			for _, c := range g.subjects {
				told[object{c.Address, c.Deposed}] = true
			}
			s.major = append(s.major, s.findingItem(g))
		}
	}
	untold := slices.DeleteFunc(r.Destructive(), func(c plan.Change) bool { return told[object{c.Address, c.Deposed}] })
	for _, alike := range gather(untold, lossLikeness, leastGroup) {
		s.major = append(s.major, s.lossItem(alike))
	}
	s.lost, s.harmless = diffEntries(r)
	if root.Holder != "" && root.Review != nil {
		// It stays on show, since an approval can count for it once the hold has ended.
		s.lost, s.harmless = diffEntries(*root.Review)
	}
	if s.State != Applied {
		s.drift = driftEntries(r)
	}
	return s
}

func (s section) majorFindings(b budget) string {
	if len(s.major) == 0 {
		return ""
	}
	kind, lead := "CAUTION", s.lead()
	switch s.State {
	case Applied:
		kind = "NOTE"
	case ApplyFailed:
		lead = "The apply" + s.ofRoot() + " failed. Its plan said:"
	default:
	}
	blocks, left := []string{lead}, b.major
	var briefs []string
	size := 0
	for i, it := range s.major {
		if left <= 0 || size > b.bytes {
			break
		} else if i < b.explained {
			blocks = append(blocks, it.whole(left))
			size += len(blocks[len(blocks)-1])
		} else {
			briefs = append(briefs, "- "+it.brief+it.listing(" ", left))
		}
		left -= it.weight()
	}
	blocks = append(blocks, strings.Join(briefs, "\n"))
	if total := weigh(s.major); total > b.major {
		blocks = append(blocks, fmt.Sprintf("**Not shown: %d of %d losses and findings that stop an apply.**", total-b.major, total))
	}
	return alert(kind, paragraphs(blocks...))
}

// minorNames is how many of its n objects a warning names: all, while anyone
// would read them, or else a sample. The diff has the rest.
func minorNames(n int) int {
	const readable, sample = 40, 10
	if n > readable {
		return sample
	}
	return n
}

func (s section) minorFindings(b budget) string {
	if len(s.minor) == 0 {
		return ""
	}
	shown, omitted := take(s.minor, b.minor)
	blocks := []string{s.lead()}
	for _, it := range shown {
		blocks = append(blocks, it.whole(minorNames(len(it.names))))
	}
	if len(omitted) > 0 {
		blocks = append(blocks, "⚠️ Not shown: "+wording.Count(weigh(omitted), "lesser finding")+".")
	}
	return paragraphs(blocks...)
}

func weigh(items []item) (n int) {
	for _, it := range items {
		n += it.weight()
	}
	return n
}

func (s section) errors(b budget) string {
	if len(s.Errors) == 0 {
		return ""
	}
	lead := "❌ Errors" + s.ofRoot()
	switch s.State {
	case PlanFailed:
		lead = "❌ The plan" + s.ofRoot() + " failed"
	case ApplyFailed:
		lead = "❌ The apply" + s.ofRoot() + " failed"
	default:
	}
	// The first error's summary is worth more than anything harmless.
	const least = 400
	return paragraphs(lead+":", Diagnostics(s.Errors, max(b.errorBytes, least)))
}

func (s section) lead() string {
	if !s.named {
		return ""
	}
	return "In " + markdown.Code(s.Path) + ":"
}

func (s section) ofRoot() string {
	if !s.named {
		return ""
	}
	return " of " + markdown.Code(s.Path)
}
