package plan

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

// diff lists what changes in an update or a replace, and the known, non-empty attributes of a create.
func (r Resource) diff(replacePaths []any) []Attribute {
	var forcing [][]Value
	for _, path := range replacePaths {
		forcing = append(forcing, steps(path))
	}
	d := differ{
		fresh:    r.Action != Update,
		bySlot:   r.Action != Create && r.Guest != nil,
		newGuest: r.Action == Create && r.Guest != nil,
	}
	switch r.Action {
	case Create:
		d.walk("", Value{}, r.After, nil)
	case Update, Replace, Unknown:
		d.walk("", r.Before, r.After, forcing)
	default:
	}
	return d.found
}

type differ struct {
	// fresh is set when the result is a new object. Its many unknown values are not worth showing.
	fresh bool
	// bySlot pairs disks and interfaces by their slot, where a removal would shift the positions.
	bySlot bool
	// newGuest is set where 0 stands for "not set", as it does in dozens of a guest's attributes.
	newGuest bool
	// inDocument is set within a string of JSON or YAML, where an empty value is not a missing one.
	inDocument bool
	// inRemoved is set within a guest's block that is removed as a whole.
	inRemoved bool
	found     []Attribute
}

// walk compares two values. forcing holds what remains of the replace paths that lead through them.
func (d *differ) walk(path string, before, after Value, forcing [][]Value) {
	if before.Equal(after) {
		return
	}
	whole := path != "" && (before.Sensitive() || after.Sensitive() || after.Unknown())
	switch {
	case !whole && both(before, after, Value.isObject) && (!d.inDocument || before.isObject() && after.isObject()):
		d.walkKeys(path, before, after, forcing)
	case !whole && both(before, after, Value.isList) && (before.Index(0).isObject() || after.Index(0).isObject()):
		d.walkBlocks(path, before, after, forcing)
	default:
		d.leaf(path, before, after, len(forcing) > 0)
	}
}

func (d *differ) walkKeys(path string, before, after Value, forcing [][]Value) {
	defer func(outer bool) { d.inRemoved = outer }(d.inRemoved)
	d.inRemoved = d.inRemoved || d.bySlot && after.Null()
	for _, key := range differingKeys(before, after) {
		d.walk(shownKeyPath(path, key, before, after), before.Get(key), after.Get(key), follow(forcing, key))
	}
}

// differingKeys returns the sorted keys under which two objects are not Equal.
func differingKeys(before, after Value) []string {
	keys := keysThatDiffer(objectIn(before.raw), objectIn(after.raw))
	for key, marks := range objectIn(after.unknown).members {
		if anyMark(marks) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// both reports whether one value is of a kind, and the other is too or is null.
func both(a, b Value, is func(Value) bool) bool {
	return is(a) && (is(b) || b.Null()) || a.Null() && is(b)
}

func (d *differ) walkBlocks(path string, before, after Value, forcing [][]Value) {
	// The engine's replace paths go by position.
	if slotOf := slotNames[path]; d.bySlot && slotOf != nil && len(forcing) == 0 && !remounted(path, before, after) {
		old, oldOK := slotted(before, slotOf)
		current, currentOK := slotted(after, slotOf)
		if oldOK && currentOK {
			d.walkSlots(path, old, current)
			return
		}
	}
	for i := range max(before.length(), after.length()) {
		d.walk(indexPath(path, i), before.Index(i), after.Index(i), follow(forcing, strconv.Itoa(i)))
	}
}

// remounted reports whether a container's volumes stay, and one gets another path.
func remounted(path string, before, after Value) bool {
	if path != "mount_point" || before.length() != after.length() {
		return false
	}
	return slices.ContainsFunc(before.List(), func(old Value) bool {
		return !slices.ContainsFunc(after.List(), func(m Value) bool { return m.Get("path").Equal(old.Get("path")) })
	})
}

// follow returns the rest of the paths that go through step. A path that has ended covers everything below it.
func follow(paths [][]Value, step string) [][]Value {
	var rest [][]Value
	for _, path := range paths {
		if len(path) == 0 {
			rest = append(rest, path)
		} else if path[0].Text() == step {
			rest = append(rest, path[1:])
		}
	}
	return rest
}

// isNoise reports whether a difference would tell a reviewer nothing.
func (d *differ) isNoise(before, after Value) bool {
	if !d.inDocument &&
		(before.Empty() && after.Empty() || after.Unknown() && d.fresh || d.newGuest && after.Public() == "0") {
		return true
	}
	// State holds false and 0 for what was never set, and a new object holds null.
	text := before.Text()
	return (d.fresh || d.inRemoved) && after.Null() && !before.Sensitive() && (text == "false" || text == "0")
}

func (d *differ) leaf(path string, before, after Value, forces bool) {
	if !forces && d.isNoise(before, after) {
		return
	}
	// A mark on either side hides both: the old value of a new secret is likely a secret too.
	if anyMark(before.marks) || anyMark(after.marks) {
		before.marks, after.marks = true, true
	}
	a := Attribute{Path: path, Forces: forces}
	a.Lines, a.Syntax = d.compareTexts(before, after)
	if a.Lines == nil && !before.Null() {
		a.Before = before.String()
	}
	if a.Lines == nil && !after.Null() {
		a.After = after.String()
		a.Before = hideReplaced(a.Before, a.After)
	}
	d.found = append(d.found, a)
}

func (v Value) isText() bool {
	_, ok := v.raw.(string)
	return ok && !v.Sensitive()
}

// Excerpts returns Before and After in about limit bytes each. Long values are
// cut near where they begin to differ, so that the difference stays in sight.
func (a Attribute) Excerpts(limit int) (before, after string) {
	before, after = a.Before, a.After
	same := 0
	for same < len(before) && same < len(after) && before[same] == after[same] {
		same++
	}
	if skip := same - limit/4; max(len(before), len(after)) > limit && same > limit/2 {
		for skip > 0 && !utf8.RuneStart(before[skip]) {
			skip--
		}
		before, after = "…"+before[skip:], "…"+after[skip:]
	}
	return markdown.Cut(before, limit), markdown.Cut(after, limit)
}
