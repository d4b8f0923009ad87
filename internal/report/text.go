package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// Terminal is what a terminal can do. The zero value is a file or a pipe.
type Terminal struct {
	Colour bool
	// Width is the column at which sentences wrap; 0 leaves them whole.
	Width int
}

// A style is the parameters of an SGR escape.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	boldRed style = "1;31"
)

var (
	severityStyles = map[rules.Severity]style{
		rules.Off: "1;32", rules.Info: "1;36", rules.Warn: "1;33", rules.Confirm: boldRed, rules.Block: boldRed,
	}
	signStyles = map[byte]style{'+': green, '-': red, '!': yellow, '#': faint}
)

const indent = "  "

// Text renders the review of one root for a terminal. A terminal shows the end
// of a long text, so the diff comes first, then the findings from mild to worst,
// and the verdict last. After anything long the verdict also opens the text.
func Text(root string, r rules.Review, t Terminal) string {
	const screenful = 20
	lost, harmless := diffEntries(r)
	var blocks []string
	for _, e := range slices.Concat(driftEntries(r), harmless, lost) {
		blocks = append(blocks, t.entry(e))
	}
	groups := groupFindings(r)
	slices.SortStableFunc(groups, func(a, b findingGroup) int { return int(a.Severity - b.Severity) })
	for _, g := range groups {
		blocks = append(blocks, t.finding(g))
	}
	headline := t.paint(severityStyles[rules.Worst(r.Findings)], Headline(r))
	body := Paragraphs(blocks...)
	if strings.Count(body, "\n") > screenful {
		body = Paragraphs(headline, body)
	}
	return Paragraphs(body, headline+t.totals(root, r)) + "\n"
}

func (t Terminal) totals(root string, r rules.Review) string {
	var text string
	if counts := r.Counts.String(); r.Counts != (plan.Counts{}) && !strings.Contains(Headline(r), counts) {
		text += "\nPlan: " + counts
	}
	if fingerprint := r.Fingerprint(root); fingerprint != "" {
		text += "\nFingerprint to confirm: " + t.paint(bold, fingerprint)
	}
	return text
}

func (t Terminal) entry(e diffEntry) string {
	lines := slices.Concat([]string{e.title}, e.lines, e.names)
	for i, line := range lines {
		s := signStyles[line[0]]
		if i == 0 && s != faint {
			s = bold + ";" + s
		}
		lines[i] = t.paint(s, line)
	}
	return strings.Join(lines, "\n")
}

func (t Terminal) finding(g findingGroup) string {
	title := t.paint(severityStyles[g.Severity], g.Severity.String()) + " " + t.paint(bold, markdown.Line(g.Rule))
	if g.File != "" {
		title += " " + t.paint(faint, markdown.Line(place(g.File, g.Line)))
	}
	lines := []string{title}
	if len(g.subjects) > 1 {
		names := make([]string, len(g.subjects))
		for i, c := range g.subjects {
			names[i] = briefName(c)
		}
		if g.Severity < rules.Confirm {
			names = wording.AtMost(names, minorNames(len(names)))
		}
		lines = append(lines, t.sentences(indent, "Each of "+subjects(g.subjects)+" "+g.predicate))
		lines = append(lines, wrapList(indent, names, t.listWidth())...)
	} else {
		lines = append(lines, t.sentences(indent, g.Message))
	}
	if fix := g.fix(); fix != "" {
		lines = append(lines, t.sentences(indent+"→ ", fix))
	}
	for i, step := range g.Steps {
		lines = append(lines, t.sentences(fmt.Sprintf("%s  %d. ", indent, i+1), step))
	}
	for line := range strings.Lines(markdown.Clean(cmp.Or(g.Snippet, g.Output))) {
		code := t.paint(cyan, strings.TrimSuffix(line, "\n"))
		lines = append(lines, strings.TrimRight(indent+indent+indent+code, " "))
	}
	return strings.Join(lines, "\n")
}

func (t Terminal) listWidth() int {
	if t.Width > 0 {
		return min(t.Width, namesWidth)
	}
	return namesWidth
}

// sentences wraps a finding's text, with the later lines under the first one's text.
func (t Terminal) sentences(prefix, text string) string {
	margin := utf8.RuneCountInString(prefix)
	var out strings.Builder
	out.WriteString(prefix)
	column := margin
	for i, word := range words(markdown.Line(text)) {
		width := utf8.RuneCountInString(word)
		if t.Colour {
			width -= strings.Count(word, "`")
		}
		if i > 0 && t.Width > 0 && column+1+width > t.Width {
			out.WriteString("\n" + strings.Repeat(" ", margin))
			column = margin
		} else if i > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(t.code(word))
		column += width
	}
	return out.String()
}

// words splits text at the spaces outside backticks.
func words(text string) []string {
	var found []string
	start := 0
	inCode := false
	for i := range len(text) {
		if text[i] == '`' {
			inCode = !inCode
		}
		if text[i] == ' ' && !inCode {
			found = append(found, text[start:i])
			start = i + 1
		}
	}
	return append(found, text[start:])
}

// code colours the text between backticks, and removes the backticks. Without colour, it keeps them.
func (t Terminal) code(text string) string {
	if !t.Colour {
		return text
	}
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = t.paint(cyan, parts[i])
	}
	return strings.Join(parts, "")
}

func (t Terminal) paint(s style, text string) string {
	if !t.Colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
