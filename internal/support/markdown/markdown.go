// Package markdown puts untrusted text into Markdown so that it stays text: it
// cannot close a fence, open a tag, mention anyone or run a GitLab quick action.
package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var terminalEscape = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))`)

// Clean removes terminal escapes, control characters other than newline and
// tab, and the characters that reorder text on screen.
func Clean(s string) string {
	if isClean(s) {
		return s
	}
	s = terminalEscape.ReplaceAllString(strings.ToValidUTF8(s, "\uFFFD"), "")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\u2028' || r == '\u2029':
			return '\n'
		case isControl(r):
			return -1
		}
		return r
	}, s)
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// isClean is a quick check for text in which Clean has nothing to change.
func isClean(s string) bool {
	for _, r := range s {
		switch {
		case ' ' <= r && r <= '~', r == '\n', r == '\t':
		case r == utf8.RuneError, r == '\u2028', r == '\u2029', isControl(r):
			return false
		}
	}
	return true
}

// Line is like Clean, and also replaces newlines and tabs with spaces.
func Line(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(Clean(s), "\n", " "), "\t", " ")
}

// Cut shortens s to at most limit bytes, without splitting a character, and marks the cut with "…".
func Cut(s string, limit int) string {
	const mark = "…"
	if len(s) <= limit {
		return s
	}
	if limit < len(mark) {
		return ""
	}
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + mark
}

// Code returns s as a code span. In a table, use Cell.
func Code(s string) string {
	s = Line(s)
	if s == "" {
		s = " "
	}
	ticks := strings.Repeat("`", longestTicks(s)+1)
	if strings.HasPrefix(s, "`") || strings.HasSuffix(s, "`") {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Cell returns s as a code span inside a table.
func Cell(s string) string {
	// Renderers disagree on whether a backslash escapes the backslash before a pipe, so the two are kept apart.
	s = strings.ReplaceAll(Line(s), `\|`, "\\\u200b|")
	return strings.ReplaceAll(Code(s), "|", `\|`)
}

// Fence returns s as a fenced block, without a final newline. It indents a line that opens
// with a slash, since GitLab's search for quick actions does not know every kind of fence.
func Fence(language, s string) string {
	s = strings.ReplaceAll("\n"+Clean(s), "\n/", "\n /")[1:]
	s = strings.TrimRight(s, "\n")
	ticks := strings.Repeat("`", max(3, longestTicks(s)+1))
	return ticks + language + "\n" + s + "\n" + ticks
}

const referenceSigns = "@#!~%&$"

var (
	// A zero-width space breaks mentions and references, which a backslash does not.
	reference       = regexp.MustCompile(`([` + referenceSigns + `])([\pL\pN"_])`)
	innerUnderscore = regexp.MustCompile(`([a-zA-Z0-9])\\_([a-zA-Z0-9])`)
	opening         = regexp.MustCompile(`^([/+=-]|\d+[.)]( |$))`)
	escaper         = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`,
		"#", `\#`, "$", `\$`, "{", `\{`, "<", "&lt;", ">", "&gt;", "&", "&amp;",
	)
	addressBreaker = strings.NewReplacer("://", ":\u200b//", "www.", "www\u200b.")
)

// Text returns s as plain words on one line. Prefer Code for anything that
// people copy, since Text may add zero-width spaces.
func Text(s string) string {
	s = strings.TrimSpace(Line(s))
	if strings.ContainsAny(s, referenceSigns) {
		s = reference.ReplaceAllString(s, "$1\u200b$2")
	}
	s = addressBreaker.Replace(escaper.Replace(s))
	// An underscore inside a word is no markup, and names are easier to search for without the backslash.
	for range 2 { // Matches can overlap, as in a_b_c.
		if strings.Contains(s, "_") {
			s = innerUnderscore.ReplaceAllString(s, "${1}_$2")
		}
	}
	if s != "" && !unicode.IsLetter(rune(s[0])) && opening.MatchString(s) {
		return "\u200b" + s
	}
	return s
}

var urlEscaper = strings.NewReplacer(
	"(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", "|", "%7C", `\`, "%5C",
)

// Link returns a link with label as plain words, or the label alone when url is not a web address.
func Link(label, url string) string {
	if !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		return Text(label)
	}
	// Inside a link nothing is a reference, so the label keeps its characters, unless it names another address.
	shown := escaper.Replace(Line(label))
	if label != url {
		shown = addressBreaker.Replace(shown)
	}
	return "[" + shown + "](" + urlEscaper.Replace(Line(url)) + ")"
}

func longestTicks(s string) int {
	longest, run := 0, 0
	for _, b := range []byte(s) {
		run++
		if b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
