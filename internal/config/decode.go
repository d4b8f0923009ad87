package config

import (
	"encoding"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

const (
	// maxExpanded bounds a file's bytes with its aliases expanded. Each node counts nodeBytes more.
	maxExpanded = 2 << 20
	nodeBytes   = 16
)

// defaulter is a struct that sets its defaults before its keys are read.
type defaulter interface{ setDefaults() }

// decoder fills Go values from YAML nodes by their yaml tags. The library's strict decoding is not used: its errors
// quote values, which may be secrets, and name Go types instead of keys.
type decoder struct {
	*problems
	// expand replaces ${...} in a value. It is nil where those are left alone.
	expand   func(string) (string, error)
	expanded int
}

// decode reads data into the struct that target points to.
func decode(data []byte, target any, p *problems, expand func(string) (string, error)) {
	d := decoder{problems: p, expand: expand}
	d.value(parse(data, p), reflect.ValueOf(target).Elem(), "")
}

// visit follows an alias, and counts the node. It returns nil once the file has grown too large.
func (d *decoder) visit(n *yaml.Node) *yaml.Node {
	if n == nil || d.expanded > maxExpanded {
		return nil
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.expanded += nodeBytes + len(n.Value)
	if d.expanded > maxExpanded {
		d.at(n.Line, "", "with its aliases expanded, the file is too large: use globs in place of long lists")
	}
	return n
}

var allowedTags = []string{"!!str", "!!int", "!!bool", "!!seq", "!!map", "!!null"}

func (d *decoder) value(n *yaml.Node, v reflect.Value, key string) {
	if with, ok := v.Addr().Interface().(defaulter); ok {
		with.setDefaults()
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	n = d.visit(n)
	switch {
	case n == nil:
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(allowedTags, n.ShortTag()):
		d.at(n.Line, key, "! starts a YAML tag, and tags are not supported: %s", quoteRemedy)
	case isNull(n) && n.Anchor != "":
		d.at(n.Line, key, "& starts an anchor, and no value follows it: %s", quoteRemedy)
	case isText:
		d.scalar(n, v, key)
	case isNull(n):
	case v.Type() == reflect.TypeFor[*yaml.Node]():
		v.Set(reflect.ValueOf(n))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), key)
	case v.Kind() == reflect.Struct:
		d.structure(n, v, key)
	case v.Kind() == reflect.Map:
		d.dictionary(n, v, key)
	case v.Type() == reflect.TypeFor[Addresses]() && n.Kind == yaml.ScalarNode:
		v.Set(reflect.ValueOf(Addresses{""}))
		d.scalar(n, v.Index(0), key)
	case v.Kind() == reflect.Slice:
		d.slice(n, v, key)
	default:
		d.scalar(n, v, key)
	}
}

var kinds = map[yaml.Kind]struct{ name, remedy string }{
	yaml.ScalarNode:   {"a single value", "if it contains punctuation, " + quoteRemedy},
	yaml.SequenceNode: {"a list", `write [a, b], or each item on a line that starts with "- "`},
	yaml.MappingNode:  {"keys with values", `write each as "key: value", with a space after the colon`},
}

func (d *decoder) expect(want yaml.Kind, n *yaml.Node, key string) bool {
	if n.Kind != want {
		d.at(n.Line, key, "expected %s, found %s: %s", kinds[want].name, kinds[n.Kind].name, kinds[want].remedy)
	}
	return n.Kind == want
}

type entry struct{ name, value *yaml.Node }

// entries lists a mapping's own entries, then the entries that << merges in and that the mapping does not override.
func (d *decoder) entries(n *yaml.Node, key string) (entries []entry) {
	seen := map[string]*yaml.Node{}
	var add func(mapping *yaml.Node, own bool)
	add = func(mapping *yaml.Node, own bool) {
		if mapping == nil || !d.expect(yaml.MappingNode, mapping, key) {
			return
		}
		var merged []*yaml.Node
		for pair := range slices.Chunk(mapping.Content, 2) {
			name, value := d.visit(pair[0]), pair[1]
			switch {
			case name == nil || !d.expect(yaml.ScalarNode, name, key):
				return
			case name.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case name.ShortTag() == "!!merge":
				merged = append(merged, value)
			case seen[name.Value] == nil:
				seen[name.Value] = name
				entries = append(entries, entry{name, value})
			case own:
				first := seen[name.Value].Line
				d.at(name.Line, child(key, keyName(name.Value)), "is given twice, first on line %d: keep one", first)
			}
		}
		for _, source := range merged {
			add(d.visit(source), false)
		}
	}
	add(n, true)
	return entries
}

func (d *decoder) structure(n *yaml.Node, v reflect.Value, key string) {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		if name := field.Tag.Get("yaml"); name != "" && name != "-" {
			fields[name] = value
		}
	}
	for _, e := range d.entries(n, key) {
		if field, ok := fields[e.name.Value]; ok {
			at := child(key, e.name.Value)
			d.lines[at] = e.name.Line
			d.value(e.value, field, at)
		} else {
			d.unknown(e, slices.Sorted(maps.Keys(fields)), key)
		}
	}
}

