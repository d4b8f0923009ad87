package plan

import "strconv"

// Native returns the unredacted value as maps, lists, strings, booleans, int64 and float64. It leaves out null
// members, and puts the argument unknown in place of each value that is known only after the apply.
func (v Value) Native(unknown any) any {
	switch {
	case v.Unknown():
		return unknown
	case v.isObject():
		members := map[string]any{}
		for _, key := range v.Keys() {
			if member := v.Get(key); !member.Null() {
				members[key] = member.Native(unknown)
			}
		}
		return members
	case v.isList():
		list := make([]any, v.length())
		for i := range list {
			list[i] = v.Index(i).Native(unknown)
		}
		return list
	}
	switch v.raw.(type) {
	case nil, string, bool:
		return v.raw
	}
	if whole, ok := v.Int(); ok {
		return whole
	}
	number, _ := strconv.ParseFloat(v.Text(), 64) // too large a number reads as infinite
	return number
}
