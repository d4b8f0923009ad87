package plan

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Each cache of a treeDecoder starts again at maxCached entries, and keeps no value over maxCachedBytes.
	maxCached      = 1 << 12
	maxCachedBytes = 4 << 10
	// A list that reaches longList elements is counted, because growing it step by step would take five times its size.
	longList = 1 << 14
)

// treeDecoder makes trees of JSON that jsontext has found valid, so it checks nothing itself.
// Each resource repeats most of the one before it. Where a member's text is the same as the
// last time, the decoder reuses its tree, which saves both time and memory.
//
// The methods that take text read the value at its start, and return the rest.
type treeDecoder struct {
	// top and topOfMarks stand for the members that hold the outermost values.
	top, topOfMarks member
	members         map[memberID]*member
	// scalars and marks are by their JSON text.
	scalars  map[string]any
	marks    map[string]markTree
	keyLists map[keyListID]*keyList
	// These are the members read so far of all the objects that are not closed yet, the innermost last.
	openKeys   []string
	openValues []any
}

// member is what was last seen under one path of keys, such as disk.size.
type member struct {
	key, keyText string
	value        any
	valueText    []byte
	// first is the first member of the last object that was read under this one, and next is the member that
	// followed this one. Both are likely to be the same next time.
	first, next *member
}

type memberID struct {
	parent  *member
	keyText string
}

// keyListID is a cheap key for looking up a list of keys. Different lists can have the same ID.
type keyListID struct {
	first, last string
	length      int
}

func newTreeDecoder() *treeDecoder {
	return &treeDecoder{
		members:  map[memberID]*member{},
		scalars:  map[string]any{},
		marks:    map[string]markTree{},
		keyLists: map[keyListID]*keyList{},
	}
}

func (t *treeDecoder) readTree(d *jsontext.Decoder, tree *any) error {
	text, err := d.ReadValue()
	if err == nil {
		*tree, _ = t.value(text, &t.top)
	}
	return err
}

// markTree says which parts of a value are sensitive, or which are unknown.
type markTree struct {
	// all has every mark. set has only the branches in which a mark is true.
	all, set any
}

// readMarks decodes each distinct text of marks once. Most resources of one type have the same marks.
func (t *treeDecoder) readMarks(d *jsontext.Decoder, marks *markTree) error {
	text, err := d.ReadValue()
	if err != nil {
		return err
	}
	*marks = cached(t.marks, text, func() markTree {
		all, _ := t.value(text, &t.topOfMarks)
		return markTree{all, setMarks(all)}
	})
	return nil
}

func (t *treeDecoder) value(text []byte, in *member) (tree any, rest []byte) {
	switch text[0] {
	case '{':
		return t.object(text, in)
	case '[':
		return t.list(text, in)
	case 'n':
		return nil, text[len("null"):]
	case 't':
		return true, text[len("true"):]
	case 'f':
		return false, text[len("false"):]
	case '"':
		quoted := text[:stringLength(text)]
		return cached(t.scalars, quoted, func() any { return unquote(quoted) }), text[len(quoted):]
	}
	digits := text[:numberLength(text)]
	return cached(t.scalars, digits, func() any { return json.Number(digits) }), text[len(digits):]
}

func (t *treeDecoder) list(text []byte, in *member) (tree any, rest []byte) {
	list := []any{}
	for text = nextToken(text[1:]); text[0] != ']'; text = nextToken(text) {
		if len(list) == longList {
			list = slices.Grow(list, elementsLeft(text))
		}
		var element any
		element, text = t.value(text, in)
		list = append(list, element)
	}
	return list, text[1:]
}

func (t *treeDecoder) object(text []byte, in *member) (tree any, rest []byte) {
	start := len(t.openKeys)
	likely := &in.first
	for text = nextToken(text[1:]); text[0] != '}'; text = nextToken(text) {
		m := *likely
		if m == nil || !startsWith(text, m.keyText) {
			m = t.member(in, text[:stringLength(text)])
			*likely = m
		}
		likely = &m.next
		var value any
		value, text = t.memberValue(nextToken(text[len(m.keyText):]), m)
		t.openKeys, t.openValues = append(t.openKeys, m.key), append(t.openValues, value)
	}
	o := t.newObject(t.openKeys[start:], t.openValues[start:])
	t.openKeys, t.openValues = t.openKeys[:start], t.openValues[:start]
	return o, text[1:]
}

func (t *treeDecoder) member(parent *member, keyText []byte) *member {
	id := memberID{parent, string(keyText)}
	if m := t.members[id]; m != nil {
		return m
	}
	if len(t.members) >= maxCached {
		// Unlink them too, or the chain of keys that never repeat would grow without bound.
		for _, m := range t.members {
			m.first, m.next = nil, nil
		}
		clear(t.members)
	}
	m := &member{key: unquote(keyText), keyText: id.keyText}
	t.members[id] = m
	return m
}

func (t *treeDecoder) memberValue(text []byte, m *member) (tree any, rest []byte) {
	// If text starts with the previous value, it is the same value, unless it is a longer number: 1 and 10.
	rest, same := bytes.CutPrefix(text, m.valueText)
	if same && len(m.valueText) > 0 && !inNumber(rest[0]) {
		return m.value, rest
	}
	tree, rest = t.value(text, m)
	if length := len(text) - len(rest); length <= maxCachedBytes {
		m.value, m.valueText = tree, append(m.valueText[:0], text[:length]...)
	}
	return tree, rest
}

// newObject copies its arguments. Of duplicate keys the last one counts, as in encoding/json.
func (t *treeDecoder) newObject(keys []string, values []any) *jsonObject {
	var id keyListID
	if len(keys) > 0 {
		id = keyListID{keys[0], keys[len(keys)-1], len(keys)}
	}
	if known := t.keyLists[id]; known != nil && slices.Equal(known.keys, keys) {
		return &jsonObject{known, slices.Clone(values)}
	}
	members := make(map[string]any, len(keys))
	for i, key := range keys {
		members[key] = values[i]
	}
	o := objectOf(members)
	remember(t.keyLists, id, o.keyList)
	return o
}

func cached[T any](cache map[string]T, text []byte, decode func() T) T {
	if tree, found := cache[string(text)]; found {
		return tree
	}
	tree := decode()
	if len(text) <= maxCachedBytes {
		remember(cache, string(text), tree)
	}
	return tree
}

func remember[K comparable, V any](cache map[K]V, key K, value V) {
	if len(cache) >= maxCached {
		clear(cache)
	}
	cache[key] = value
}