func (d *decoder) unknown(e entry, known []string, key string) {
	name, line := keyName(e.name.Value), e.name.Line
	near, isTypo := nearest(name, known)
	switch {
	case isTypo:
		d.at(line, child(key, name), "unknown key; did you mean %q?", near)
		d.unreadable[child(key, near)] = true // Or it would be reported as missing too.
	case isNull(e.value) && d.expand != nil:
		// The key is not shown: within { }, it may be what follows a comma in a password.
		d.at(line, key, "unknown key without a value; if it is part of a value with a comma, %s", quoteRemedy)
	default:
		d.at(line, child(key, name), "unknown key; the nearest is %q, and the known keys are %s",
			near, strings.Join(known, ", "))
	}
}

func (d *decoder) dictionary(n *yaml.Node, v reflect.Value, key string) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.entries(n, key) {
		value := reflect.New(v.Type().Elem()).Elem()
		if isNull(e.value) && value.Kind() == reflect.String {
			// The key is not shown: within { }, it may be what follows a comma in a password.
			d.at(e.name.Line, key, `a key has no value: write "" for an empty one, and quote a value with a comma`)
			continue
		}
		at := child(key, keyName(e.name.Value))
		d.lines[at] = e.name.Line
		d.value(e.value, value, at)
		v.SetMapIndex(reflect.ValueOf(e.name.Value), value)
	}
}

func (d *decoder) slice(n *yaml.Node, v reflect.Value, key string) {
	if !d.expect(yaml.SequenceNode, n, key) {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, value := range n.Content {
		at := item(key, i)
		d.lines[at] = value.Line
		d.value(value, v.Index(i), at)
		if isNull(value) && !d.unreadable[at] {
			d.at(value.Line, at, "the item is empty: remove it")
		}
	}
}

// scalar reads a value from its spelling, so that 0123, 1.10 and off reach a string as they were written.
func (d *decoder) scalar(n *yaml.Node, v reflect.Value, key string) {
	if !d.expect(yaml.ScalarNode, n, key) {
		return
	}
	text := n.Value
	var err error
	if isNull(n) {
		text = ""
	} else if d.expand != nil {
		text, err = d.expand(text)
	}
	if err == nil {
		err = set(v, text)
	}
	if err != nil {
		d.at(n.Line, key, "%v", err)
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// set parses text into v. Only the error of a TextUnmarshaler may quote the text.
func set(v reflect.Value, text string) error {
	if target, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return target.UnmarshalText([]byte(text))
	}
	word := strings.TrimSpace(text)
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(word)
		if err != nil {
			return errors.New("expected a duration in s, m or h, such as 30s, 5m or 24h")
		}
		v.SetInt(int64(duration))
	case v.CanInt():
		number, err := strconv.ParseInt(word, 10, v.Type().Bits())
		if err != nil {
			return errors.New("expected a whole number")
		}
		v.SetInt(number)
	case v.Kind() == reflect.Bool:
		truth, ok := booleans[strings.ToLower(word)]
		if !ok {
			return errors.New("expected true or false")
		}
		v.SetBool(truth)
	default:
		return errors.New("cannot be set from a file")
	}
	return nil
}
