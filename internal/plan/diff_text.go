package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

const (
	// contextLines is how many unchanged lines stand on each side of a changed one.
	contextLines = 2
	// mostCompared is the most lines or elements that are compared one by one, which takes about 200 bytes for each.
	mostCompared = 100_000
)

// compareTexts returns Attribute.Lines and Attribute.Syntax, or nothing for values that are too short or too long for
// that. It compares the texts after redaction, because a secret is often recognized only by the lines around it.
func (d *differ) compareTexts(before, after Value) (lines []string, syntax string) {
	if max(before.parts(), after.parts()) > mostCompared {
		return nil, ""
	}
	if before.isList() && after.isList() && !before.Sensitive() {
		return changedElements(before, after), ""
	}
	if after.Unknown() || !both(before, after, Value.isText) {
		return nil, ""
	}
	multiline := strings.Contains(before.Text(), "\n") || strings.Contains(after.Text(), "\n")
	if !multiline && !opensAsJSON(before.Text()) {
		return nil, ""
	}
	old, current := before.Plain(), after.Plain()
	if !d.inDocument && old != current {
		lines, syntax = changedKeys(old, current, after.redactor)
	}
	if lines == nil && !multiline {
		return nil, ""
	}
	if lines == nil {
		lines = changedLines(old, current)
		hideReplacedLines(lines, strings.Count(current, "\n") < after.parts())
	}
	showsMask := func(line string) bool { return line[0] != ' ' && strings.Contains(line, redact.Mask) }
	if !slices.ContainsFunc(lines, showsMask) && !after.redactor.HidesAlike(before.Text(), after.Text()) {
		lines = append(lines, "#a hidden value changes")
	}
	return lines, syntax
}

// parts counts the elements of a list, or the line breaks of a text.
func (v Value) parts() int {
	if text, isText := v.raw.(string); isText {
		return strings.Count(text, "\n")
	}
	return v.length()
}

// changedElements returns nothing for lists that fit on a line.
func changedElements(before, after Value) []string {
	const lineBytes = 100
	var texts [2]strings.Builder
	for i, list := range []Value{before, after} {
		for j := range list.length() {
			texts[i].WriteString(list.Index(j).String())
			texts[i].WriteByte('\n')
		}
	}
	if max(texts[0].Len(), texts[1].Len()) <= lineBytes {
		return nil
	}
	lines := changedLines(texts[0].String(), texts[1].String())
	// A set sorts its elements, so the new secret may be far from the old one.
	hideInEdit(lines, nil, false)
	return lines
}

func changedLines(old, current string) []string {
	if old == current {
		return nil
	}
	// If line endings were compared, a file saved on Windows would differ in every line.
	old, current = unixLines(old), unixLines(current)
	if old == current {
		return []string{"#only line endings change"}
	}
	// This cannot fail, because the edits were computed for this text.
	diff, _ := udiff.ToUnifiedDiff("", "", old, udiff.Lines(old, current), contextLines)
	signs := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	var lines []string
	for i, hunk := range diff.Hunks {
		if i > 0 {
			lines = append(lines, "#…")
		}
		lines = slices.Grow(lines, len(hunk.Lines))
		for _, line := range hunk.Lines {
			lines = append(lines, signs[line.Kind]+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}

func unixLines(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n"
}

// changedKeys returns nothing unless both texts are documents of one syntax.
func changedKeys(old, current string, r *redact.Redactor) (lines []string, syntax string) {
	before, after, syntax := parseBoth(old, current)
	if syntax == "" {
		return nil, ""
	}
	// Parsing undoes escapes, so the values are redacted once more.
	a, b := Value{raw: asTree(before), redactor: r}, Value{raw: asTree(after), redactor: r}
	if a.Equal(b) && syntax == "JSON" {
		return []string{"#only the layout changes"}, syntax
	}
	d := differ{inDocument: true}
	d.walk("", a, b, nil)
	for _, key := range d.found {
		key.Path = r.String(key.Path)
		lines = append(lines, key.signed()...)
	}
	if lines == nil {
		return nil, ""
	}
	return lines, syntax
}

// signed returns the change of one key of a document, in the format of Attribute.Lines.
func (a Attribute) signed() []string {
	const mostBytes = 120
	before, after := a.Excerpts(mostBytes)
	path := cmp.Or(a.Path, "(all)")
	switch {
	case a.Lines != nil:
		lines := []string{"!" + path + ":"}
		for _, line := range a.Lines {
			lines = append(lines, line[:1]+"  "+line[1:])
		}
		return lines
	case before == "":
		return []string{"+" + path + ": " + a.After}
	case after == "":
		return []string{"-" + path + ": " + a.Before}
	}
	return []string{"!" + path + ": " + before + " → " + after}
}
