package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

var guestRules = []Rule{
	{
		ID: "pve-to-template", Severity: Confirm, Lowest: Confirm, check: eachChange(toTemplate),
		Summary: "An update turns a guest into a template",
		Explanation: "The guest is stopped and its disks become read-only. Proxmox cannot undo this. The service " +
			"backs the guest up first.",
	},
	{
		ID: "pve-import-hardware", Severity: Confirm, Lowest: Confirm, check: eachChange(importChangesHardware),
		Summary: "An import also changes a guest's firmware or hardware",
		Explanation: "The provider resets every setting that the code leaves out. For example, a UEFI VM can become " +
			"a BIOS VM that does not boot. The service backs the guest up first.",
	},
	{
		ID: "pve-protected", Severity: Warn, check: eachChange(protected),
		Summary: "The plan destroys a protected guest",
		Explanation: "Proxmox refuses, so the apply fails partway, and bpg/proxmox leaves the guest shut down. Turn " +
			"`protection` off in a separate apply first.",
	},
	{
		ID: "pve-force-create", Severity: Warn, check: eachChange(forceCreate),
		Summary: "A new guest may overwrite an existing one",
		Explanation: "With Telmate's `force_create` (`force` on `proxmox_lxc`), an existing guest with the same VMID " +
			"is stopped and overwritten. The plan shows only a create.",
	},
}

func toTemplate(_ *review, r *plan.Resource) Finding {
	if r.Alteration != plan.BecomesTemplate {
		return Finding{}
	}
	return loss(r, "is stopped and turned into a template. That cannot be undone.").on("template").
		fix("To keep", noun(r)+", leave `template` off, and make the template from a clone of it.")
}

func importChangesHardware(rv *review, r *plan.Resource) Finding {
	if r.Alteration != plan.ImportChangesHardware {
		return Finding{}
	}
	var shown []plan.Attribute
	var blocks []string
	for _, e := range r.HardwareEdits() {
		shown = append(shown, e.Shown())
		blocks = append(blocks, e.Top)
	}
	blocks = slices.Compact(blocks)
	f := loss(r, "is imported, and then its firmware or hardware is changed:", differences(shown)+".")
	f.Stake = stakeOf(shown)
	return f.on(blocks[0]).
		fix("To leave", noun(r), "as it is, write the values that it has into the code, or add",
			some(blocks, code), "to `lifecycle.ignore_changes`.").
		paste(inside(r, rv.ignoreChanges(r, blocks)))
}

func protected(_ *review, r *plan.Resource) Finding {
	if r.Guest == nil || !destroys(r) || !r.Before.Get("protection").Bool() {
		return Finding{}
	}
	outcome := "The apply will fail."
	if r.Type == bpgVM || r.Type == bpgContainer {
		outcome = "The apply will shut it down, fail, and leave it off."
	}
	return about(r, "is protected against the destroy that is planned.", outcome).on("protection").
		fix("To destroy it, first set `protection = false` and apply that change on its own.")
}

func forceCreate(_ *review, r *plan.Resource) Finding {
	attribute := "force_create"
	if r.Type == telmateLXC {
		attribute = "force"
	}
	if r.Guest == nil || !creates(r) || !r.After.Get(attribute).Bool() {
		return Finding{}
	}
	f := about(r, "has", code(attribute), "on: if a guest has its VMID already, that guest is stopped and overwritten.")
	return f.on(attribute).fix("Remove", code(attribute)+". To manage an existing guest, import it.")
}
