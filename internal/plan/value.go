package plan

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// NotKnown stands for a value that is known only after the apply.
const NotKnown = "(known after apply)"

// Value is a value of a plan together with its marks. What is missing reads as
// null, so lookups chain without checks.
//
// Text, Int, Bool and Keys give raw contents, for deciding. Only String and
// Plain may be shown.
type Value struct {
	// unknown and marks mirror raw's shape, with true where they apply.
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
		object, _ := v.raw.(map[string]any)
		v = Value{object[key], markAt(v.unknown, key), markAt(v.marks, key), v.redactor}.named(key)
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
	list, _ := v.raw.([]any)
	elements := make([]Value, len(list))
	for i := range list {
		elements[i] = v.Index(i)
	}
	return elements
}

// Keys returns the sorted keys of an object, those of unknown members included.
func (v Value) Keys() []string {
	object, _ := v.raw.(map[string]any)
	keys := slices.Collect(maps.Keys(object))
	unknown, _ := v.unknown.(map[string]any)
	for key, mark := range unknown {
		if _, listed := object[key]; !listed && mark == true {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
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
	case map[string]any:
		return len(raw) == 0 && len(v.Keys()) == 0
	}
	return v.Null()
}

// Equal reports whether both values are wholly known, and the same.
func (v Value) Equal(other Value) bool {
	return !anyMark(v.unknown) && !anyMark(other.unknown) && reflect.DeepEqual(v.raw, other.raw)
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
	var members []string
	switch {
	case v.Null():
		return "null"
	case v.Unknown():
		return NotKnown
	case v.Sensitive():
		return redact.Mask
	case v.isList():
		for _, element := range v.List() {
			members = append(members, element.String())
		}
		return "[" + strings.Join(members, ", ") + "]"
	case v.isObject():
		for _, key := range v.Keys() {
			members = append(members, v.redactor.String(key)+" = "+v.Get(key).String())
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	text := v.redactor.String(v.Text())
	if _, isString := v.raw.(string); isString && text != redact.Mask {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// Public returns the value's text when all of it is known and may be shown, else "".
func (v Value) Public() string {
	if text := v.Text(); v.Plain() == text {
		return text
	}
	return ""
}

func (v Value) isList() bool   { _, ok := v.raw.([]any); return ok }
func (v Value) isObject() bool { _, ok := v.raw.(map[string]any); return ok }

// markAt returns the marks of an object's member. A mark on the whole holds for each part.
func markAt(marks any, key string) any {
	if object, ok := marks.(map[string]any); ok {
		return object[key]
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
	case map[string]any:
		for _, member := range marks {
			if anyMark(member) {
				return true
			}
		}
	}
	return marks == true
}
