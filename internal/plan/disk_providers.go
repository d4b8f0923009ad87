package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var volumeOwner = regexp.MustCompile(`\b(?:vm|subvol)-(\d+)-disk-\d+[.\w]*$`)

func literal(s string) Value { return Value{raw: s} }

// borrowed reports whether a volume is the host's or another guest's.
func borrowed(volume, vmid Value) bool {
	if id, _ := vmid.Int(); onHost(volume) || id <= 0 || strings.Contains(volume.Text(), "-"+vmid.Text()+"-disk-") {
		return onHost(volume)
	}
	return volumeOwner.MatchString(volume.Text())
}

func onHost(volume Value) bool { return strings.HasPrefix(volume.Text(), "/") }

func noDisks(Value) diskList { return diskList{} }

// sideBlocks describe the volumes that are destroyed with a VM, although they are in no disk slot.
// Without its TPM state, a VM cannot unlock what it has encrypted.
var sideBlocks = []struct {
	block, slot string
	// fixed are the settings that can change only by creating a new, empty volume.
	fixed []string
}{
	{"efi_disk", "efidisk0", []string{"file_format", "pre_enrolled_keys", "type"}},
	{"efidisk", "efidisk0", []string{"efitype", "pre_enrolled_keys"}},
	{"tpm_state", "tpmstate0", []string{"version"}},
}

func (l *diskList) addSideDisks(blocks Value, slot string) {
	for _, d := range blocks.List() {
		l.add(literal(slot), Value{}, firstSet(d.Get("datastore_id"), d.Get("storage")), false)
	}
}

// sideDisks returns a VM's EFI disk, TPM state and unused disks.
func sideDisks(vm Value) []Disk {
	var l diskList
	for _, side := range sideBlocks {
		l.addSideDisks(vm.Get(side.block), side.slot)
	}
	for _, d := range vm.Get("unused_disk").List() {
		l.add(literal("unused"+d.Get("slot").Public()), Value{}, d.Get("storage"), false)
		l.disks[len(l.disks)-1].unsaved = true
	}
	return l.disks
}

func bpgVMDisks(vm Value) (l diskList) {
	for _, d := range l.blocks(vm.Get("disk")) {
		n := len(l.disks)
		l.attach(d.Get("interface"), d.Get("size"), d.Get("datastore_id"), d.Get("path_in_datastore"), vm.Get("vm_id"))
		l.saved(n, d.Get("backup"), true)
	}
	l.drives = []string{vm.Get("cdrom", "interface").Text(), vm.Get("initialization", "interface").Text()}
	l.drives = slices.DeleteFunc(l.drives, func(slot string) bool { return slot == "" })
	return l
}

// bpgCloneDisks reads a cloned_vm. A key that leaves its disk map is only no longer managed. Only delete.disk
// removes a disk.
func bpgCloneDisks(vm Value) diskList {
	l := diskList{partial: true, attachesNamedVolume: true, drives: vm.Get("cdrom").Keys()}
	for _, slot := range vm.Get("disk").Keys() {
		d := vm.Get("disk", slot)
		if d.Get("media").Text() == "cdrom" {
			l.drives = append(l.drives, slot)
			continue
		}
		l.add(literal(slot), d.Get("size_gb"), d.Get("datastore_id"), false)
		l.saved(len(l.disks)-1, d.Get("backup"), true)
		l.disks[len(l.disks)-1].volume = d.Get("file").Text()
	}
	for _, slot := range vm.Get("delete", "disk").List() {
		l.deleted = append(l.deleted, slot.Text())
	}
	return l
}

// bpgContainerDisks reads a bpg container. It keeps its root disk whatever the code says. A bind mount is not a disk.
func bpgContainerDisks(ct Value) diskList {
	l := diskList{ignored: []string{rootSlot}, positional: true}
	for _, d := range ct.Get("disk").List() {
		l.add(literal(rootSlot), d.Get("size"), d.Get("datastore_id"), false)
	}
	for _, m := range l.blocks(ct.Get("mount_point")) {
		if volume := m.Get("volume"); !onHost(volume) {
			n := len(l.disks)
			l.attach(m.Get("path"), m.Get("size"), datastoreOf(volume), volume, ct.Get("vm_id"))
			l.saved(n, m.Get("backup"), false)
		}
	}
	return l
}

// datastoreOf returns "ceph" of "ceph:vm-100-disk-1".
func datastoreOf(volume Value) Value {
	datastore, _, _ := strings.Cut(volume.Public(), ":")
	return literal(datastore)
}

