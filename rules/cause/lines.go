package cause

import (
	"strings"

	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/diff"
)

// changedLine is a line in its hunk.
type changedLine struct {
	Line
	hunk *diff.Hunk
}

func isAdded(l changedLine) bool   { return !l.Removed }
func isRemoved(l changedLine) bool { return l.Removed }

// isDropped is true for a removed line that was not just edited.
func isDropped(l changedLine) bool { return l.Removed && len(l.hunk.Removed) > len(l.hunk.Added) }

// changedLines has the lines that can change a plan, by the path that their file has on their side of the diff.
type changedLines map[string][]changedLine

func newChangedLines(d diff.Diff) changedLines {
	lines := changedLines{}
	for _, file := range d {
		for i := range file.Hunks {
			hunk := &file.Hunks[i]
			line := Line{Path: file.Path, OldPath: file.OldPath, Number: hunk.Start}
			lines.add(file.Path, changedLine{line, hunk}, hunk.Added, hunk.Removed)
			line.Number = hunk.OldStart
			line.Removed = true
			lines.add(file.OldPath, changedLine{line, hunk}, hunk.Removed, hunk.Added)
		}
	}
	return lines
}

// add adds one side of a hunk. It leaves out comments, and lines in which only the alignment changed.
func (lines changedLines) add(path string, line changedLine, side, otherSide []string) {
	unchanged := map[string]int{}
	for _, text := range otherSide {
		unchanged[withoutAlignment(text)]++
	}
	for _, line.Text = range side {
		switch code := withoutAlignment(line.Text); {
		case code == "" || strings.HasPrefix(code, "#") || strings.HasPrefix(code, "//"):
		case unchanged[code] > 0:
			unchanged[code]--
		default:
			lines[path] = append(lines[path], line)
		}
		line.Number++
	}
}

func withoutAlignment(text string) string { return strings.Join(strings.Fields(text), " ") }

// first returns the first wanted line of the first span that has one.
func (lines changedLines) first(spans []source.Span, wanted func(changedLine) bool) (Line, bool) {
	for _, span := range spans {
		for _, line := range lines[span.File] {
			if span.Holds(line.Number) && wanted(line) {
				return line.Line, true
			}
		}
	}
	return Line{}, false
}

// only returns the wanted line below a folder, if there is exactly one.
func (lines changedLines) only(folder string, wanted func(changedLine) bool) (Line, bool) {
	var found []Line
	for path, inFile := range lines {
		if folder != "." && !strings.HasPrefix(path, folder+"/") || strings.HasSuffix(path, ".md") {
			continue
		}
		for _, line := range inFile {
			if wanted(line) {
				found = append(found, line.Line)
			}
		}
	}
	if len(found) != 1 {
		return Line{}, false
	}
	return found[0], true
}
