package plan

import (
	"cmp"
	"regexp"
	"slices"
)

// slotNames has the lists of a guest whose blocks name their own slot. bpg's
// network_device is not among them: there, the position is the slot.
var slotNames = map[string]func(block Value) string{
	"disk":              slotIn("", "interface", "slot"),
	"hostpci":           slotIn("", "device"),
	"mount":             slotIn("mp", "slot"),
	"mount_point":       slotIn("", "path"),
	"mountpoint":        slotIn("mp", "slot"),
	"network":           slotIn("net", "id", "name"),
	"network_interface": slotIn("", "name"),
}

var slotName = regexp.MustCompile(`^[\pL/][\pL\pN_./-]*$`)

// slotIn reads a slot from the first of keys that is set. A bare number gets the prefix.
func slotIn(prefix string, keys ...string) func(Value) string {
	return func(block Value) (slot string) {
		for _, key := range keys {
			slot = cmp.Or(slot, block.Get(key).Public())
		}
		if slot != "" && '0' <= slot[0] && slot[0] <= '9' {
			return prefix + slot
		}
		return slot
	}
}

// slotsOf returns the slots of both sides, sorted.
func slotsOf(before, after map[string]Value) []string {
	var slots []string
	for _, side := range []map[string]Value{before, after} {
		for slot := range side {
			slots = append(slots, slot)
		}
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

func (d *differ) walkSlots(path string, before, after map[string]Value) {
	for _, slot := range slotsOf(before, after) {
		at := path + "[" + slot + "]"
		d.walk(at, before[slot], after[slot], nil)
		// bpg carries this computed name over by position, so it only seems to change.
		d.found = slices.DeleteFunc(d.found, func(a Attribute) bool {
			return a.Path == at+".path_in_datastore" && a.Before != "" && a.After != "" &&
				heldBy(before, after[slot].Get("path_in_datastore"))
		})
	}
}

func heldBy(disks map[string]Value, volume Value) bool {
	for _, disk := range disks {
		if disk.Get("path_in_datastore").Equal(volume) {
			return true
		}
	}
	return false
}

// slotted indexes blocks by slot. It returns false unless each block has a slot of its own.
func slotted(list Value, slotOf func(Value) string) (map[string]Value, bool) {
	blocks := map[string]Value{}
	for _, block := range list.List() {
		slot := slotOf(block)
		if _, taken := blocks[slot]; taken || !slotName.MatchString(slot) {
			return nil, false
		}
		blocks[slot] = block
	}
	return blocks, true
}
