package plan

import (
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestDisksLost(t *testing.T) {
	const (
		vm    = "proxmox_virtual_environment_vm.a"
		ct    = "proxmox_virtual_environment_container.a"
		clone = "proxmox_cloned_vm.a"
		qemu  = "proxmox_vm_qemu.a"
		bpg   = `{"disk":[{"interface":"scsi0","size":40}]}`
		flat  = `{"disk":[{"slot":"scsi0","type":"disk","size":"1T"},{"slot":"ide2","type":"cloudinit"}]}`
	)
	nested := func(slot string) string { return `{"disks":[{"scsi":[{"scsi0":[` + slot + `]}]}]}` }
	for name, c := range map[string]struct{ address, actions, before, after, want string }{
		"another slot":        {vm, "update", bpg, `{"disk":[{"interface":"virtio0","size":40}]}`, "scsi0 40 GB"},
		"disks not yet known": {vm, "update", bpg, `{},"after_unknown":{"disk":true}`, ""},
		"a forgotten VM":      {vm, "forget", bpg, `null`, ""},
		"another VM's volume": {vm, "delete",
			`{"vm_id":1,"disk":[{"interface":"scsi0","size":8,` +
				`"path_in_datastore":"vm-1-disk-0"},{"interface":"scsi1","path_in_datastore":"vm-2-disk-0"}]}`, `null`,
			"scsi0 8 GB"},
		"a bind mount": {ct, "delete", `{"disk":[{"size":8}],"mount_point":[{"path":"/a",` +
			`"volume":"/host"},{"path":"/b","volume":"ceph","size":"1500G"}]}`, `null`, "rootfs 8 GB, /b 1500 GB"},
		"another mount path": {ct, "update", `{"mount_point":[{"path":"/a","volume":"ceph","size":"8G"}]}`,
			`{"mount_point":[{"path":"/b","volume":"ceph","size":"8G"}]}`, ""},
		"a mount goes": {ct, "update", `{"mount_point":[{"path":"/a","size":"8G"},{"path":"/b"}]}`,
			`{"mount_point":[{"path":"/b"}]}`, "/a 8 GB"},
		"a clone's key": {clone, "update", `{"disk":{"scsi1":{"size_gb":8}}}`, `{"disk":{}}`, ""},
		"a clone's delete": {clone, "update", `{"disk":{"scsi1":{"size_gb":8}}}`,
			`{"delete":{"disk":["scsi1","scsi2"]}}`, "scsi1 8 GB, scsi2 "},
		"an earlier delete": {clone, "update", `{"delete":{"disk":["scsi1"]}}`,
			`{"name":"x","delete":{"disk":["scsi1"]}}`, ""},
		"the other syntax":     {qemu, "update", flat, nested(`{"disk":[{"size":"1024G"}]}`), ""},
		"a shrink across them": {qemu, "update", flat, nested(`{"disk":[{"size":"512"}]}`), "scsi0 1 TB"},
		"an ignored slot":      {qemu, "update", flat, nested(`{"ignore":true}`), ""},
		"a disk made a CD-ROM": {qemu, "update", flat, nested(`{"cdrom":[{}]}`), "scsi0 1 TB"},
		"version 2": {qemu, "update", `{"disk":[{"type":"scsi","size":"8G"},{"type":"scsi","size":"512M"}]}`,
			`{"disk":[{"type":"scsi","size":"8G"}]}`, "scsi1 512 MB"},
		"a shrunk data mount": {"proxmox_lxc_guest.a", "update", `{"mount":[{"slot":"mp0","size":"8G"}]}`,
			`{"mounts":[{"mp0":[{"data":[{"size":"4G"}]}]}]}`, "mp0 8 GB"},
		"a TPM state": {vm, "delete", `{"efi_disk":[{"datastore_id":"a"}],"tpm_state":[{"datastore_id":"a"}]}`,
			`null`, "efidisk0 , tpmstate0 "},
		"a mount of its own": {"proxmox_lxc_disk.a", "delete", `{"slot":1,"size":"8G","storage":"a"}`,
			`null`, "mp1 8 GB"},
		"a secret size": {vm, "delete", bpg + `,"before_sensitive":{"disk":[{"size":true}]}`, `null`, "scsi0 "},
	} {
		change := read(t, corpus.Plan(corpus.Resource(c.address, c.actions, `"before":`+c.before+`,"after":`+c.after)),
			Options{}).Changes[0]
		var lost []string
		for _, d := range change.DisksLost {
			lost = append(lost, d.Slot+" "+d.Size())
		}
		same(t, name, strings.Join(lost, ", "), c.want)
		same(t, name+": destructive", change.Destructive, c.want != "")
	}
}

func TestLabel(t *testing.T) {
	for want, resource := range map[string]string{
		"app (VM 105 on pve02)": corpus.Resource("proxmox_vm_qemu.a", "delete",
			`"before":{"name":"app","vmid":0,"id":"pve02/qemu/105","target_node":"pve01","current_node":"pve02"}`),
		"old (VM 1 on a)": corpus.Resource("proxmox_virtual_environment_vm.a", "delete,create",
			`"before":{"name":"old","vm_id":1,"node_name":"a"},"after":{"name":"new","vm_id":2}`),
		"proxmox_lxc.a (container)": corpus.Resource("proxmox_lxc.a", "create",
			`"after":{},"after_unknown":{"vmid":true}`),
		"terraform_data.a":                     corpus.Resource("terraform_data.a", "create", ""),
		"terraform_data.a (deposed object 0f)": corpus.Resource("terraform_data.a", "delete", "", `"deposed":"0f"`),
	} {
		same(t, "label", read(t, corpus.Plan(resource), Options{}).Changes[0].Label(), want)
	}
}
