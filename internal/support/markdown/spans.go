package markdown

import (
	"regexp"
	"strings"
)

// Span is a part of a line: words, or the content of a code span.
type Span struct {
	Text string
	Code bool
}

var tickRun = regexp.MustCompile("`+")

// Spans splits s, as one clean line, at its code spans. As in Markdown, a run of backticks opens a span that the next
// run of the same length closes, and a run without a partner is ordinary text. Two code spans are never adjacent.
func Spans(s string) (spans []Span) {
	s = Line(s)
	runs := tickRun.FindAllStringIndex(s, -1)
	closer, nextOfLength := make([]int, len(runs)), map[int]int{}
	for i := len(runs) - 1; i >= 0; i-- {
		length := runs[i][1] - runs[i][0]
		closer[i], nextOfLength[length] = nextOfLength[length], i
	}
	done := 0
	for i, opening := range runs {
		if opening[0] < done || closer[i] == 0 {
			continue
		}
		closing := runs[closer[i]]
		code := s[opening[1]:closing[0]]
		if strings.HasPrefix(code, " `") && strings.HasSuffix(code, " ") ||
			strings.HasPrefix(code, " ") && strings.HasSuffix(code, "` ") {
			code = code[1 : len(code)-1] // Code adds this padding.
		}
		spans = append(spans, Span{Text: s[done:opening[0]]}, Span{Text: code, Code: true})
		done = closing[1]
	}
	return append(spans, Span{Text: s[done:]})
}

// TextWithCode is like Text, but the code spans in s stay code, and keep every character.
func TextWithCode(s string) string {
	var out strings.Builder
	for _, span := range Spans(s) {
		if span.Code {
			out.WriteString(Code(span.Text))
			continue
		}
		words := strings.TrimSpace(span.Text)
		before, after, _ := strings.Cut(span.Text, words)
		out.WriteString(before + Text(words) + after)
	}
	return strings.TrimSpace(out.String())
}
