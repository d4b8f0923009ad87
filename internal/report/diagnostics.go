package report

import (
	"cmp"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/explain"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Diagnostics renders the engine's errors as Markdown, each known one under its cause
// and remedy, in at most limit bytes; 0 means no limit. To fit, it shortens the
// details, then counts the later errors.
func Diagnostics(errs []plan.Diagnostic, limit int) string {
	if limit <= 0 {
		limit = unlimited
	}
	const leastDetail, summaryBytes = 200, 200
	causes := explanations(errs)
	for detail := limit; detail >= leastDetail; detail = min(detail, 1<<15) / 2 {
		if text := diagnosticList(errs, causes, len(errs), unlimited, detail); len(text) <= limit {
			return text
		}
	}
	for shown := len(errs); shown > 0; shown = shown * 3 / 4 {
		if text := diagnosticList(errs, causes, shown, summaryBytes, leastDetail); len(text) <= limit {
			return text
		}
	}
	if text := diagnosticList(errs, causes, 1, summaryBytes, 0); len(text) <= limit {
		return text
	}
	for _, shown := range []int{1, 0} {
		if text := diagnosticList(errs, make([]string, len(errs)), shown, summaryBytes, 0); len(text) <= limit {
			return text
		}
	}
	return ""
}

// explanations has one for each error, or "". Errors in a row that share one have it once.
func explanations(errs []plan.Diagnostic) []string {
	causes, last := make([]string, len(errs)), ""
	for i, d := range errs[:min(len(errs), mostExplained)] {
		explanation, _ := explain.Error(d)
		if explanation.Markdown != last {
			causes[i] = explanation.Markdown
		}
		last = explanation.Markdown
	}
	return causes
}

// mostExplained bounds the search, which is repeated for each size that a comment tries.
const mostExplained = 20

func diagnosticList(errs []plan.Diagnostic, causes []string, n, summaryBytes, detailBytes int) string {
	var blocks []string
	shown, omitted := take(errs, n)
	for i, d := range shown {
		title := "**Error:** " + markdown.Text(markdown.Cut(d.Summary, summaryBytes))
		if place := diagnosticPlace(d); place != "" {
			title += " (" + place + ")"
		}
		blocks = append(blocks, causes[i], title)
		if detail := markdown.Clean(markdown.Cut(d.Detail, detailBytes)); strings.TrimSpace(detail) != "" {
			blocks = append(blocks, fence("text", wrapDetail(detail)))
		}
	}
	if len(omitted) > 0 {
		blocks = append(blocks, "Not shown: "+wording.Count(len(omitted), "error")+".")
	}
	return paragraphs(blocks...)
}

func diagnosticPlace(d plan.Diagnostic) string {
	var parts []string
	if d.Address != "" {
		parts = append(parts, markdown.Code(d.Address))
	}
	if d.File != "" {
		parts = append(parts, markdown.Code(place(d.File, d.Line)))
	}
	return strings.Join(parts, ", ")
}

// detailWidth is about what a forge shows of a fenced line without scrolling.
const detailWidth = 100

// wrapDetail breaks long lines, and indents what it moves down.
func wrapDetail(detail string) string {
	var lines []string
	for line := range strings.SplitSeq(detail, "\n") {
		margin, rest := "", []rune(line)
		for len(rest) > detailWidth {
			n := breakAt(rest[:detailWidth])
			lines = append(lines, margin+strings.TrimRight(string(rest[:n]), " "))
			margin, rest = indent, rest[n:]
		}
		lines = append(lines, margin+string(rest))
	}
	return strings.Join(lines, "\n")
}

// breakAt returns how much of a line to keep. Providers chain their errors with
// colons, and a break there leaves each phrase whole, to be searched for.
func breakAt(line []rune) int {
	const leastKept = detailWidth / 4
	space := 0
	for n := len(line); n > leastKept; n-- {
		if line[n-1] != ' ' {
			continue
		}
		if strings.ContainsRune(":.;", line[n-2]) {
			return n
		}
		space = max(space, n)
	}
	return cmp.Or(space, len(line))
}
