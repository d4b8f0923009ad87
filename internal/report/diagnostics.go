package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/explain"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Diagnostics renders the engine's errors as Markdown, each known one under its cause
// and remedy, in at most limit bytes; 0 means no limit. To fit, it shortens the
// details, then counts the later errors. Errors that differ only in their place are shown as one.
func Diagnostics(all []plan.Diagnostic, limit int) string {
	errs := groupBy(all, errorKey, 2)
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

// errorKey returns the same key for errors that differ only in their location.
func errorKey(d plan.Diagnostic) string {
	if d.Address == "" && d.File == "" {
		return ""
	}
	return d.Summary + "\x00" + d.Detail
}

// explanations returns the explanation of each error, or "". If consecutive errors share an explanation, only the
// first gets it.
func explanations(errs [][]plan.Diagnostic) []string {
	causes := make([]string, len(errs))
	var last string
	for i, alike := range errs[:min(len(errs), mostExplained)] {
		explanation, _ := explain.Error(alike[0])
		if explanation.Markdown != last {
			causes[i] = explanation.Markdown
		}
		last = explanation.Markdown
	}
	return causes
}

// mostExplained limits how many errors are looked up, because the lookup is repeated for each size that a comment
// tries.
const mostExplained = 20

func diagnosticList(errs [][]plan.Diagnostic, causes []string, n, summaryBytes, detailBytes int) string {
	var blocks []string
	shown, omitted := take(errs, n)
	for i, alike := range shown {
		d := alike[0]
		title := "**Error:** " + markdown.Text(markdown.Cut(d.Summary, summaryBytes))
		if place := diagnosticPlace(d); place != "" {
			title += " (" + place + ")"
		}
		blocks = append(blocks, causes[i], title+otherPlaces(alike[1:], detailBytes > 0))
		if detail := markdown.Clean(markdown.Cut(d.Detail, detailBytes)); strings.TrimSpace(detail) != "" {
			blocks = append(blocks, markdown.Fence("text", wrapDetail(detail)))
		}
	}
	if len(omitted) > 0 {
		blocks = append(blocks, "Not shown: "+wording.Count(len(slices.Concat(omitted...)), "error")+".")
	}
	return Paragraphs(blocks...)
}

// otherPlaces counts the repeats of an error. If named is true, it also names the first few of their resources.
func otherPlaces(others []plan.Diagnostic, named bool) string {
	const mostNamed = 20
	if len(others) == 0 {
		return ""
	}
	var addresses []string
	for _, d := range others {
		if named && d.Address != "" {
			addresses = append(addresses, markdown.Code(d.Address))
		}
	}
	text := lineBreak + "The same error occurred " + wording.Count(len(others), "more time")
	if len(addresses) > 0 {
		text += ": " + strings.Join(wording.AtMost(addresses, mostNamed), ", ")
	}
	return text + "."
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

// detailWidth is about how many columns of a code block a Git host shows without scrolling.
const detailWidth = 100

// wrapDetail breaks long lines, and indents the continuation lines.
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
