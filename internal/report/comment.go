package report

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/rules"
)

// Comment renders a merge request's comment in at most limit bytes; 0 means no
// limit. To fit, it drops the least important details first, and counts what it leaves out.
func Comment(s Summary, limit int) string {
	c := newComment(s)
	b := budget{bytes: unlimited}
	if limit > 0 {
		b.bytes = limit
	}
	for _, allowance := range b.leastNeededFirst() {
		*allowance = unlimited
	}
	if text := c.render(b); limit <= 0 || len(text) <= limit {
		return text
	}
	c.shortened = true
	b.errorBytes = limit
	for _, allowance := range b.leastNeededFirst() {
		*allowance = 0
		fitting := c.render(b)
		if len(fitting) > limit {
			continue
		}
		// Nothing takes less than a byte, so limit bounds every allowance.
		sort.Search(limit, func(n int) bool {
			*allowance = n
			text := c.render(b)
			if len(text) <= limit {
				fitting = text
			}
			return len(text) > limit
		})
		return fitting
	}
	return c.bare(limit)
}

// Markdown renders the review of one root as its comment would, with no size limit.
func Markdown(root string, r rules.Review) string {
	s := Summary{Roots: []Root{{Path: root, State: Planned, Review: &r}}}
	if fingerprint := r.Fingerprint(root); fingerprint != "" {
		return Paragraphs(Comment(s, 0), "Fingerprint to confirm: "+markdown.Code(fingerprint)) + "\n"
	}
	return Comment(s, 0) + "\n"
}

const unlimited = math.MaxInt

// budget says how many items of each kind a comment shows. The numbers of roots are totals, and the other numbers
// apply to each root.
type budget struct {
	why           int // changed files for which a root was planned
	drift         int
	nameLines     int // lines of names in an entry for identical harmless changes
	harmlessDiffs int // harmless changes with their attributes
	harmless      int // harmless changes by name
	lossDiffs     int // destructive changes in the folded diff
	errorBytes    int
	minor         int // warnings and information
	quietRoots    int
	explained     int // losses with their cause and remedy
	listed        int // lines of the list under the headline
	major         int // losses, and findings that stop an apply
	urgentRoots   int

	// bytes is the comment's size limit. A longer text is discarded, so rendering may stop early.
	bytes int
}

func (b *budget) leastNeededFirst() []*int {
	return []*int{
		&b.why, &b.drift, &b.nameLines, &b.harmlessDiffs, &b.harmless, &b.lossDiffs,
		&b.errorBytes, &b.minor, &b.quietRoots, &b.explained, &b.listed, &b.major, &b.urgentRoots,
	}
}

// comment holds the parts of a comment that do not depend on the budget.
type comment struct {
	Summary
	heading, footer string
	// losses are the lines of the list under the heading.
	losses []string
	// urgent has the roots with a loss, a failure or a finding that stops an apply, and quiet has all others.
	urgent, quiet []section
	shortened     bool
}

func newComment(s Summary) comment {
	icon, text := s.headline()
	text = markdown.Text(text)
	for _, holder := range s.holders() {
		// Leave the name unescaped, so that the Git host turns it into a link.
		text = strings.ReplaceAll(text, markdown.Text(holder), holder)
	}
	c := comment{Summary: s, heading: "### " + icon + " " + text, footer: footer(s), losses: s.Losses()}
	roots := s.byUrgency()
	for _, r := range roots {
		if r.urgency() >= stopped {
			c.urgent = append(c.urgent, newSection(r, len(roots) > 1))
		} else {
			c.quiet = append(c.quiet, newSection(r, len(roots) > 1))
		}
	}
	return c
}

// byUrgency returns the roots, the most urgent first.
func (s Summary) byUrgency() []Root {
	compare := func(a, b Root) int { return cmp.Compare(b.urgency(), a.urgency()) }
	return slices.SortedStableFunc(slices.Values(s.Roots), compare)
}

type urgency int

const (
	idle urgency = iota
	busy
	warned
	stopped
	losing
	broken
)

func (r Root) urgency() urgency {
	switch {
	case r.State == ApplyFailed:
		return broken
	case len(r.review().Destructive()) > 0:
		return losing
	case r.State == PlanFailed || r.worst() >= rules.Confirm:
		return stopped
	case r.worst() == rules.Warn:
		return warned
	case r.State != Planned || !r.review().Empty():
		return busy
	}
	return idle
}

func (c comment) render(b budget) string {
	urgent, moreUrgent := take(c.urgent, b.urgentRoots)
	quiet, moreQuiet := take(c.quiet, b.quietRoots)
	shown := slices.Concat(urgent, quiet)
	leading, notices := c.notices()
	blocks := append([]string{c.heading, leading, c.lossList(b), c.next()}, notices...)
	size := 0
	add := func(parts ...func(section, budget) string) {
		for _, part := range parts {
			for _, s := range shown {
				if size > b.bytes {
					return
				}
				block := part(s, b)
				blocks = append(blocks, block)
				size += len(block)
			}
		}
	}
	add(section.majorFindings)
	blocks = append(blocks, table(shown), omittedRoots(slices.Concat(moreUrgent, moreQuiet)))
	add(section.errors, section.minorFindings, section.hookNotes, section.foldedDiff, section.foldedDrift)
	if c.shortened {
		blocks = append(blocks, c.shortenedNote())
	}
	return Paragraphs(append(blocks, c.footer)...)
}

// lossList returns the whole list of losses or nothing, because a reader would take a partial list as complete.
func (c comment) lossList(b budget) string {
	if len(c.losses) == 0 || b.listed < len(c.losses) {
		return ""
	}
	return "- " + strings.Join(c.losses, "\n- ")
}

// bare returns the shortest form of the comment, for a limit that is too small even for the counts.
func (c comment) bare(limit int) string {
	short := Paragraphs(c.heading, c.shortenedNote())
	for _, text := range []string{Paragraphs(short, c.next()), short} {
		if len(text) <= limit {
			return text
		}
	}
	return markdown.Cut(c.heading, limit)
}

// notices returns the body of the notice that the heading names, and the other notices as boxes.
func (c comment) notices() (leading string, blocks []string) {
	first := true
	for _, grave := range []bool{true, false} {
		for _, n := range c.Notices {
			if n.Grave != grave {
				continue
			}
			title := markdown.Text(n.Title)
			kind := "WARNING"
			if grave {
				kind = "CAUTION"
			}
			if first && strings.Contains(c.heading, title) {
				leading = n.Body
			} else {
				blocks = append(blocks, alert(kind, Paragraphs("**"+title+"**", n.Body)))
			}
			first = false
		}
	}
	return leading, blocks
}

func (c comment) shortenedNote() string {
	where := "For the whole plan, run `tofu plan` or `terraform plan` on this branch."
	if c.FullURL != "" {
		where = markdown.Link("Read the whole plan", c.FullURL) + "."
	}
	return "✂️ Details were left out to fit this comment's size limit. " + where
}

func (c comment) next() string {
	if c.Next == "" {
		return ""
	}
	return "**Next:** " + c.Next
}

// Paragraphs joins the blocks that are not empty, with a blank line between them.
func Paragraphs(blocks ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(blocks), func(b string) bool { return b == "" }), "\n\n")
}

// take splits list after at most n items.
func take[T any](list []T, n int) (first, rest []T) {
	n = min(n, len(list))
	return list[:n], list[n:]
}
