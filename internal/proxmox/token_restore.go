package proxmox

import (
	"slices"
	"strings"
)

// lackingForRestore lists the privileges that a token lacks to restore a guest to a free VMID and start it.
func lackingForRestore(version Version, p Permissions, backupStorage string) []string {
	lacking := p.lacking("VM.Allocate", "VM.Config.Disk", "VM.PowerMgmt")
	forDisks := func(at string) bool { return at != "/storage/"+backupStorage }
	if !slices.ContainsFunc(p.where("Datastore.AllocateSpace", trees["Datastore"]...), forDisks) {
		lacking = append(lacking, "Datastore.AllocateSpace on the disks' storages")
	}
	if version.major() >= 8 {
		lacking = append(lacking, p.lacking("SDN.Use")...)
	}
	return lacking
}

// judgeRestores reports whether planwarden's token can restore guests, and which steps it leaves to a user.
func judgeRestores(version Version, p Permissions, backupStorage string) (concerns []Concern) {
	add := func(weight Severity, text, remedy string) { concerns = append(concerns, Concern{weight, text, remedy}) }
	if lacking := lackingForRestore(version, p, backupStorage); len(lacking) > 0 {
		text := "cannot restore a guest, since it lacks " + strings.Join(lacking, ", ")
		if !p.has("VM.Allocate") {
			add(Notable, text+": tickets list the manual steps instead", "")
		} else {
			add(Warning, "can destroy guests but "+text, "Grant those too, or remove VM.Allocate from the role.")
		}
		return concerns
	}
	add(Notable, "can restore guests, and so it could also destroy them", "")
	if p.on("/vms", "VM.Allocate") {
		add(Warning, "can destroy any guest of the cluster", "Grant VM.Allocate on a pool, and not on / or /vms.")
	}
	if !p.on("/", "Sys.Audit") {
		const effect = "a guest's place in HA and in backup jobs is not kept"
		return append(concerns, lacks(Warning, "Sys.Audit", "/", effect))
	}
	var byHand []string
	if !p.on("/", "Sys.Console") {
		byHand = append(byHand, "HA (Sys.Console on /)")
	}
	if !p.has("VM.Replicate") {
		byHand = append(byHand, "replication (VM.Replicate)")
	}
	if !p.on("/", "Sys.Modify") || !p.has("Datastore.Allocate") {
		byHand = append(byHand, "backup jobs (Sys.Modify on /, and Datastore.Allocate)")
	}
	if len(byHand) > 0 {
		add(Notable, "lacks the privileges to put a restored guest back into "+strings.Join(byHand, ", "), "")
	}
	return concerns
}
