package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Prose turns untrusted text, in which backticks enclose code, into inert Markdown.
func Prose(s string) string {
	var out strings.Builder
	for i, part := range strings.Split(markdown.Line(s), "`") {
		if i%2 == 1 {
			out.WriteString(markdown.Code(part))
			continue
		}
		words := strings.TrimSpace(part)
		before, after, _ := strings.Cut(part, words)
		out.WriteString(before + markdown.Text(words) + after)
	}
	return strings.TrimSpace(out.String())
}

var simpleName = regexp.MustCompile(`^[\pL\pN]([\pL\pN.-]*[\pL\pN])?$`)

// boldLabel is Change.Label in Markdown, with the name standing out.
func boldLabel(c plan.Change) string {
	name, detail := c.LabelParts()
	label := "**" + markdown.Code(name) + "**"
	if name != c.Address && simpleName.MatchString(name) {
		label = "**" + markdown.Text(name) + "**"
	}
	if detail != "" {
		label += " (" + markdown.Text(detail) + ")"
	}
	return label
}

// place returns "main.tf:3", or the file alone when the line is 0.
func place(file string, line int) string {
	if line > 0 {
		return fmt.Sprintf("%s:%d", file, line)
	}
	return file
}

// alert returns paragraphs as a coloured box. kind is NOTE, WARNING or CAUTION.
func alert(kind string, paragraphs ...string) string {
	var out strings.Builder
	text := strings.Join(paragraphs, "\n\n")
	opening := "> [!" + kind + "]"
	out.Grow(len(opening) + len(text) + len("\n> ")*(strings.Count(text, "\n")+1))
	out.WriteString(opening)
	for line := range strings.SplitSeq(text, "\n") {
		out.WriteString("\n>")
		if line != "" {
			out.WriteByte(' ')
			out.WriteString(line)
		}
	}
	return out.String()
}

// lineBreak breaks a line on every Git host; GitLab joins lines without the spaces.
const lineBreak = "  \n"
