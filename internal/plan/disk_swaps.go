package plan

import (
	"slices"
	"strings"
)

// swapped reports whether the slot of old, one of l's disks, gets another volume.
func (l *diskList) swapped(old, current Disk) bool {
	switch {
	case old.volume == "" || current.volume == "":
		return old.passedThrough != current.passedThrough
	case old.volume == current.volume:
		return false
	case strings.HasPrefix(old.volume, current.volume+":"):
		// The code names only the datastore.
		return false
	}
	// Where blocks change places, the plan carries the names of their volumes over by position.
	carriedOver := slices.ContainsFunc(l.disks, func(d Disk) bool { return d.volume == current.volume })
	return !carriedOver || old.passedThrough || l.attachesNamedVolume
}

// sideDiskChanges adds what an update does to a VM's EFI disk and TPM state.
func (r Resource) sideDiskChanges(changes *DiskChanges) {
	for _, side := range sideBlocks {
		before, after := r.Before.Get(side.block), r.After.Get(side.block)
		var l diskList
		l.addSideDisks(before, side.slot)
		changed := func(name string) bool { return differs(before.Get(name), after.Get(name)) }
		switch {
		case after.Unknown():
			changes.Uncertain = append(changes.Uncertain, l.disks...)
		case after.Empty():
			changes.Removed = append(changes.Removed, l.disks...)
		case !before.Get("datastore_id").Equal(after.Get("datastore_id")):
			// bpg moves the volume, and leaves its other settings for the next plan.
		case slices.ContainsFunc(side.fixed, changed):
			changes.Blanked = append(changes.Blanked, l.disks...)
		}
	}
}

// differs reports whether a setting is known to get another value.
func differs(before, after Value) bool {
	return !after.Unknown() && before.Text() != after.Text() && (!before.Unset() || !after.Unset())
}

// mountChanges is DiskChanges for a container's mount point that is a resource of its own.
func (r Resource) mountChanges() (changes DiskChanges) {
	before := diskList{attachesNamedVolume: true}
	var after diskList
	before.addTelmateMount(r.Before, Value{})
	after.addTelmateMount(r.After, Value{})
	switch {
	case len(before.disks) == 0:
	case len(after.disks) == 0 && after.unknown:
		changes.Uncertain = before.disks
	case len(after.disks) == 0 || before.swapped(before.disks[0], after.disks[0]):
		changes.Swapped = before.disks
	case 0 < after.disks[0].bytes && after.disks[0].bytes < before.disks[0].bytes:
		changes.Shrunk = []Shrink{{From: before.disks[0], To: after.disks[0]}}
	}
	return changes
}
