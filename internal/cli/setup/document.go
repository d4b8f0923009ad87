package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// document edits YAML as text, so that everything else stays as it was
// written. After an edit that cannot be made, err is set and nothing changes.
type document struct {
	text string
	err  error
}

// field is a key with a scalar, or with further fields.
type field struct {
	key, value string
	fields     []field
}

var (
	plainScalar = regexp.MustCompile(`^([A-Za-z/][\w./-]*|https?://[\w.:/-]*[\w/])$`)
	keyword     = regexp.MustCompile(`(?i)^(true|false|null)$`)
)

// scalar returns text as a YAML string, quoted if necessary, for use in block or flow style.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%q", text)
}

func (f field) block(indent string) (lines []string) {
	lines = []string{strings.TrimRight(indent+f.key+": "+f.value, " ")}
	for _, inner := range f.fields {
		lines = append(lines, inner.block(indent+"  ")...)
	}
	return lines
}

func (f field) flow() string {
	if f.fields == nil {
		return f.key + ": " + f.value
	}
	return f.key + ": " + flowMapping(f.fields)
}

func flowMapping(fields []field) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.flow()
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// step leads from a node to one inside it, or to nil.
type step func(ast.Node) ast.Node

func key(name string) step {
	return func(node ast.Node) ast.Node {
		if mapping, ok := node.(*ast.MappingNode); ok {
			for _, pair := range mapping.Values {
				if pair.Key.GetToken().Value == name {
					return pair.Value
				}
			}
		}
		return nil
	}
}

func index(i int) step {
	return func(node ast.Node) ast.Node {
		if sequence, ok := node.(*ast.SequenceNode); ok && i < len(sequence.Values) {
			return sequence.Values[i]
		}
		return nil
	}
}

// find returns the node at a path, or nil.
func (d *document) find(path ...step) (node ast.Node) {
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(d.text, "\r\n", "\n")), 0)
	if err != nil {
		return nil
	}
	if i := slices.IndexFunc(file.Docs, func(doc *ast.DocumentNode) bool { return doc.Body != nil }); i >= 0 {
		node = file.Docs[i].Body
	}
	for _, next := range path {
		node = next(node)
		if node != nil && node.Type() == ast.AnchorType {
			node = node.(*ast.AnchorNode).Value
		}
	}
	return node
}

// set adds a field to the mapping at a path, or replaces the field's value.
func (d *document) set(f field, path ...step) {
	node := d.find(path...)
	mapping, isMapping := node.(*ast.MappingNode)
	old := d.find(append(slices.Clip(path), key(f.key))...)
	switch {
	case d.err != nil:
	case node == nil && len(path) == 0:
		d.insertLines(len(d.lines()), f.block(""))
	case !isMapping:
		d.giveUp(f.flow())
	case old != nil:
		d.replace(old, f)
	case mapping.IsFlowStyle:
		d.insertBefore(mapping.End, f.flow())
	default:
		last := mapping.Values[len(mapping.Values)-1].Key.GetToken().Position
		d.insertLines(d.endOf(last.Line, last.Column-1), f.block(strings.Repeat(" ", last.Column-1)))
	}
}

// setAbove is like set, for the top level. It puts a new key above the key other and its comments, so that the file
// still ends with the list that users will add to.
func (d *document) setAbove(other string, f field) {
	lines := d.lines()
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, other+":") })
	if at < 0 || d.find(key(f.key)) != nil {
		d.set(f)
		return
	}
	for above := at - 1; above >= 0; above-- {
		if !strings.HasPrefix(lines[above], "#") {
			at = above + 1
			break
		}
	}
	d.insertLines(at, f.block(""))
}

// add appends a mapping to the list under a key of the top level.
func (d *document) add(name string, fields []field) {
	d.addItem(name, flowMapping(fields), func(indent string) []string {
		lines := field{fields: fields}.block(indent)[1:]
		lines[0] = indent + "- " + strings.TrimLeft(lines[0], " ")
		return lines
	})
}

// addScalar is add for a list of scalars.
func (d *document) addScalar(name, value string) {
	d.addItem(name, value, func(indent string) []string { return []string{indent + "- " + value} })
}

// addItem appends an item to a top-level list. It takes the item in both flow style and block style.
func (d *document) addItem(name, flow string, block func(indent string) []string) {
	node := d.find(key(name))
	switch sequence, isSequence := node.(*ast.SequenceNode); {
	case d.err != nil:
	case node == nil:
		d.insertLines(len(d.lines()), append([]string{name + ":"}, block("  ")...))
	case !isSequence:
		d.giveUp("- " + flow)
	case sequence.IsFlowStyle:
		d.insertBefore(sequence.End, flow)
	default:
		dash := sequence.Start.Position
		d.insertLines(d.endOf(dash.Line, dash.Column-1), block(strings.Repeat(" ", dash.Column-1)))
	}
}

func (d *document) giveUp(wanted string) {
	d.err = fmt.Errorf("setup cannot edit this file's layout: add `%s` to it yourself, and run setup again", wanted)
}

// lines returns the lines with their ends.
func (d *document) lines() []string { return slices.Collect(strings.Lines(d.text)) }

// endOf returns the number of the last line that belongs to the key or list that starts on a line.
func (d *document) endOf(line, indent int) int {
	end := line
	for i, text := range d.lines()[line:] {
		content := strings.TrimLeft(text, " ")
		depth := len(text) - len(content)
		content = strings.TrimSpace(content)
		switch {
		case content == "":
		case depth > indent, depth == indent && strings.HasPrefix(content+" ", "- "):
			end = line + i + 1
		case content[0] != '#':
			return end
		}
	}
	return end
}

func (d *document) insertLines(after int, added []string) {
	newline := "\n"
	if strings.Contains(d.text, "\r\n") {
		newline = "\r\n"
	}
	if d.text != "" && !strings.HasSuffix(d.text, "\n") {
		d.text += newline
	}
	d.text = strings.Join(slices.Insert(d.lines(), after, strings.Join(added, newline)+newline), "")
}

// offset returns where a token starts. The parser's columns can be a little off, so it looks for the token's text.
func (d *document) offset(t *token.Token) (start int, found bool) {
	lines := d.lines()
	line := []rune(lines[t.Position.Line-1])
	start = len(strings.Join(lines[:t.Position.Line-1], ""))
	for _, slip := range []int{0, -1, 1, -2, 2} {
		column := t.Position.Column - 1 + slip
		if column >= 0 && column < len(line) && strings.HasPrefix(string(line[column:]), strings.TrimSpace(t.Origin)) {
			return start + len(string(line[:column])), true
		}
	}
	return 0, false
}

// insertBefore adds an element to a flow mapping or list, before its closing brace or bracket.
func (d *document) insertBefore(closing *token.Token, element string) {
	at, found := d.offset(closing)
	if !found {
		d.giveUp(element)
		return
	}
	before := closing.Prev
	for before.Type == token.CommentType {
		before = before.Prev
	}
	if !slices.Contains([]string{",", "{", "["}, before.Value) {
		element = ", " + element
	}
	d.text = d.text[:at] + element + d.text[at:]
}

func (d *document) replace(old ast.Node, f field) {
	if _, isScalar := old.(ast.ScalarNode); isScalar && old.Type() != ast.LiteralType && old.Type() != ast.AliasType {
		if at, found := d.offset(old.GetToken()); found && old.Type() != ast.NullType {
			d.text = d.text[:at] + f.value + d.text[at+len(strings.TrimSpace(old.GetToken().Origin)):]
			return
		}
	}
	d.giveUp(f.flow())
}
