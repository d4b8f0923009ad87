package plan

import (
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/plan/state"
)

// NewSecrets says where an apply creates secrets. For each address, it has the paths of the values that are sensitive
// and not yet known. A step of a path is a string or a float64, as after decoding JSON. The addresses are unredacted.
type NewSecrets map[string][][]any

// NewSecrets returns the places of the secrets that are known only after the apply.
func (p *Plan) NewSecrets() NewSecrets {
	found := NewSecrets{}
	for _, rc := range p.doc.ResourceChanges {
		found.add(rc.Address, nil, rc.Change.AfterUnknown, rc.Change.AfterSensitive)
	}
	for name, change := range p.doc.OutputChanges {
		found.add("output."+name, nil, change.AfterUnknown, change.AfterSensitive)
	}
	return found
}

func (n NewSecrets) add(address string, path []any, unknown, marks any) {
	if !anyMark(marks) {
		return
	}
	switch unknown := unknown.(type) {
	case *jsonObject:
		for key, member := range unknown.members {
			if anyMark(member) {
				n.add(address, append(path, key), member, markAt(marks, key))
			}
		}
	case []any:
		for i, element := range unknown {
			n.add(address, append(path, float64(i)), element, markAtIndex(marks, i))
		}
	case bool:
		if unknown {
			n[address] = append(n[address], slices.Clone(path))
		}
	}
}

// In returns the secrets of the state that the apply has left, including its outputs and data sources. The state's own
// marks are not enough: some engines do not store those that come from a provider's schema.
func (n NewSecrets) In(s *state.State) []string {
	secrets := secretSet{}
	for _, instance := range slices.Concat(s.Instances(), s.DataSources()) {
		value := storedValue(instance)
		secrets.add("", value.raw, value.marks)
		for _, path := range n[instance.Address] {
			secrets.add("", valueAt(value, path).raw, true)
		}
	}
	for name, output := range s.Outputs() {
		secrets.add(name, asTree(decodeStored(output.Value)), output.Sensitive)
	}
	return slices.Sorted(maps.Keys(secrets))
}

func valueAt(v Value, path []any) Value {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			v = v.Get(step)
		case float64:
			v = v.Index(int(step))
		}
	}
	return v
}
