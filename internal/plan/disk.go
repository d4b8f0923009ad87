package plan

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// Disk is a guest's disk or mount point.
type Disk struct {
	// Slot is a name such as "scsi1" or "rootfs", or the path of a mount point.
	Slot string `json:"slot"`
	// Bytes is 0 when the size is unknown or secret.
	Bytes     int64  `json:"bytes,omitempty"`
	Datastore string `json:"datastore,omitempty"`
	// Borrowed marks a host's device or another guest's volume, which outlives this guest.
	Borrowed bool `json:"borrowed,omitempty"`

	// These are unredacted. They are only compared and hashed.
	slot, datastore, volume string
	bytes                   int64
	unsaved, passedThrough  bool
}

// Unsaved reports whether the plan says that a backup of the guest leaves the disk out.
func (d Disk) Unsaved() bool { return d.unsaved }

// Place returns the unredacted slot, datastore and size.
func (d Disk) Place() (slot, datastore string, bytes int64) { return d.slot, d.datastore, d.bytes }

// Owner returns the VMID in the name of the disk's volume, or 0.
func (d Disk) Owner() int64 {
	owner := volumeOwner.FindStringSubmatch(d.volume)
	if owner == nil {
		return 0
	}
	vmid, _ := strconv.ParseInt(owner[1], 10, 64) // too long a number matches no guest
	return vmid
}

// identity returns a hash that distinguishes the loss of this disk from the loss of another.
func (d Disk) identity() string { return sum(d.slot, d.bytes, d.datastore) }

// Size returns a text such as "40 GB", or "" when the size is unknown. Units are
// powers of 1024, as Proxmox counts them.
func (d Disk) Size() string {
	if d.Bytes == 0 {
		return ""
	}
	size, unit := float64(d.Bytes)/(1<<10), "KB"
	for _, larger := range []string{"MB", "GB", "TB"} {
		// 1500 GB reads better than 1.46 TB.
		if size < 1024 || math.Mod(size, 256) != 0 {
			break
		}
		size, unit = size/1024, larger
	}
	return strconv.FormatFloat(math.Round(size*100)/100, 'f', -1, 64) + " " + unit
}

// DiskChanges is what an update does to a guest's disks, matched by slot.
type DiskChanges struct {
	Removed []Disk
	// Swapped disks have their slot given to another volume, and Blanked ones to an empty volume.
	Swapped, Blanked []Disk
	Shrunk           []Shrink
	// Uncertain holds the disks that may be lost. The plan does not say, because it has unknown values.
	Uncertain []Disk
}

// Shrink is a disk that is to become smaller.
type Shrink struct {
	From, To Disk
	// Erases is set when the provider puts a blank disk in the slot. Otherwise the apply fails.
	Erases bool
}

// DiskChanges returns what an update of a guest or of a mount point does to disks. It is empty for other changes.
func (r Resource) DiskChanges() DiskChanges {
	var changes DiskChanges
	if r.Type == telmateMount && r.Action == Update {
		return r.mountChanges()
	}
	t, ok := guestTypes[r.Type]
	if !ok || r.Action != Update {
		return changes
	}
	before, after := t.disks(r.Before), t.disks(r.After)
	for i, old := range before.disks {
		current, present := after.find(old.slot)
		if !present && after.positional && len(after.disks) == len(before.disks) {
			current, present = after.disks[i], true
		}
		switch {
		case slices.Contains(after.deleted, old.slot):
		case slices.Contains(after.drives, old.slot) && !slices.Contains(before.drives, old.slot),
			present && before.swapped(old, current):
			changes.Swapped = append(changes.Swapped, old)
		case present && 0 < current.bytes && current.bytes < old.bytes:
			changes.Shrunk = append(changes.Shrunk, Shrink{old, current, t.shrinkErases && old.slot != rootSlot})
		case present || after.partial || slices.Contains(after.ignored, old.slot):
		case after.unknown:
			changes.Uncertain = append(changes.Uncertain, old)
		default:
			changes.Removed = append(changes.Removed, old)
		}
	}
	for _, slot := range after.deleted {
		if old, managed := before.find(slot); managed {
			changes.Removed = append(changes.Removed, old)
		} else if !slices.Contains(before.deleted, slot) {
			changes.Removed = append(changes.Removed, Disk{Slot: r.After.redactor.String(slot), slot: slot})
		}
	}
	r.sideDiskChanges(&changes)
	return changes
}