// telmateVMDisks reads both of Telmate's syntaxes, because a VM may move from one to the other.
func telmateVMDisks(vm Value) (l diskList) {
	perBus := map[string]int{}
	for _, d := range l.blocks(vm.Get("disk")) {
		slot, kind := d.Get("slot"), d.Get("type").Text()
		switch kind {
		case "cdrom", "cloudinit":
			continue
		case "ignore":
			l.ignored = append(l.ignored, slot.Text())
			continue
		case "ide", "sata", "scsi", "virtio":
			// Version 2 names the bus, and numbers the disks itself unless told.
			n, numbered := slot.Int()
			if !numbered {
				n = int64(perBus[kind])
			}
			perBus[kind]++
			slot = literal(kind + strconv.FormatInt(n, 10))
		}
		switch {
		case d.Get("media").Text() == "cdrom":
		case d.Get("passthrough").Bool():
			l.addPassthrough(slot, d, d.Get("disk_file"))
		default:
			n := len(l.disks)
			l.attach(slot, d.Get("size"), d.Get("storage"), d.Get("volume"), vm.Get("vmid"))
			l.saved(n, d.Get("backup"), true)
		}
	}
	for _, bus := range []string{"ide", "sata", "scsi", "virtio"} {
		for _, slots := range l.blocks(vm.Get("disks", bus)) {
			l.addTelmateSlots(slots)
		}
	}
	return l
}

func (l *diskList) addTelmateSlots(slots Value) {
	for _, slot := range slots.Keys() {
		if slots.Get(slot, "ignore").Bool() {
			l.ignored = append(l.ignored, slot)
		}
		for _, d := range l.blocks(slots.Get(slot, "disk")) {
			l.add(literal(slot), d.Get("size"), d.Get("storage"), false)
			l.saved(len(l.disks)-1, d.Get("backup"), true)
		}
		for _, d := range l.blocks(slots.Get(slot, "passthrough")) {
			l.addPassthrough(literal(slot), d, d.Get("file"))
		}
	}
}

// addPassthrough adds a disk that is never the VM's own: a host's device, or a volume that exists already.
func (l *diskList) addPassthrough(slot, disk, file Value) {
	l.add(slot, disk.Get("size"), disk.Get("storage"), true)
	if !slot.Unknown() {
		l.disks[len(l.disks)-1].volume = file.Text()
		l.disks[len(l.disks)-1].passedThrough = true
	}
}

func telmateLXCDisks(ct Value) diskList {
	l := diskList{ignored: []string{rootSlot}, attachesNamedVolume: true}
	for _, d := range ct.Get("rootfs").List() {
		l.add(literal(rootSlot), d.Get("size"), d.Get("storage"), false)
		l.disks[len(l.disks)-1].volume = d.Get("volume").Text()
	}
	for _, m := range l.blocks(ct.Get("mountpoint")) {
		l.addTelmateMount(m, ct.Get("vmid"))
	}
	return l
}

func (l *diskList) addTelmateMount(m, vmid Value) {
	if onHost(m.Get("volume")) || onHost(m.Get("storage")) {
		return
	}
	slot := m.Get("slot")
	if !slot.Unknown() {
		slot.raw = "mp" + slot.Text()
	}
	n := len(l.disks)
	l.attach(slot, m.Get("size"), m.Get("storage"), m.Get("volume"), vmid)
	// The provider never sends backup=1, whatever the code says, and Proxmox leaves a mount point out by default.
	l.saved(n, Value{}, false)
}

func telmateGuestDisks(ct Value) diskList {
	l := diskList{ignored: []string{rootSlot}}
	for _, d := range ct.Get("root_mount").List() {
		l.add(literal(rootSlot), d.Get("size"), d.Get("storage"), false)
	}
	for _, m := range l.blocks(ct.Get("mount")) {
		if m.Get("type").Text() != "bind" {
			n := len(l.disks)
			l.add(m.Get("slot"), m.Get("size"), m.Get("storage"), false)
			l.saved(n, m.Get("backup"), true)
		}
	}
	for _, slots := range l.blocks(ct.Get("mounts")) {
		for _, slot := range slots.Keys() {
			for _, d := range l.blocks(slots.Get(slot, "data")) {
				l.add(literal(slot), d.Get("size"), d.Get("storage"), false)
				l.saved(len(l.disks)-1, d.Get("backup"), true)
			}
		}
	}
	return l
}
