package plan

import (
	"slices"
	"strings"
)

// Alteration is an in-place update that removes no disk from a guest, but that only a backup can undo.
type Alteration string

// The alterations.
const (
	// BecomesTemplate is final: Proxmox cannot turn a template back into a guest.
	BecomesTemplate Alteration = "template"
	// ImportChangesHardware means that an import also changes the guest's firmware or hardware.
	// Neither the code nor an earlier state records what the guest had.
	ImportChangesHardware Alteration = "imported_hardware"
)

func (r *Resource) alteration() Alteration {
	switch {
	case r.Guest == nil || r.Action != Update:
		return ""
	case r.After.Get("template").Bool() && !r.Before.Get("template").Bool():
		return BecomesTemplate
	case r.Imported && len(r.HardwareEdits()) > 0:
		return ImportChangesHardware
	}
	return ""
}

// hardware has the top-level attributes, of all guest types, that describe firmware or devices.
var hardware = strings.Fields(`
	acpi amd_sev arch args audio_device bios boot boot_order cdrom cores cpu cpu_type device_passthrough disk disks
	efi_disk efidisk hostpci kvm kvm_arguments machine memory mount mount_point mountpoint mounts network
	network_device network_interface networks numa operating_system pci pcis qemu_os rng root_mount rootfs
	scsi_hardware scsihw serial serial_device sockets tpm_state usb usbs vcpus vga virtiofs watchdog`)

// bookkeeping lists the attributes in hardware blocks that only the provider uses.
var bookkeeping = []string{"id", "key", "import_from", "linked_disk_id", "path_in_datastore", "template_file_id"}

// HardwareEdits returns what an update changes in a guest's firmware and devices.
func (r *Resource) HardwareEdits() []Edit {
	return slices.DeleteFunc(r.Edits(), func(e Edit) bool {
		// An import leaves null what it does not read, and the plan then fills in the default.
		unread := e.Old.Null() && !e.Added && e.Top != e.Name
		return !slices.Contains(hardware, e.Top) || slices.Contains(bookkeeping, e.Name) || unread || e.New.Unknown()
	})
}
