package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/plan/state"
)

// Stored returns an instance of a state as a Resource with the action NoOp. Its values are in Before.
func Stored(instance *state.Instance, redactor *redact.Redactor) Resource {
	change := Change{Address: instance.Address, Type: instance.Type, Action: NoOp, Deposed: instance.Deposed}
	r := Resource{Change: change}
	r.Before = storedValue(instance)
	r.Before.redactor = redactor
	r.Guest = r.guest()
	r.hideKeys(redactor)
	return r
}

// SecretsOfState returns the values that a state marks, and those under names such as "password".
func SecretsOfState(s *state.State) []string {
	secrets := secretSet{}
	for _, instance := range s.Instances() {
		value := storedValue(instance)
		secrets.add("", value.raw, value.marks)
	}
	return slices.Sorted(maps.Keys(secrets))
}

// pathStep is {"type": "get_attr", "value": NAME} or {"type": "index", "value": {"value": KEY}}.
type pathStep struct{ Value any }

func storedValue(instance *state.Instance) Value {
	var marks any
	raw := decodeStored(instance.Attributes)
	var paths [][]pathStep
	if len(instance.SensitivePaths) > 0 && json.Unmarshal(instance.SensitivePaths, &paths) != nil {
		return Value{raw: asTree(raw), marks: true}
	}
	for _, path := range paths {
		marks = withMark(marks, raw, path)
	}
	return Value{raw: asTree(raw), marks: asTree(marks)}
}

func decodeStored(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // A missing value is null.
	return value
}

// withMark marks a path of a value as sensitive. If the path does not exist, it marks the last value that does.
func withMark(marks, value any, path []pathStep) any {
	if len(path) == 0 || marks == true {
		return true
	}
	key := path[0].Value
	if index, ok := key.(map[string]any); ok {
		key = index["value"]
	}
	switch value := value.(type) {
	case map[string]any:
		if name, ok := key.(string); ok {
			members, _ := marks.(map[string]any)
			if members == nil {
				members = map[string]any{}
			}
			members[name] = withMark(members[name], value[name], path[1:])
			return members
		}
	case []any:
		if i, ok := key.(float64); ok && i >= 0 && i < float64(len(value)) {
			elements, _ := marks.([]any)
			if elements == nil {
				elements = make([]any, len(value))
			}
			elements[int(i)] = withMark(elements[int(i)], value[int(i)], path[1:])
			return elements
		}
	}
	return true
}
