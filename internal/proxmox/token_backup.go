package proxmox

import "slices"

// JudgeBackupToken returns the concerns about the privileges of planwarden's own token, the most severe first.
// storage is the backup storage, or "".
func JudgeBackupToken(version Version, p Permissions, storage string) (concerns []Concern) {
	add := func(concern Concern) { concerns = append(concerns, concern) }
	if !p.has("VM.Audit") {
		add(lacks(Fatal, "VM.Audit", "the guests", "it cannot find any guest"))
	}
	if !p.has("Datastore.Audit") {
		add(lacks(Warning, "Datastore.Audit", "the storages", "datastores and their space are not checked"))
	}
	if !p.has("Pool.Audit") {
		add(lacks(Warning, "Pool.Audit", "the pools", "a guest's pool is not checked after an apply"))
	}
	if version.major() >= 9 && !p.canQueryAgents() {
		add(lacks(Warning, "VM.GuestAgent.Audit", "the guests", "their agents are not checked after an apply"))
	}
	if storage != "" {
		concerns = slices.Concat(concerns, judgeBackups(p, storage), judgeRestores(version, p, storage))
	} else if p.has("VM.Allocate") {
		const remedy = "Without a backup_storage, planwarden's token only needs to read."
		add(Concern{Warning, "can destroy guests", remedy})
	}
	return mostSevereFirst(concerns)
}

func judgeBackups(p Permissions, storage string) (concerns []Concern) {
	at := "/storage/" + storage
	if !p.has("VM.Backup") {
		const effect = "every apply that needs a backup is refused"
		concerns = append(concerns, lacks(Fatal, "VM.Backup", "the guests", effect))
	} else if !p.on("/vms", "VM.Backup") {
		// A guest that is gone is in no pool, and Proxmox then hides its backups.
		const effect = "the backups of a destroyed guest stay protected until you remove the protection"
		concerns = append(concerns, lacks(Warning, "VM.Backup", "/vms", effect))
	}
	if !p.on(at, "Datastore.AllocateSpace") {
		concerns = append(concerns, lacks(Fatal, "Datastore.AllocateSpace", at, "no backup can be written or listed"))
	}
	if p.on(at, "Datastore.Allocate") {
		text := "has Datastore.Allocate on " + storage + ", so it can delete any backup there"
		concerns = append(concerns, Concern{Warning, text, removeFromRole})
	}
	return concerns
}
