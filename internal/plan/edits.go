package plan

// Edit is one value that an update in place changes. Unlike a diff, it also looks inside sensitive blocks.
type Edit struct {
	// Top is the top-level attribute or block, and Name the attribute itself:
	// "disk" and "size" for disk[0].size. For a top-level attribute they are equal.
	Top, Name string
	Old, New  Value
	// Added and Removed are set when the block that holds the value comes or goes as a whole.
	Added, Removed bool

	path string
}

// Shown returns the edit as a line of a diff. It holds no secret.
func (e Edit) Shown() Attribute {
	var d differ
	d.leaf(e.path, e.Old, e.New, true)
	shown := d.found[0]
	shown.Forces = false
	return shown
}

// Edits returns what an update in place changes, and nothing for other actions. A guest's disks
// and interfaces are matched by slot. Two ways to write "not set", such as null and false, are equal.
func (r *Resource) Edits() []Edit {
	if r.Action != Update {
		return nil
	}
	w := editWalk{bySlot: r.Guest != nil}
	for _, e := range r.TopEdits() {
		w.walk(e)
	}
	return w.found
}

// TopEdits returns the top-level attributes and blocks that differ, each as a whole.
func (r *Resource) TopEdits() (edits []Edit) {
	for _, key := range differingKeys(r.Before, r.After) {
		edit := Edit{Top: key, Name: key, Old: r.Before.Get(key), New: r.After.Get(key), path: keyPath("", key)}
		edits = append(edits, edit)
	}
	return edits
}

// Unset reports whether the value is empty, false or 0, which providers use interchangeably.
func (v Value) Unset() bool {
	return v.Empty() || v.Text() == "false" || v.Text() == "0"
}

type editWalk struct {
	bySlot bool
	found  []Edit
}

func (w *editWalk) walk(e Edit) {
	switch {
	case e.Old.Equal(e.New), e.Old.Unset() && e.New.Unset():
	case both(e.Old, e.New, Value.isObject):
		w.walkKeys(e)
	case both(e.Old, e.New, Value.isList) && (e.Old.Index(0).isObject() || e.New.Index(0).isObject()):
		w.walkBlocks(e)
	default:
		w.found = append(w.found, e)
	}
}

func (w *editWalk) walkKeys(block Edit) {
	for _, key := range differingKeys(block.Old, block.New) {
		w.walk(Edit{
			Top: block.Top, Name: key, Old: block.Old.Get(key), New: block.New.Get(key),
			Added: block.Old.Null(), Removed: block.New.Null(),
			path: shownKeyPath(block.path, key, block.Old, block.New),
		})
	}
}

func (w *editWalk) walkBlocks(list Edit) {
	block := list
	if slotOf := slotNames[list.path]; w.bySlot && slotOf != nil && !remounted(list.path, list.Old, list.New) {
		before, beforeOK := slotted(list.Old, slotOf)
		after, afterOK := slotted(list.New, slotOf)
		if beforeOK && afterOK {
			for _, slot := range slotsOf(before, after) {
				block.Old, block.New, block.path = before[slot], after[slot], list.path+"["+slot+"]"
				w.walk(block)
			}
			return
		}
	}
	for i := range max(list.Old.length(), list.New.length()) {
		block.Old, block.New, block.path = list.Old.Index(i), list.New.Index(i), indexPath(list.path, i)
		w.walk(block)
	}
}
