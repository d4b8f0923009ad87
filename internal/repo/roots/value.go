package roots

import (
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A value that exceeds one of these limits becomes unknown.
const (
	maxAlternatives = 256
	maxValueSize    = 64 << 10
)

// A hole is a part of a text that only a plan could compute. Between its two marks is a hash of the expression that it
// comes from, so that two texts with holes can still be compared.
const holeStart, holeEnd = "\uE000", "\uE001"

var holes = regexp.MustCompile(holeStart + "[^" + holeEnd + "]*" + holeEnd + "?")

func hasHole(text string) bool { return strings.Contains(text, holeStart) }

// value is the set of all results that an expression may have. HCL's own values are not enough: they lose both branches
// of an unknown condition, and everything after the first unknown part of a path.
type value struct {
	// texts are the strings, numbers and booleans that it may be.
	texts []string
	// items is not nil if it may be a list. fields is not nil if it may be a map or a set.
	items  []value
	fields map[string]value
	// loose is true if the order or the presence of the members is uncertain.
	loose bool
	// absent is true if it may be null, or an error such as a missing key.
	absent bool
	// open is a hole if the value may also be anything else, and otherwise "".
	open string
	// size estimates the cost of walking the value.
	size int
}

// otherKeys is an anonymous hole. As a map's key it stands for all unknown keys, and in a guess it matches any text.
const otherKeys = holeStart + holeEnd

var (
	null    = value{absent: true}
	unknown = value{open: holeStart + "0" + holeEnd}
)

// unknownFrom is the unknown result of an operation on operands.
func unknownFrom(operation string, operands ...value) value {
	sum := fnv.New64a()
	_, _ = io.WriteString(sum, operation)
	value{items: operands}.write(sum)
	return value{open: holeStart + strconv.FormatUint(sum.Sum64(), 16) + holeEnd}
}

func (v value) write(w io.Writer) {
	_, _ = fmt.Fprintf(w, "(%q%s", v.texts, v.open)
	for _, item := range v.items {
		item.write(w)
	}
	for _, key := range v.keys() {
		_, _ = io.WriteString(w, key)
		v.fields[key].write(w)
	}
	_, _ = io.WriteString(w, ")")
}

func text(texts ...string) value { return measured(value{texts: texts}) }

func boolean(b bool) value { return text(strconv.FormatBool(b)) }

func number(n int) value { return text(strconv.Itoa(n)) }

func list(items []value) value { return measured(value{items: append([]value{}, items...)}) }

func object(fields map[string]value) value { return measured(value{fields: fields}) }

// measured removes duplicate texts from v and sets its size. It returns unknown if v is too large.
func measured(v value) value {
	if len(v.texts) > 1 {
		v.texts = slices.Compact(slices.Sorted(slices.Values(v.texts)))
	}
	v.size = 0
	for _, text := range v.texts {
		v.size += 1 + len(text)/16
	}
	for _, item := range v.items {
		v.size += 1 + item.size
	}
	for key, field := range v.fields {
		v.size += 1 + len(key)/16 + field.size
	}
	if v.size > maxValueSize || len(v.texts) > maxAlternatives {
		return unknown
	}
	return v
}

// either is the value that may be any one of values.
func either(values ...value) value {
	if len(values) == 1 {
		return values[0]
	}
	union := value{loose: true}
	fields := map[string][]value{}
	withFields := 0
	for _, v := range values {
		union.texts = append(union.texts, v.texts...)
		union.absent = union.absent || v.absent
		union.open = max(union.open, v.open)
		if v.items != nil && union.items == nil {
			union.items = []value{}
		}
		union.items = append(union.items, v.items...)
		if v.fields != nil {
			withFields++
		}
		for key, field := range v.fields {
			fields[key] = append(fields[key], field)
		}
	}
	if withFields > 0 {
		union.fields = make(map[string]value, len(fields))
	}
	for key, alternatives := range fields {
		if len(alternatives) < withFields {
			alternatives = append(alternatives, null)
		}
		union.fields[key] = either(alternatives...)
	}
	return measured(union)
}

func (v value) isCollection() bool { return v.items != nil || v.fields != nil }

// isNull reports whether v is certainly null.
func (v value) isNull() bool { return len(v.texts) == 0 && v.open == "" && !v.isCollection() }

// isComplete reports whether v is a single collection whose members are all known.
func (v value) isComplete() bool {
	_, more := v.fields[otherKeys]
	return v.isCollection() && !v.loose && !more && v.open == ""
}

// known returns v's text, if v can only be that one text.
func (v value) known() (string, bool) {
	if len(v.texts) != 1 || v.open != "" || v.absent || v.isCollection() || hasHole(v.texts[0]) {
		return "", false
	}
	return v.texts[0], true
}

func (v value) is(text string) bool {
	known, ok := v.known()
	return ok && known == text
}

func (v value) integer() (int, bool) {
	known, _ := v.known()
	n, err := strconv.Atoi(known)
	return n, err == nil
}

// strings returns the texts that v may be. If v may also be anything else, the last text is a hole.
func (v value) strings() []string {
	if v.open == "" {
		return v.texts
	}
	return append(slices.Clip(v.texts), v.open)
}

func (v value) keys() []string {
	if len(v.fields) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(v.fields))
}

