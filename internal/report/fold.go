package report

import (
	"fmt"
	"html"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

func (s section) foldedDiff(b budget) string {
	lost, _ := take(s.lost, b.lossDiffs)
	harmless, _ := take(s.harmless, b.harmless)
	lines := s.plannedFor(b)
	if len(lost)+len(harmless) == 0 {
		if len(lines) > 0 && s.hasPlan() && s.review().Empty() {
			return s.fold("why it was planned", lines)
		}
		return ""
	}
	for _, e := range lost {
		lines = append(append(lines, e.title), e.lines...)
	}
	bare := 0
	for i, e := range harmless {
		lines = append(lines, e.title)
		if i < b.harmlessDiffs {
			lines = append(lines, e.lines...)
		} else if len(e.lines) > 0 {
			bare += e.count
		}
		names, unnamed := take(e.names, b.nameLines)
		lines = append(lines, names...)
		if len(unnamed) > 0 {
			lines = append(lines, "#   … more names not shown")
		}
	}
	if bare > 0 {
		lines = append(lines, "# Not shown: the attributes of "+wording.Count(bare, "harmless change"))
	}
	total := changesIn(s.lost) + changesIn(s.harmless)
	if omitted := total - changesIn(lost) - changesIn(harmless); omitted > 0 {
		lines = append(lines, "# Not shown: "+wording.Count(omitted, "more change"))
	}
	if s.Holder != "" {
		return s.fold("a plan without the code of "+s.Holder+", which would undo its work", lines)
	}
	return s.fold(wording.Count(total, "change"), lines)
}

// plannedFor returns at most one line, which names the first few changed files for which the root was planned.
func (s section) plannedFor(b budget) []string {
	const most, mostBytes = 3, 120
	shown, omitted := take(s.Why, min(b.why, most))
	if len(shown) == 0 {
		return nil
	}
	var parts []string
	for _, why := range shown {
		parts = append(parts, markdown.Cut(markdown.Line(why), mostBytes))
	}
	if len(omitted) > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", len(omitted)))
	}
	return []string{"# Planned because of " + strings.Join(parts, "; ")}
}

func (s section) foldedDrift(b budget) string {
	shown, omitted := take(s.drift, b.drift)
	if len(shown) == 0 {
		return ""
	}
	var lines []string
	for _, e := range shown {
		lines = append(append(lines, e.title), e.lines...)
	}
	if len(omitted) > 0 {
		lines = append(lines, "# Not shown: "+wording.Count(len(omitted), "more object"))
	}
	return s.fold(wording.Count(len(s.drift), "object")+" changed outside the code", lines)
}

func (s section) fold(summary string, lines []string) string {
	return fmt.Sprintf("<details><summary><code>%s</code>: %s</summary>\n\n%s\n\n</details>",
		html.EscapeString(markdown.Line(s.Path)), summary, markdown.Fence("diff", strings.Join(lines, "\n")))
}

func changesIn(entries []diffEntry) (n int) {
	for _, e := range entries {
		n += e.count
	}
	return n
}
