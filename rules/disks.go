package rules

import (
	"cmp"

	"github.com/planwarden/planwarden/internal/plan"
)

var diskRules = []Rule{
	{
		ID: "pve-disk-removed", Severity: Confirm, check: diskRemoved,
		Summary: "An update removes a disk from a guest",
		Explanation: "The plan shows only an update, but the guest loses the disk. This includes moving a disk to " +
			"another slot, putting another volume or a CD-ROM in its slot, and recreating the EFI disk or TPM state. " +
			"No policy can lower this finding. If the disks are unknown until the apply, it is a warning.",
	},
	{
		ID: "pve-disk-shrink", Severity: Warn, check: diskShrink,
		Summary: "An update makes a disk smaller",
		Explanation: "Proxmox cannot shrink a disk. With bpg/proxmox, the apply fails and the data stays. " +
			"Telmate/proxmox swaps in an empty disk, which always needs a confirmation.",
	},
}

// diskAttributes are where the guest types keep their disks.
var diskAttributes = []string{
	"disk", "disks", "delete", "mount_point", "mountpoint", "mount", "mounts", "rootfs", "root_mount",
	"efi_disk", "efidisk", "tpm_state",
}

func diskChanges(r *plan.Resource) plan.DiskChanges {
	if len(r.DisksLost) == 0 && r.Type != telmateDisk && !touches(r, diskAttributes...) {
		return plan.DiskChanges{}
	}
	return r.DiskChanges()
}

// diskAttribute returns the attribute in which r's disks change.
func diskAttribute(r *plan.Resource) string {
	for _, name := range diskAttributes {
		if touches(r, name) {
			return name
		}
	}
	return ""
}

func diskRemoved(rv *review) (findings []Finding) {
	for _, r := range rv.changed {
		disks := diskChanges(r)
		if len(disks.Removed) > 0 {
			f := loss(r, "loses its", DescribeDisks(disks.Removed...)+",",
				"although the plan shows only an update in place.")
			findings = append(findings, f.fix("To keep a disk, leave it in the code, in the same slot."))
		}
		if len(disks.Swapped) > 0 {
			f := loss(r, "loses its", DescribeDisks(disks.Swapped...)+":", "something else is put in the same slot.")
			findings = append(findings, f.on(diskAttribute(r)).
				fix("To keep a disk, leave its volume as it is, and give the new volume or drive a free slot."))
		}
		if len(disks.Blanked) > 0 {
			f := loss(r, "loses its", DescribeDisks(disks.Blanked...)+":", "the new settings need a new, empty volume.",
				"Boot entries and keys that are stored there are lost.")
			findings = append(findings, f.on(diskAttribute(r)).fix("To keep it, undo the change to its settings."))
		}
		if len(disks.Uncertain) > 0 {
			f := about(r, "may lose its", DescribeDisks(disks.Uncertain...)+":",
				"its disks are known only after the apply.")
			findings = append(findings, f.as(Warn).on(diskAttribute(r)).
				fix("First apply the resources that the disks depend on, and then plan again."))
		}
	}
	return findings
}

func diskShrink(rv *review) (findings []Finding) {
	for _, r := range rv.changed {
		for _, shrink := range diskChanges(r).Shrunk {
			disk, smaller := DescribeDisks(shrink.From), cmp.Or(shrink.To.Size(), "a smaller size")
			f := about(r, "cannot shrink its", disk, "to", smaller+":", "the apply will fail, and the data stays.")
			if shrink.Erases {
				f = loss(r, "loses its", disk+":", "to shrink it to", smaller+",",
					"the provider puts a blank disk in its place.")
			}
			findings = append(findings, f.on(diskAttribute(r)).fix(
				"Set the size back to", cmp.Or(shrink.From.Size(), "what it was")+".",
				"To get a smaller disk, add a new disk and copy the data."))
		}
	}
	return findings
}
