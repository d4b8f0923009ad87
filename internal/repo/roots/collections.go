package roots

import (
	"maps"
	"slices"
)

// collectionFunction evaluates the functions on lists, maps and sets. It returns false if it has no result for the
// call.
func collectionFunction(name string, args arguments) (value, bool) {
	first := args.at(0)
	var items []value
	switch name {
	case "sensitive", "nonsensitive", "pathexpand", "tolist", "tomap", "tostring", "tonumber", "tobool", "mark_as_read":
		return first, true
	case "toset":
		return toSet(first), true
	case "try", "coalesce", "coalescelist":
		result := null
		for _, arg := range slices.Backward(args) {
			if result.size > maxValueSize/len(args) {
				result = unknown
			}
			if name == "try" || !arg.is("") {
				result = arg.orElse(result)
			}
		}
		return result, true
	case "lookup":
		return first.index(args.at(1)).orElse(args.at(2)), true
	case "length":
		return number(len(first.items) + len(first.fields)), first.isComplete()
	case "element":
		if i, ok := args.at(1).integer(); ok && first.isComplete() && len(first.items) > 0 {
			return first.items[(i%len(first.items)+len(first.items))%len(first.items)], true
		}
		return either(first.elements()...), true
	case "slice":
		from, fromKnown := args.at(1).integer()
		to, toKnown := args.at(2).integer()
		if fromKnown && toKnown && first.isComplete() && 0 <= from && from <= to && to <= len(first.items) {
			return list(first.items[from:to]), true
		}
		return unknown, false
	case "keys":
		items, _ = first.members()
	case "values", "reverse":
		items = first.elements()
		if name == "reverse" {
			slices.Reverse(items)
		}
	case "concat", "flatten", "compact", "distinct", "sort", "setunion":
		return gather(name, args), true
	default:
		return unknown, false
	}
	return measured(value{items: append([]value{}, items...), loose: !first.isComplete()}), true
}

// gather joins the items of several lists into one list. The order is known only for concat.
func gather(name string, lists []value) value {
	all := value{items: []value{}, loose: name != "concat"}
	var add func(v value)
	add = func(v value) {
		all.loose = all.loose || !v.isComplete()
		for _, item := range v.elements() {
			if name == "flatten" && item.items != nil {
				add(item)
			} else {
				all.items = append(all.items, item)
			}
		}
	}
	for _, v := range lists {
		add(v)
	}
	return measured(all)
}

// toSet turns a list of texts into a map in which each text is its own key. That is how for_each sees a set.
func toSet(v value) value {
	if v.items == nil || slices.ContainsFunc(v.items, value.isCollection) {
		return v
	}
	set := value{fields: map[string]value{}, loose: v.loose}
	for _, item := range v.elements() {
		for _, member := range item.strings() {
			set.fields[member] = text(member)
			set.loose = set.loose || len(item.strings()) > 1 || hasHole(member)
		}
	}
	return measured(set)
}

// merge merges maps, and later maps win. If one map is unknown, the keys of the others are still kept.
func merge(values ...value) value {
	merged := value{fields: map[string]value{}}
	for _, v := range values {
		merged.loose = merged.loose || v.loose
		if !v.loose && !v.absent {
			maps.Copy(merged.fields, v.fields)
		} else {
			for key, field := range v.fields {
				if earlier, ok := merged.fields[key]; ok && (field.absent || v.absent) {
					field.absent = true
					field = field.orElse(earlier)
				}
				merged.fields[key] = field
			}
		}
		if v.open != "" {
			merged.fields[otherKeys] = value{open: v.open}
		}
	}
	return measured(merged)
}
