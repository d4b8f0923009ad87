package ticket

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	// bodyLimit, in bytes, suits iTop and every forge.
	bodyLimit = 60_000
	// entryLimit keeps a log short enough to be read back.
	entryLimit = 20_000
	// minProse is how much of a text or an item stays before whole items are dropped.
	minProse  = 500
	linkLimit = 2000
)

// limits is how much of a ticket is shown.
type limits struct {
	pre, prose      int // bytes of each
	items, sections int
}

// fit renders a ticket in under limit bytes. It shortens program output first, then text, then lists, then sections,
// each by as little as possible. The result says what was left out.
func fit(t Ticket, limit int, render func(Ticket) string) string {
	allowed := limits{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt}
	steps := []struct {
		amount *int
		floor  int
	}{{&allowed.pre, 0}, {&allowed.prose, minProse}, {&allowed.items, 1}, {&allowed.sections, 0}}

	body := render(allowed.cut(t))
	for _, step := range steps {
		if len(body) < limit {
			break
		}
		tooMuch := sort.Search(limit, func(amount int) bool {
			*step.amount = amount
			return len(render(allowed.cut(t))) >= limit
		})
		*step.amount = max(step.floor, tooMuch-1)
		body = render(allowed.cut(t))
	}
	return body
}

func (a limits) cut(t Ticket) Ticket {
	if len(t.Link) > linkLimit {
		t.Link = ""
	}
	sections := slices.Clone(t.Sections[:min(a.sections, len(t.Sections))])
	for i, s := range sections {
		sections[i] = Section{
			Heading: cutProse(s.Heading, a.prose),
			Text:    cutProse(s.Text, a.prose),
			Items:   a.cutItems(s.Items),
			Pre:     cutMiddle(s.Pre, a.pre),
		}
	}
	if missing := len(t.Sections) - len(sections); missing > 0 {
		sections = append(sections, Section{Text: fmt.Sprintf("… and %d more sections, left out for length.", missing)})
	}
	t.Sections = sections
	return t
}

func (a limits) cutItems(items []string) []string {
	var kept []string
	for _, item := range items[:min(a.items, len(items))] {
		kept = append(kept, cutProse(item, a.prose))
	}
	if missing := len(items) - len(kept); missing > 0 {
		kept = append(kept, fmt.Sprintf("… and %d more, left out for length", missing))
	}
	return kept
}

func cutProse(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return markdown.Cut(s, limit) + " (the rest is left out for length)"
}

// cutMiddle keeps both ends of a program's output, since the cause of an error is usually at one end.
func cutMiddle(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head := strings.ToValidUTF8(s[:limit/2], "")
	tail := strings.ToValidUTF8(s[len(s)-limit/2:], "")
	note := fmt.Sprintf("\n… %d bytes of output are left out for length …\n", len(s)-len(head)-len(tail))
	return strings.Trim(head+note+tail, "\n")
}
