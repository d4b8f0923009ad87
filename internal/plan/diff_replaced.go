package plan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// The redactor knows a rotated secret's new value, but not its old one. So the functions in this file compare redacted
// texts, and hide the old text that a mask replaces.

// mostPaired is the most pairs of a removed and an added line that are compared.
const mostPaired = 100_000

var (
	// wordOrSign splits a text into masks, words and single characters.
	wordOrSign = regexp.MustCompile(`(?s)` + regexp.QuoteMeta(redact.Mask) + `|[\pL\pN_]+|.`)
	// field is a setting, an argument or an element.
	field = regexp.MustCompile(`[^\s,;&]+`)
)

func isMasked(text string) bool { return strings.Contains(text, redact.Mask) }

func hasWord(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// hideReplaced returns old with a mask in place of each part that a mask in current replaces.
func hideReplaced(old, current string) string {
	if old == "" || old == current || !isMasked(current) {
		return old
	}
	a, b := wordOrSign.FindAllString(old, -1), wordOrSign.FindAllString(current, -1)
	start, end := commonEnds(a, b)
	removed, added := strings.Join(a[start:len(a)-end], ""), strings.Join(b[start:len(b)-end], "")
	if !hasWord(removed) || strings.Count(added, redact.Mask) <= strings.Count(removed, redact.Mask) {
		return old
	}
	return strings.Join(a[:start], "") + hideFields(removed, added) + strings.Join(a[len(a)-end:], "")
}

// commonEnds counts the tokens that two texts share at their start, and then at their end.
func commonEnds(a, b []string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// hideFields hides old field by field if the fields of both texts line up, and otherwise as a whole.
func hideFields(old, current string) string {
	was, now := field.FindAllString(old, -1), field.FindAllString(current, -1)
	if len(was) < 2 || field.ReplaceAllString(old, "x") != field.ReplaceAllString(current, "x") {
		return redact.Mask
	}
	kept := map[string]bool{}
	for _, text := range now {
		kept[strings.Trim(text, `"`)] = true
	}
	for i := range was {
		if was[i] != now[i] && isMasked(now[i]) && kept[strings.Trim(was[i], `"`)] {
			return redact.Mask // The order has changed, as it does in a set.
		}
	}
	i := -1
	return field.ReplaceAllStringFunc(old, func(text string) string {
		i++
		return hideReplaced(text, now[i])
	})
}

// hideReplacedLines is hideReplaced for the removed ones among Attribute.Lines, which it changes in place.
// spansLines says that a mask may stand for several lines.
func hideReplacedLines(lines []string, spansLines bool) {
	leads := maskLeads(lines)
	for start := 0; start < len(lines); start++ {
		end := start
		for end < len(lines) && (lines[end][0] == '-' || lines[end][0] == '+') {
			end++
		}
		hideInEdit(lines[start:end], leads, spansLines)
		start = end
	}
}

// maskLeads returns the words with which added lines lead up to a mask. They find a line that has also moved.
func maskLeads(lines []string) (leads []string) {
	for _, line := range lines {
		lead, _, masked := strings.Cut(line[1:], redact.Mask)
		if line[0] == '+' && masked && hasWord(lead) && len(leads)*len(lines) < mostPaired {
			leads = append(leads, lead)
		}
	}
	return leads
}

// hideInEdit compares each removed line with the added line that is most like it. A line that is like none is hidden
// as a whole if a mask may have taken its place.
func hideInEdit(lines, leads []string, spansLines bool) {
	added := sets.Filter(lines, func(line string) bool { return line[0] == '+' })
	masked := sets.Filter(added, isMasked)
	if len(masked) == 0 && len(leads) == 0 {
		return
	}
	partners := pairLines(lines, added)
	paired := sets.Index(partners)
	unexplained := slices.ContainsFunc(masked, func(line string) bool { return spansLines || !paired[line] })
	for i, line := range lines {
		if line[0] != '-' {
			continue
		}
		leadsIt := func(lead string) bool { return strings.HasPrefix(line[1:], lead) }
		if partners[i] != "" {
			lines[i] = "-" + hideReplaced(line[1:], partners[i][1:])
		} else if at := slices.IndexFunc(leads, leadsIt); at >= 0 && len(masked) == 0 {
			lines[i] = "-" + hideReplaced(line[1:], leads[at]+redact.Mask)
		} else if unexplained {
			lines[i] = "-" + hideReplaced(line[1:], redact.Mask)
		}
	}
}

// pairLines returns, for each removed line, the added line that shares the most with it at its ends, or "".
// Among equals it prefers one with a mask.
func pairLines(lines, added []string) []string {
	partners := make([]string, len(lines))
	if pairs := (len(lines) - len(added)) * len(added); pairs == 0 || pairs > mostPaired {
		return partners
	}
	candidates := make([][]string, len(added))
	for i, line := range added {
		candidates[i] = wordOrSign.FindAllString(line[1:], -1)
	}
	for i, line := range lines {
		if line[0] != '-' {
			continue
		}
		tokens, best := wordOrSign.FindAllString(line[1:], -1), 0
		for j, candidate := range candidates {
			if n := likeness(tokens, candidate); n > best || n > 0 && n == best && isMasked(added[j]) {
				partners[i], best = added[j], n
			}
		}
	}
	return partners
}

// likeness counts the tokens that two lines share at their ends. It is 0 unless one of them is a word.
func likeness(a, b []string) int {
	start, end := commonEnds(a, b)
	if !slices.ContainsFunc(a[:start], hasWord) && !slices.ContainsFunc(a[len(a)-end:], hasWord) {
		return 0
	}
	return start + end
}
