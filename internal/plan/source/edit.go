package source

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Edit replaces the lines of a file from First to Last.
type Edit struct {
	First, Last int
	// Old are those lines, and New what takes their place.
	Old, New []string
}

// Editor makes small edits in and around the top-level block that holds a line. Each edit covers that
// line too, since a forge can only suggest a change to the lines that a comment is on.
// A method returns nil when the result would not parse, as does every method of a nil Editor.
type Editor struct {
	lines []string
	line  int
	block *hclsyntax.Block
}

// Editor returns nil unless the place is in a block of a file in the native syntax.
func (m *Module) Editor(at Place) *Editor {
	if m == nil || !hclfile.IsConfiguration(at.File) || hclfile.IsJSON(at.File) {
		return nil
	}
	text, _ := m.repo.read(at.File)
	for _, block := range parseBlocks(text) {
		if linesOf(block.Range()).Holds(at.Line) {
			return &Editor{lines: strings.Split(string(text), "\n"), line: at.Line, block: block}
		}
	}
	return nil
}

// parseBlocks returns nil for a text with an error.
func parseBlocks(text []byte) hclsyntax.Blocks {
	body, err := hclfile.Parse("", text, hclfile.Thorough)
	if err != nil {
		return nil
	}
	return body.Blocks
}

func linesOf(r hcl.Range) Span { return Span{r.Filename, r.Start.Line, r.End.Line} }

// AddBeside puts blocks before or after the block, whichever is nearer.
func (e *Editor) AddBeside(blocks string) *Edit {
	if e == nil {
		return nil
	}
	return e.addAround(linesOf(e.block.Range()), strings.Split(blocks, "\n"))
}

// AddInside puts settings into the block, next to the attribute or nested block that holds the line.
func (e *Editor) AddInside(settings string) *Edit {
	if e == nil || e.lifecycle() != nil && strings.Contains(settings, "lifecycle {") {
		return nil
	}
	var members []Span
	for _, attribute := range e.block.Body.Attributes {
		members = append(members, linesOf(attribute.Range()))
	}
	for _, block := range e.block.Body.Blocks {
		members = append(members, linesOf(block.Range()))
	}
	i := slices.IndexFunc(members, func(member Span) bool { return member.Holds(e.line) })
	if i < 0 || members[i].First == e.block.TypeRange.Start.Line {
		return nil
	}
	return e.addAround(members[i], indented(e.indentOf(members[i].First), settings))
}

// SetIgnoreChanges sets ignore_changes in the block's existing lifecycle block.
func (e *Editor) SetIgnoreChanges(setting string) *Edit {
	if e == nil || e.lifecycle() == nil {
		return nil
	}
	block := linesOf(e.lifecycle().Range())
	if block.First == block.Last {
		return nil
	}
	lines := indented(e.indentOf(block.First)+"  ", setting)
	old := e.lifecycle().Body.Attributes["ignore_changes"]
	if old == nil {
		return e.replace(block.First+1, block.First, lines)
	}
	span := linesOf(old.Range())
	if strings.ContainsAny(strings.Join(e.lines[span.First-1:span.Last], ""), "#/") {
		return nil // Its comments would be lost.
	}
	return e.replace(span.First, span.Last, lines)
}

func (e *Editor) lifecycle() *hclsyntax.Block {
	for _, block := range e.block.Body.Blocks {
		if block.Type == "lifecycle" {
			return block
		}
	}
	return nil
}

// addAround adds lines, and an empty one, at the end of a span that is nearer to the editor's line.
func (e *Editor) addAround(span Span, lines []string) *Edit {
	if e.line-span.First < span.Last-e.line {
		return e.replace(span.First, span.First-1, append(lines, ""))
	}
	return e.replace(span.Last+1, span.Last, slices.Concat([]string{""}, lines))
}

// replace puts lines in place of those from first to last. If last is first-1, it inserts them.
func (e *Editor) replace(first, last int, lines []string) *Edit {
	edited := slices.Concat(e.lines[:first-1], lines, e.lines[last:])
	if parseBlocks([]byte(strings.Join(edited, "\n"))) == nil {
		return nil
	}
	edit := &Edit{First: min(first, e.line), Last: max(last, e.line)}
	edit.Old = e.lines[edit.First-1 : edit.Last]
	edit.New = slices.Concat(e.lines[edit.First-1:first-1], lines, e.lines[last:edit.Last])
	return edit
}

func (e *Editor) indentOf(line int) string {
	text := e.lines[line-1]
	return strings.TrimSuffix(text, strings.TrimLeft(text, " \t"))
}

func indented(indent, text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = indent + line
		}
	}
	return lines
}