// members returns the keys and values of a collection, in a loop's order.
func (v value) members() (keys, values []value) {
	for i, item := range v.items {
		key := number(i)
		if v.loose {
			key = unknown
		}
		keys, values = append(keys, key), append(values, item)
	}
	for _, key := range v.keys() {
		keys, values = append(keys, text(key)), append(values, v.fields[key])
	}
	if v.open != "" {
		keys, values = append(keys, value{open: v.open}), append(values, value{open: v.open})
	}
	return keys, values
}

func (v value) elements() []value {
	_, values := v.members()
	return values
}

func (v value) field(name string) value {
	found, ok := v.fields[name]
	if !ok {
		found = null
		if other, more := v.fields[otherKeys]; more {
			found = either(null, other)
		}
	}
	if i, err := strconv.Atoi(name); err == nil && v.items != nil {
		if v.loose {
			found = either(v.items...)
		} else if i >= 0 && i < len(v.items) {
			found = v.items[i]
		}
	}
	if v.open != "" {
		found = either(found, unknownFrom(v.open+name))
	}
	found.absent = found.absent || v.absent
	return found
}

func (v value) index(key value) value {
	var found []value
	for _, name := range key.strings() {
		if hasHole(name) {
			return either(append(v.elements(), null)...)
		}
		found = append(found, v.field(name))
		if v.loose && v.items != nil {
			break // Every key would give the same result.
		}
	}
	if key.absent {
		found = append(found, null)
	}
	return either(found...)
}

// orElse returns v, with fallback in place of the possibility that v is null or an error.
func (v value) orElse(fallback value) value {
	switch {
	case v.isNull():
		return fallback
	case !v.absent && v.open == "":
		return v
	}
	v.absent = false
	return either(v, fallback)
}

// leaves calls visit with each text in v, and the nearest key above it.
func (v value) leaves(key string, visit func(key, text string)) {
	for _, text := range v.texts {
		visit(key, text)
	}
	for _, item := range v.items {
		item.leaves(key, visit)
	}
	for _, key := range v.keys() {
		v.fields[key].leaves(key, visit)
	}
}

// concat joins texts. A part that would make too many alternatives becomes a hole.
func concat(parts []value) value {
	heads := [][]string{nil}
	absent := false
	size := 0
	for _, part := range parts {
		tails := part.strings()
		if len(tails) == 0 {
			return null
		}
		if len(tails) > 1 && len(heads)*len(tails)*(1+size/32) > maxAlternatives {
			tails = unknownFrom("", part).strings()
		}
		absent = absent || part.absent
		size += 1 + part.size/len(tails)
		if size*len(heads) > maxValueSize {
			return unknown
		}
		for i, count := 0, len(heads); i < count; i++ {
			for _, tail := range tails[1:] {
				heads = append(heads, append(slices.Clip(heads[i]), tail))
			}
			heads[i] = append(heads[i], tails[0])
		}
	}
	texts := make([]string, len(heads))
	for i, pieces := range heads {
		texts[i] = strings.Join(pieces, "")
	}
	return measured(value{texts: texts, absent: absent})
}