func (r Resource) disksLost() []Disk {
	if t, ok := guestTypes[r.Type]; ok && (r.Action == Delete || r.Action == Replace) {
		own := slices.DeleteFunc(t.disks(r.Before).disks, func(d Disk) bool { return d.Borrowed })
		return append(own, sideDisks(r.Before)...)
	}
	if r.Type == telmateMount && (r.Action == Delete || r.Action == Replace) {
		var l diskList
		l.addTelmateMount(r.Before, Value{})
		return l.disks
	}
	changes := r.DiskChanges()
	lost := slices.Concat(changes.Removed, changes.Swapped, changes.Blanked)
	for _, shrink := range changes.Shrunk {
		if shrink.Erases {
			lost = append(lost, shrink.From)
		}
	}
	return lost
}

const (
	rootSlot     = "rootfs"
	telmateMount = "proxmox_lxc_disk"
)

// diskList is what one side of a change says about a guest's disks.
type diskList struct {
	disks []Disk
	// ignored slots are left as they are; deleted ones are removed by name.
	ignored, deleted []string
	// drives are the slots of CD-ROM and cloud-init drives. Such a drive detaches a disk that is in its slot.
	drives []string
	// attachesNamedVolume is set where the provider attaches whichever volume the plan names.
	attachesNamedVolume bool
	// partial is set when a disk that is not listed stays attached. unknown is set when it may stay.
	partial, unknown bool
	// positional is set where a slot is only a mount's path, which may change under the same volume.
	positional bool
}

func (l *diskList) find(slot string) (Disk, bool) {
	for _, d := range l.disks {
		if d.slot == slot {
			return d, true
		}
	}
	return Disk{}, false
}

// blocks returns the elements of a list, and notes when they are not known.
func (l *diskList) blocks(list Value) []Value {
	l.unknown = l.unknown || list.Unknown()
	return list.List()
}

// attach adds a disk whose volume may belong to the host, or to a guest other than vmid.
func (l *diskList) attach(slot, size, datastore, volume, vmid Value) {
	l.add(slot, size, datastore, borrowed(volume, vmid))
	if !slot.Unknown() {
		l.disks[len(l.disks)-1].volume = volume.Text()
	}
}

func (l *diskList) add(slot, size, datastore Value, borrowed bool) {
	if slot.Unknown() {
		l.unknown = true
		return
	}
	d := Disk{
		Slot: slot.Plain(), Datastore: datastore.Public(), Borrowed: borrowed,
		slot: slot.Text(), datastore: datastore.Text(), bytes: ParseSize(size.Text()),
	}
	if size.Plain() != redact.Mask {
		d.Bytes = d.bytes
	}
	l.disks = append(l.disks, d)
}

// saved records the backup setting of the disks from index n on. byDefault applies if the plan has no setting.
func (l *diskList) saved(n int, setting Value, byDefault bool) {
	for i := n; i < len(l.disks); i++ {
		text := setting.Text()
		l.disks[i].unsaved = text == "false" || text == "0" || text == "" && !byDefault
	}
}

// ParseSize reads 40, "40G", "20480M" or "1.5T", and returns 0 for anything else. A bare number is in GiB.
func ParseSize(s string) int64 {
	s = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(s)), "B"), "I")
	shift := 30
	if n := len(s); n > 0 {
		if i := strings.IndexByte("KMGT", s[n-1]); i >= 0 {
			s, shift = s[:n-1], 10*(i+1)
		}
	}
	size, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	size = math.Ldexp(size, shift)
	if err == nil && 0 < size && size < math.MaxInt64 {
		return int64(size)
	}
	return 0
}
