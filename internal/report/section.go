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

// section is one root's part of a comment. It is prepared once, and can then be rendered with any budget.
type section struct {
	Root
	// named is true if the comment has several roots, so that the section must name its root.
	named bool
	row   tableRow
	// major holds the losses and the findings that stop an apply, minor the other findings.
	major, minor          []lazyItem
	lost, harmless, drift []diffEntry
}

func newSection(root Root, named bool) section {
	s := section{Root: root, named: named, row: newTableRow(root)}
	r := root.review()
	covered := map[object]bool{}
	for _, g := range groupFindings(r) {
		switch {
		case g.Severity < rules.Confirm:
			s.minor = append(s.minor, s.lazyFinding(g))
		case g.change.Destructive && s.State == Applied:
			// The loop below adds these losses, in the past tense.
		default:
			for _, c := range g.subjects {
				covered[object{c.Address, c.Deposed}] = true
			}
			s.major = append(s.major, s.lazyFinding(g))
		}
	}
	uncovered := slices.DeleteFunc(r.Destructive(),
		func(c plan.Change) bool { return covered[object{c.Address, c.Deposed}] })
	for _, alike := range groupBy(uncovered, lossKey, minGroupSize) {
		s.major = append(s.major, newLazyItem(alike, func() item { return s.lossItem(alike) }))
	}
	s.lost, s.harmless = diffEntries(r)
	if root.Holder != "" && root.Review != nil {
		// The diff is still shown, because an approval can count for it once the hold has ended.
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
	kind := "CAUTION"
	lead := s.lead()
	switch s.State {
	case Applied:
		kind = "NOTE"
	case ApplyFailed:
		lead = "The apply" + s.ofRoot() + " failed. Its plan said:"
	default:
	}
	blocks := []string{lead}
	left := b.major
	var briefs []string
	size := 0
	for i, lazy := range s.major {
		if left <= 0 || size > b.bytes {
			break
		}
		it := lazy.render()
		if i < b.explained {
			blocks = append(blocks, it.whole(left))
			size += len(blocks[len(blocks)-1])
		} else {
			briefs = append(briefs, "- "+it.brief+it.listing(" ", left))
		}
		left -= lazy.findings
	}
	blocks = append(blocks, strings.Join(briefs, "\n"))
	if total := countFindings(s.major); total > b.major {
		const format = "**Not shown: %d of %d losses and findings that stop an apply.**"
		blocks = append(blocks, fmt.Sprintf(format, total-b.major, total))
	}
	return alert(kind, Paragraphs(blocks...))
}

// minorNames returns how many of its n objects a warning names: all if they are few enough to read, and otherwise a
// sample. The diff has the rest.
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
	lead := s.lead()
	if s.State == Applied {
		// Findings say what will happen, and the apply may have gone otherwise.
		lead = "Before the apply" + s.ofRoot() + ", the plan said:"
	}
	blocks := []string{lead}
	for _, lazy := range shown {
		it := lazy.render()
		blocks = append(blocks, it.whole(minorNames(len(it.names))))
	}
	if len(omitted) > 0 {
		blocks = append(blocks, "⚠️ Not shown: "+wording.Count(countFindings(omitted), "lesser finding")+".")
	}
	return Paragraphs(blocks...)
}

func countFindings(items []lazyItem) (n int) {
	for _, it := range items {
		n += it.findings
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
	return Paragraphs(lead+":", Diagnostics(s.Errors, max(b.errorBytes, least)))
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
