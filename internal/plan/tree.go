package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// A tree is a decoded JSON value: nil, a bool, a string, a json.Number or float64, a []any of trees, or a *jsonObject.
// Trees share their parts, so a part may only ever be replaced by an equal one.

// jsonObject takes a quarter of a map's memory, because objects with the same keys share one list of them.
// A nil *jsonObject has no members.
type jsonObject struct {
	*keyList
	// values[i] belongs to keys[i].
	values []any
}

type keyList struct {
	// keys is sorted, and has no duplicates.
	keys []string
	// positions is nil where keys is short enough to search.
	positions map[string]int
}

// objectOf takes a map whose values are trees.
func objectOf(members map[string]any) *jsonObject {
	const few = 8
	o := &jsonObject{&keyList{keys: slices.Sorted(maps.Keys(members))}, make([]any, len(members))}
	for i, key := range o.keys {
		o.values[i] = members[key]
	}
	if len(o.keys) > few {
		o.positions = make(map[string]int, len(o.keys))
		for i, key := range o.keys {
			o.positions[key] = i
		}
	}
	return o
}

var emptyObject = objectOf(nil)

// objectIn returns nil unless the tree is an object.
func objectIn(tree any) *jsonObject {
	o, _ := tree.(*jsonObject)
	return o
}

// get returns nil for a missing key.
func (o *jsonObject) get(key string) any {
	switch {
	case o == nil:
	case o.positions != nil:
		if i, found := o.positions[key]; found {
			return o.values[i]
		}
	default:
		if i := slices.Index(o.keys, key); i >= 0 {
			return o.values[i]
		}
	}
	return nil
}

// keysThatDiffer returns the sorted keys whose values are not equal. A missing value equals null.
func keysThatDiffer(a, b *jsonObject) (keys []string) {
	a, b = cmp.Or(a, emptyObject), cmp.Or(b, emptyObject)
	for i, j := 0, 0; i < len(a.keys) || j < len(b.keys); {
		var key string
		var inA, inB any
		switch {
		case i < len(a.keys) && j < len(b.keys) && a.keys[i] == b.keys[j]:
			key, inA, inB = a.keys[i], a.values[i], b.values[j]
			i++
			j++
		case j == len(b.keys) || i < len(a.keys) && a.keys[i] < b.keys[j]:
			key, inA = a.keys[i], a.values[i]
			i++
		default:
			key, inB = b.keys[j], b.values[j]
			j++
		}
		if !equalTrees(inA, inB) {
			keys = append(keys, key)
		}
	}
	return keys
}

// members yields the keys and their values, in the order of the keys.
func (o *jsonObject) members(yield func(key string, value any) bool) {
	if o == nil {
		return
	}
	for i, key := range o.keys {
		if !yield(key, o.values[i]) {
			return
		}
	}
}

// MarshalJSON leaves the encoding to encoding/json, since stored digests depend on its exact bytes.
func (o *jsonObject) MarshalJSON() ([]byte, error) { return json.Marshal(asMaps(o)) }

// asMaps returns a tree with a map for each object.
func asMaps(tree any) any {
	switch tree := tree.(type) {
	case *jsonObject:
		members := make(map[string]any, len(tree.keys))
		for key, member := range tree.members {
			members[key] = asMaps(member)
		}
		return members
	case []any:
		if slices.ContainsFunc(tree, isNested) {
			return convertEach(tree, asMaps)
		}
	}
	return tree
}

func isNested(tree any) bool {
	_, isList := tree.([]any)
	return isList || objectIn(tree) != nil
}

// asTree is the reverse of asMaps, for values that another decoder has made.
func asTree(value any) any {
	switch value := value.(type) {
	case map[string]any:
		o := objectOf(value)
		o.values = convertEach(o.values, asTree)
		return o
	case []any:
		return convertEach(value, asTree)
	}
	return value
}

func convertEach(list []any, convert func(any) any) []any {
	converted := make([]any, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

func equalTrees(a, b any) bool {
	switch a := a.(type) {
	case *jsonObject:
		b, isObject := b.(*jsonObject)
		return isObject && (a == b || slices.Equal(a.keys, b.keys) && slices.EqualFunc(a.values, b.values, equalTrees))
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, equalTrees)
	}
	return a == b
}

// share returns after, with each part that equals the same part of before replaced by that part, to save memory.
func share(before, after any) (shared any, equal bool) {
	switch current := after.(type) {
	case *jsonObject:
		old := objectIn(before)
		if old == nil || old == current {
			return after, old == current
		}
		if slices.Equal(old.keys, current.keys) {
			equal = shareEach(old.values, current.values)
			break
		}
		for i, key := range current.keys {
			current.values[i], _ = share(old.get(key), current.values[i])
		}
	case []any:
		old, isList := before.([]any)
		equal = isList && shareEach(old, current)
	default:
		equal = before == after
	}
	if equal {
		return before, true
	}
	return after, false
}

// shareEach shares the elements at equal positions, and reports whether the lists are equal.
func shareEach(before, after []any) (equal bool) {
	equal = len(before) == len(after)
	for i := range min(len(before), len(after)) {
		var same bool
		after[i], same = share(before[i], after[i])
		equal = equal && same
	}
	return equal
}
