package plan

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// NotKnown stands for a value that is known only after the apply.
const NotKnown = "(known after apply)"

// Value is a value in a plan, with its marks for sensitive and unknown parts. A missing value reads as null, so
// lookups can be chained without checks.
//
// Text, Int, Bool and Keys return unredacted contents, which are only for decisions. Only the results of String,
// Plain and Public may be shown.
type Value struct {
	// All three are trees. unknown and marks mirror raw's shape, with true where they apply.
	raw, unknown, marks any
	redactor            *redact.Redactor
}

func sides(c *tfjson.Change, r *redact.Redactor) (before, after Value) {
	return Value{raw: c.Before, marks: c.BeforeSensitive, redactor: r},
		Value{raw: c.After, unknown: c.AfterUnknown, marks: c.AfterSensitive, redactor: r}
}

// Get follows keys. Blocks are lists, so it steps into a list's first element:
// Get("cpu", "cores") is cpu[0].cores.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		if v.isList() {
			v = v.Index(0)
		}
		v = Value{objectIn(v.raw).get(key), markAt(v.unknown, key), markAt(v.marks, key), v.redactor}.named(key)
	}
	return v
}

// named marks a string that stands under a name such as "password".
func (v Value) named(name string) Value {
	if text, _ := v.raw.(string); text != "" && redact.SecretName(name) {
		v.marks = true
	}
	return v
}

// Index returns an element of a list.
func (v Value) Index(i int) Value {
	element := Value{nil, markAtIndex(v.unknown, i), markAtIndex(v.marks, i), v.redactor}
	if list, _ := v.raw.([]any); 0 <= i && i < len(list) {
		element.raw = list[i]
	}
	return element
}

// List returns the elements of a list or a set.
func (v Value) List() []Value {
	elements := make([]Value, v.length())
	for i := range elements {
		elements[i] = v.Index(i)
	}
	return elements
}

// length is that of a list, and 0 for anything else.
func (v Value) length() int {
	list, _ := v.raw.([]any)
	return len(list)
}

// Keys returns the sorted keys of an object, those of unknown members included.
func (v Value) Keys() []string {
	var keys []string
	if known := objectIn(v.raw); known != nil {
		keys = append(keys, known.keys...)
	}
	for key, mark := range objectIn(v.unknown).members {
		if mark == true {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Unknown reports whether the whole value is known only after the apply.
func (v Value) Unknown() bool { return v.unknown == true }

// Sensitive reports whether the whole value is marked as a secret.
func (v Value) Sensitive() bool { return v.marks == true }

// Null reports whether the value is known to be null or missing.
func (v Value) Null() bool { return v.raw == nil && !v.Unknown() }

// Empty reports whether the value is null, "", [] or {}, which providers use interchangeably.
func (v Value) Empty() bool {
	switch raw := v.raw.(type) {
	case string:
		return raw == ""
	case []any:
		return len(raw) == 0
	case *jsonObject:
		return len(raw.keys) == 0 && len(v.Keys()) == 0
	}
	return v.Null()
}

// Equal reports whether both values are wholly known, and the same.
func (v Value) Equal(other Value) bool {
	return !anyMark(v.unknown) && !anyMark(other.unknown) && equalTrees(v.raw, other.raw)
}

// Text returns a string, number or boolean as unredacted text, and "" for anything else.
func (v Value) Text() string {
	switch raw := v.raw.(type) {
	case string:
		return raw
	case json.Number:
		return raw.String()
	case float64:
		return strconv.FormatFloat(raw, 'f', -1, 64)
	case bool:
		return strconv.FormatBool(raw)
	}
	return ""
}

// Int returns a whole number, also when it is written as a string.
func (v Value) Int() (n int64, ok bool) {
	n, err := strconv.ParseInt(v.Text(), 10, 64)
	return n, err == nil
}

// Bool reports whether the value is true.
func (v Value) Bool() bool { return v.Text() == "true" }

// Plain is String without the quotes around a string, and "" for null.
func (v Value) Plain() string {
	if text, ok := v.raw.(string); ok && !v.Sensitive() {
		return v.redactor.String(text)
	}
	if v.Null() {
		return ""
	}
	return v.String()
}

// String returns the value redacted, on one line, much as HCL writes it.
func (v Value) String() string {
	switch {
	case v.Null():
		return "null"
	case v.Unknown():
		return NotKnown
	case v.Sensitive():
		return redact.Mask
	case v.isList():
		return "[" + joined(v.length(), func(i int) string { return v.Index(i).String() }) + "]"
	case v.isObject():
		keys := v.Keys()
		member := func(i int) string { return v.redactor.String(keys[i]) + " = " + v.Get(keys[i]).String() }
		return "{" + joined(len(keys), member) + "}"
	}
	text := v.redactor.String(v.Text())
	if _, isString := v.raw.(string); isString && text != redact.Mask {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// joined puts commas between n texts, without holding them all at once.
func joined(n int, text func(i int) string) string {
	var out strings.Builder
	for i := range n {
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteString(text(i))
	}
	return out.String()
}

// Public returns the value's text when all of it is known and may be shown, else "".
func (v Value) Public() string {
	if text := v.Text(); v.Plain() == text {
		return text
	}
	return ""
}

func (v Value) isList() bool {
	_, ok := v.raw.([]any)
	return ok
}

func (v Value) isObject() bool { return objectIn(v.raw) != nil }

// markAt returns the marks of an object's member. A mark on the whole holds for each part.
func markAt(marks any, key string) any {
	if members := objectIn(marks); members != nil {
		return members.get(key)
	}
	return marks == true
}

func markAtIndex(marks any, i int) any {
	if list, ok := marks.([]any); ok && 0 <= i && i < len(list) {
		return list[i]
	}
	return marks == true
}

func anyMark(marks any) bool {
	switch marks := marks.(type) {
	case []any:
		return slices.ContainsFunc(marks, anyMark)
	case *jsonObject:
		return slices.ContainsFunc(marks.values, anyMark)
	}
	return marks == true
}
