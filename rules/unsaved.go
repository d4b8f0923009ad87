package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// resetsDisks reports whether bpg/proxmox will make a VM's disks exactly those of the code.
func resetsDisks(r *plan.Resource) bool {
	return r.Type == bpgVM && r.Action == plan.Update && touches(r, "disk")
}

// unmanaged returns the disks that an update detaches though the plan does not show them.
func (x *Inspection) unmanaged(r *plan.Resource) []cluster.Disk {
	if _, found := x.found(r); !found || !resetsDisks(r) || r.After.Get("disk").Unknown() {
		return nil
	}
	var slots []string
	for _, d := range managedDisks(r) {
		slot, _, _ := d.Place()
		slots = append(slots, slot)
	}
	return x.snapshot.Configs[oldVMID(r)].Unmanaged(slots)
}

func managedDisks(r *plan.Resource) []plan.Disk {
	return slices.Concat(r.GuestBefore().Disks(), r.GuestAfter().Disks())
}

// disksAtRisk returns the disks that the plan says are lost, or may be.
func disksAtRisk(r *plan.Resource) []plan.Disk {
	return slices.Concat(r.DisksLost, diskChanges(r).Uncertain)
}

// possibleLosses returns the possible losses that must be checked again at the apply, because the cluster may not have
// answered, or may change.
func (x *Inspection) possibleLosses() (possibleLosses []cluster.PossibleLoss) {
	for _, r := range x.touched {
		switch {
		case x.elsewhere(r):
		case resetsDisks(r) && !slices.Contains(x.losing, r):
			possible := cluster.PossibleLoss{Loss: x.lossOf(r)}
			possible.Disks = []string{"the unmanaged disks"}
			for _, d := range managedDisks(r) {
				possible.Managed = append(possible.Managed, d.Slot)
			}
			possibleLosses = append(possibleLosses, possible)
		case newVMID(r) != 0 && forceCreate(nil, r).Message != "":
			other := plan.Guest{Kind: r.Guest.Kind, VMID: planned(r).VMID}
			possibleLosses = append(possibleLosses, cluster.PossibleLoss{Loss: cluster.Loss{
				Address: r.Address, Type: r.Type, Label: "the guest that " + r.Address + " overwrites",
				Action: plan.Create, Guest: other, VMID: newVMID(r),
			}})
		}
	}
	return possibleLosses
}

func sameSlot(live cluster.Disk) func(plan.Disk) bool {
	return func(d plan.Disk) bool {
		slot, _, _ := d.Place()
		return slot == live.Slot || slot == live.Path && slot != ""
	}
}

func (x *Inspection) shownDisk(d cluster.Disk) plan.Disk {
	return plan.Disk{Slot: d.Slot, Datastore: x.Plan.Redact(d.Datastore)}
}

func (x *Inspection) detached(r *plan.Resource) Finding {
	if _, read := x.snapshot.Configs[oldVMID(r)]; resetsDisks(r) && !read {
		return x.skip("disks that were attached by hand")
	}
	var disks []plan.Disk
	for _, d := range x.unmanaged(r) {
		disks = append(disks, x.shownDisk(d))
	}
	if len(disks) == 0 {
		return Finding{}
	}
	return about(r, "loses attached disks that are not in the code:", DescribeDisks(disks...)+".").on("disk").
		fix("To keep a disk, add a `disk` block with the same `interface`, `datastore_id` and `size`.")
}

// unsaved returns the lost disks that a backup leaves out. The cluster's settings take precedence over the plan's.
func (x *Inspection) unsaved(r *plan.Resource) (disks []plan.Disk) {
	var live []cluster.Disk
	if _, found := x.found(r); found {
		live = x.snapshot.Configs[oldVMID(r)].Disks
	}
	for _, d := range disksAtRisk(r) {
		i := slices.IndexFunc(live, func(l cluster.Disk) bool { return sameSlot(l)(d) })
		if !d.Borrowed && (i < 0 && d.Unsaved() || i >= 0 && !live[i].Saved) {
			disks = append(disks, d)
		}
	}
	if r.Guest == nil || !destroys(r) {
		live = x.unmanaged(r)
	}
	for _, d := range live {
		if !d.Saved && !slices.ContainsFunc(disksAtRisk(r), sameSlot(d)) {
			disks = append(disks, x.shownDisk(d))
		}
	}
	return disks
}

func (x *Inspection) excluded(r *plan.Resource) Finding {
	disks := x.unsaved(r)
	if _, read := x.snapshot.Configs[oldVMID(r)]; !read && x.backedUp(r) {
		x.skip("which disks a backup leaves out, beyond what the code says")
	}
	if len(disks) == 0 {
		return Finding{}
	}
	remedy := "To save the data, turn the disk's `backup` on in a separate apply, or copy the data first. " +
		"An unused disk must be attached to be backed up."
	if r.Type == telmateLXC || r.Type == telmateDisk {
		remedy = "This provider does not send `backup = true` to Proxmox. " +
			"To save the data, turn the mount point's backup on in Proxmox itself, or copy the data first."
	}
	return about(r, "loses data that a backup leaves out:", DescribeDisks(disks...)+".").fix(remedy)
}
