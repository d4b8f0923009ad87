package rules

import (
	"fmt"
	"strings"
	"testing"
)

func TestDisksAreMatchedBySlot(t *testing.T) {
	type disk struct{ slot, size int }
	each := func(format string) func(...disk) string {
		return func(disks ...disk) string {
			var blocks []string
			for _, d := range disks {
				blocks = append(blocks, fmt.Sprintf(format, d.slot, d.size))
			}
			return strings.Join(blocks, ",")
		}
	}
	for name, syntax := range map[string]struct {
		address, frame, shrink string
		disks                  func(...disk) string
	}{
		"bpg": {"VE_vm.a", "{'disk':[%s]}", "warn", each("{'interface':'scsi%d','size':%d}")},
		"Telmate flat": {"proxmox_vm_qemu.a", "{'disk':[%s]}",
			"confirm", each("{'slot':'scsi%d','type':'disk','size':'%dG'}")},
		"Telmate nested": {"proxmox_vm_qemu.a", "{'disks':[{'scsi':[{%s}]}]}",
			"confirm", each("'scsi%d':[{'disk':[{'size':'%dG'}]}]")},
		"Telmate 2": {"proxmox_vm_qemu.a", "{'disk':[%s]}",
			"confirm", each("{'slot':%d,'type':'scsi','size':'%dG'}")},
	} {
		a, b, c := disk{0, 10}, disk{1, 200}, disk{2, 30}
		to := func(disks ...disk) []string {
			return []string{change(syntax.address, "update", fmt.Sprintf(syntax.frame, syntax.disks(a, b, c)),
				fmt.Sprintf(syntax.frame, syntax.disks(disks...)))}
		}
		play(t, map[string]scene{
			name + " removed": {
				resources: to(a, c), want: []string{"confirm pve-disk-removed | 200 GB disk `scsi1`"}, never: "scsi2",
			},
			name + " reordered": {resources: to(c, a, b)},
			name + " shrunk": {
				resources: to(a, disk{1, 100}, c),
				want:      []string{syntax.shrink + " pve-disk-shrink | 200 GB disk `scsi1` | 100 GB"},
			},
		})
	}
}

func TestReboots(t *testing.T) {
	const reboots, pending = "warn pve-reboot | may reboot", "warn pve-reboot-pending | may need a manual reboot"
	scenes := map[string]scene{}
	for _, c := range []struct{ resourceType, values, old, replacement, want string }{
		{"VE_vm", "'cpu':[{'cores':2}]", "2", "4", reboots},
		{"VE_vm", "'cpu':[{'cores':2}],'reboot_after_update':false", "2", "4", pending},
		{"VE_vm", "'cpu':[{'cores':2}],'started':false", "2", "4", ""},
		{"VE_vm", "'cpu':[{'cores':2}],'template':true", "2", "4", ""},
		{"VE_vm", "'cpu':[{'hotplugged':2}],'hotplug':'cpu'", "2", "4", ""},
		{"VE_vm", "'memory':[{'dedicated':2}],'hotplug':'1'", "2", "4", ""},
		{"VE_vm", "'memory':[{'dedicated':4}],'hotplug':'1'", "4", "2", reboots},
		{"VE_vm", "'disk':[{'interface':'scsi0','size':2}],'hotplug':'network'", "2", "4", reboots},
		{"VE_vm", "'disk':[{'interface':'scsi0','datastore_id':'x'}]", "x", "y", reboots},
		{"VE_vm", "'disk':[]", "[]", "[{'interface':'scsi0','aio':'native','size':1}]", ""},
		{"VE_vm", "'node_name':'x','migrate':true", "x", "y", ""},
		{"VE_vm", "'agent':[{'trim':null}]", "null", "false", ""},
		{"VE_container", "'initialization':[{'hostname':'x'}]", "x", "y", reboots},
		{"VE_container", "'cpu':[{'cores':2}]", "2", "4", ""},
		{"proxmox_vm_qemu", "'cores':2", "2", "4", reboots + " | automatic_reboot_severity"},
		{"proxmox_vm_qemu", "'cpu':[{'cores':2}],'automatic_reboot':false", "2", "4", pending + " | error"},
		{"proxmox_vm_qemu", "'cpu':[{'cores':2}],'power_state':'stopped'", "2", "4", ""},
		{"proxmox_vm_qemu", "'cpu':[{'limit':2}]", "2", "4", ""},
		{"proxmox_vm_qemu", "'memory':2,'hotplug':'disk,memory'", "2", "4", ""},
		{"proxmox_vm_qemu", "'boot':'c'", "'c'", "null", ""},
		{"proxmox_lxc", "'memory':2", "2", "4", ""},
	} {
		s := scene{resources: []string{edit(c.resourceType+".a", "update", "{"+c.values+"}", c.old, c.replacement)}}
		if c.want != "" {
			s.want = []string{c.want}
		}
		scenes[c.resourceType+" "+c.values] = s
	}
	three := scene{}
	for i, name := range []string{"a", "b", "c"} {
		three.resources = append(three.resources,
			edit("VE_vm."+name, "update", vm(name, i+1, "'cpu':[{'cores':6}]"), "6", "8"))
		three.want = append(three.want, name+" (VM | may reboot: `cpu[0].cores`: `6` → `8`")
	}
	scenes["each guest is named"] = three
	play(t, scenes)
}

func TestIdentity(t *testing.T) {
	twoClusters := func(second string) string {
		provider := func(alias, host string) string {
			return "'proxmox." + alias + "':{'name':'proxmox','alias':'" + alias +
				"','full_name':'bpg/proxmox','version_constraint':'0.1.0'," +
				"'expressions':{'endpoint':{'constant_value':'https://" + host + ":8006'}}}"
		}
		return "'configuration':{'provider_config':{" + provider("a", "one") + "," + provider("b", second) +
			"},'root_module':{'resources':[" +
			"{'address':'VE_vm.a','provider_config_key':'proxmox.a'},{'address':'VE_vm.b'," +
			"'provider_config_key':'proxmox.b'}]}}"
	}
	twins := []string{create("VE_vm.a", vm("a", 1, withAddress("10.0.0.1"))),
		create("VE_vm.b", vm("b", 1, withAddress("10.0.0.1")))}
	onVLAN := func(name string, vlan int) string {
		return create("VE_vm."+name, vm(name, vlan, withAddress("10.0.0.1"),
			fmt.Sprintf("'network_device':[{'bridge':'vmbr0','vlan_id':%d}]", vlan)))
	}
	forgotten := change("proxmox_vm_qemu.a", "forget", "{'vmid':1}", "null")
	play(t, map[string]scene{
		"two new guests": {
			resources: twins, want: []string{"block pve-vmid-conflict VE_vm.b | `VE_vm.a`",
				"warn pve-ip-conflict VE_vm.b | `10.0.0.1`"},
		},
		"on two clusters": {resources: twins, top: twoClusters("two")},
		"one from the environment": {
			resources: twins, top: strings.Replace(twoClusters("two"), "'endpoint'", "'other'", 1),
		},
		"two logins to one cluster": {
			resources: twins, top: twoClusters("one"), want: []string{"pve-vmid-conflict", "pve-ip-conflict"},
		},
		"on two VLANs":           {resources: []string{onVLAN("a", 1), onVLAN("b", 2)}},
		"on a VLAN and untagged": {resources: []string{onVLAN("a", 0), onVLAN("b", 2)}},
		"a VMID that Proxmox chose": {
			resources: []string{keep("proxmox_vm_qemu.a", "{'vmid':0,'id':'pve/qemu/7'}"),
				create("proxmox_lxc.b", "{'vmid':7}"), create("proxmox_lxc.c", "{'vmid':0}")},
			want: []string{"block pve-vmid-conflict proxmox_lxc.b"},
		},
		"the VMID of a forgotten guest": {
			resources: []string{forgotten, create("VE_vm.b", vm("b", 1))},
			want:      []string{"block pve-vmid-conflict | keeps running"},
		},
		"a move between providers": {
			resources: []string{forgotten,
				change("VE_vm.b", "no-op", vm("b", 1), vm("b", 1), "'importing':{'id':'1'}")},
		},
		"a destroyed guest's VMID": {
			resources: []string{remove("VE_vm.a", vm("a", 1)), create("VE_container.b", "{'vm_id':1}")},
			want:      []string{"destroy", "warn pve-vmid-conflict"},
		},
		"addresses that are swapped": {
			resources: []string{edit("proxmox_lxc.a", "update", "{'network':[{'ip':'10.0.0.1/8'}]}", ".1/", ".2/"),
				edit("proxmox_lxc.b", "update", "{'network':[{'ip':'10.0.0.2/8'}]}", ".2/", ".1/")},
			want: []string{"pve-network-change", "pve-network-change"},
		},
		"force_create": {
			resources: []string{create("proxmox_vm_qemu.a", "{'force_create':true}"),
				keep("proxmox_vm_qemu.b", "{'force_create':true}")},
			want: []string{"warn pve-force-create proxmox_vm_qemu.a"},
		},
		"protection comes off too late": {
			resources: []string{edit("proxmox_lxc.a", replace, "{'protection':true}", "true", "false", byTaint)},
			want:      []string{"replace", "warn pve-protected | apply that change on its own"},
		},
	})
}

func TestRanges(t *testing.T) {
	const ranges = "proxmox: {vmid_range: '100-199, 300', ip_ranges: [10.0.0.0/25, 10.0.1.10-20]}"
	const pools = "proxmox: {pools: [tf]}"
	legacy := vm("a", 5, withAddress("10.9.9.9"))
	play(t, map[string]scene{
		"inside": {policy: ranges, resources: []string{
			create("proxmox_vm_qemu.a", "{'vmid':300,'ipconfig2':'gw=10.9.0.1,ip=10.0.0.127/24,ip6=fd00::1/64'}"),
			create("proxmox_lxc.b", "{'vmid':100,'network':[{'ip':'10.0.1.20/24'},{'ip':'dhcp'}]}"),
		}},
		"outside": {
			policy: ranges, resources: []string{create("proxmox_lxc_guest.a",
				"{'guest_id':200,'networks':[{'net3':[{'ipv4':[{'address':'10.0.0.128/24'}]}]}]}")},
			want: []string{"block pve-vmid-range | `200`", "block pve-ip-range | `10.0.0.128`"},
		},
		"an older guest": {policy: ranges, resources: []string{edit("VE_vm.a", "update", legacy, "'a'", "'b'")}},
		"an import": {
			policy: ranges, resources: []string{change("VE_vm.a", "no-op", legacy, legacy, "'importing':{'id':'5'}")},
			want: []string{"warn pve-vmid-range", "warn pve-ip-range"},
		},
		"a secret address": {
			policy: ranges, resources: []string{create("proxmox_vm_qemu.a", "{'vmid':100,'ipconfig2':'ip=10.7.7.7/24'}",
				"'after_sensitive':{'ipconfig2':true}")},
			want: []string{"pve-ip-range"}, never: "10.7.7.7",
		},
		"leaving the pool": {
			policy: pools, resources: []string{edit("proxmox_lxc.a", "update", "{'pool':'tf'}", "tf", "prod")},
			want: []string{"block pve-pool | `prod`", "warn pve-backup-reduced"},
		},
		"a type without a pool": {
			policy: pools, resources: []string{create("proxmox_vm.a", "{}")},
			want: []string{"pve-pool | `proxmox_pool_membership`"},
		},
		"an unknown pool": {
			policy: pools, resources: []string{create("VE_vm.a", "{}", "'after_unknown':{'pool_id':true}")},
		},
		"a membership by reference": {
			policy: pools, resources: []string{create("VE_vm.a", "{}"), create("VE_vm.b", "{}"),
				create("proxmox_pool_membership.m", "{'pool_id':'tf'}", "'after_unknown':{'vm_id':true}")},
			top: "'configuration':{'root_module':{'resources':[{'address':'proxmox_pool_membership.m'," +
				"'expressions':{'vm_id':{'references':['VE_vm.a.id']}}}]}}",
			want: []string{"pve-pool VE_vm.b | no pool"},
		},
		"a membership in another pool": {
			policy: pools, resources: []string{keep("VE_vm.a", vm("a", 1)),
				create("VE_pool_membership.m", "{'pool_id':'prod','vm_id':1}")},
			want: []string{"pve-pool VE_pool_membership.m"},
		},
	})
}

func TestCloudInit(t *testing.T) {
	qemu := func(more string) []string {
		return []string{create("proxmox_vm_qemu.a", "{'os_type':'cloud-init',"+more+"}")}
	}
	snippet := []string{create("VE_file.a", "{'datastore_id':'nfs','source_raw':[{'file_name':'a.yaml'}]}")}
	uploads := func(provider string) string {
		return configured(provider, "'resources':[{'address':'VE_file.a','provider_config_key':'proxmox'}]")
	}
	const token = "'api_token':{'references':['var.t']}"
	play(t, map[string]scene{
		"version 2 without a drive": {
			resources: qemu("'cloudinit_cdrom_storage':null"),
			want:      []string{"warn pve-cloudinit-drive | cloudinit_cdrom_storage = "},
		},
		"version 2 with one": {resources: qemu("'cloudinit_cdrom_storage':'lvm'")},
		"no disks at all":    {resources: qemu("'disks':[]"), want: []string{"pve-cloudinit-drive | disks {"}},
		"an image": {
			resources: append(qemu("'disks':[{'sata':[{'sata1':[{'cdrom':[{'iso':'a.iso'}]}]}]}]"),
				keep("proxmox_cloud_init_disk.a", "{}")),
		},
		"the drive is taken away": {
			resources: []string{edit("proxmox_vm_qemu.a", "update",
				"{'ciuser':'a','disk':[{'slot':'ide2','type':'cloudinit'}]}", "cloudinit", "cdrom")},
			want: []string{"pve-cloudinit-drive"},
		},
		"Windows": {
			resources: []string{create("VE_vm.a", "{'operating_system':[{'type':'win11'}],"+withAddress("10.0.0.1")+
				"}")}, want: []string{"info pve-windows-cloudinit"},
		},
		"a snippet and a token":    {resources: snippet, top: uploads(token), want: []string{"warn pve-snippets-ssh"}},
		"a snippet and a password": {resources: snippet, top: uploads("'password':{'references':['var.p']}")},
		"a dynamic ssh block": {
			resources: snippet, top: uploads(token),
			files: map[string]string{"a.tf": remote + "provider 'proxmox' {\n dynamic 'ssh' {\n}\n}"},
		},
		"an ISO": {
			resources: []string{create("VE_file.a", "{'source_file':[{'path':'a.iso'}]}")}, top: uploads(token),
		},
		"a storage without snippets": {
			resources: append(snippet, keep("proxmox_storage_nfs.s", "{'id':'nfs','content':['iso']}")),
			top:       uploads("'ssh':[{'agent':{'constant_value':true}}]"),
			want:      []string{"pve-snippets-ssh | does not allow snippets"},
		},
	})
}

func TestCluster(t *testing.T) {
	acl := func(role, path string) string {
		return create("proxmox_acl.a", "{'role_id':'"+role+"','path':'"+path+"'}")
	}
	role := func(privilege string) string { return "{'role_id':'R','privileges':['VM.Audit','" + privilege + "']}" }
	guest := keep("VE_vm.a", vm("web", 1, "'network_device':[{'bridge':'vmbr1'}]"))
	play(t, map[string]scene{
		"an auditor": {resources: []string{acl("PVEAuditor", "/")}},
		"an admin of one pool": {
			resources: []string{acl("Administrator", "/pool/tf"), create("VE_role.r", role("VM.Allocate"))},
		},
		"backup storage": {
			resources: []string{acl("PVEDatastoreAdmin", "/storage/pbs-local")},
			want:      []string{"warn pve-broad-acl | delete backups"},
		},
		"other storage": {resources: []string{acl("PVEDatastoreAdmin", "/storage/local")}},
		"a custom role": {
			resources: []string{keep("VE_role.r", role("Sys.Modify")), acl("R", "/")},
			want:      []string{"pve-broad-acl proxmox_acl.a | datacenter"},
		},
		"a role that gains power": {
			resources: []string{change("VE_role.r", "update", role("a"), role("Sys.Modify"))},
			want:      []string{"pve-access-lost", "pve-broad-acl VE_role.r | `Sys.Modify`"},
		},
		"a role on one node": {
			resources: []string{create("VE_role.r", role("Sys.Modify")), acl("R", "/nodes/pve01")},
		},
		"a user's own ACL": {
			resources: []string{create("VE_user.u", "{'acl':[{'path':'/','role_id':'PVEAdmin','propagate':true}]}")},
			want:      []string{"pve-broad-acl VE_user.u"},
		},
		"a Ceph pool goes": {
			resources: []string{guest, remove("proxmox_ceph_pool.p", "{'name':'ceph'}")},
			want: []string{"block pve-storage-destroy | data in the pool is lost | used by web (VM 1",
				"confirm destroy"},
		},
		"an ISO is no storage": {
			resources: []string{remove("proxmox_storage_iso.i", "{}")}, want: []string{"destroy"},
		},
		"a bridge goes": {
			resources: []string{guest, remove("VE_network_linux_bridge.b", "{'name':'vmbr1','node_name':'pve01'}")},
			want:      []string{"destroy", "warn pve-network-destroy | used by web"},
		},
		"on another node": {
			resources: []string{guest, remove("VE_network_linux_bridge.b", "{'name':'vmbr1','node_name':'pve02'}")},
			want:      []string{"destroy", "pve-network-destroy"}, never: "web",
		},
		"an applier runs again": {
			resources: []string{change("proxmox_sdn_applier.a", replace, "{}", "{}", byTriggers)},
			want:      []string{"replace"},
		},
		"the network's applier": {
			resources: []string{change("proxmox_network_applier.a", replace, "{}", "{}", byTriggers)},
			want:      []string{"replace"},
		},
		"a new Ceph pool": {
			resources: []string{create("proxmox_ceph_pool.p", "{}")}, want: []string{"warn pve-day-zero"},
		},
		"joining a cluster": {
			resources: []string{create("terraform_data.join", "{}")},
			top: "'configuration':{'root_module':{'resources':[{'address':'terraform_data.join'," +
				"'provisioners':[{'type':'remote-exec'}]}]}}",
			files: map[string]string{
				"a.tf": remote + "resource 'terraform_data' 'join' {\n provisioner 'remote-exec' {\n" +
					" inline = ['pvecm status', 'pvecm add ${var.first}']\n}\n}",
			},
			want: []string{"pve-day-zero | `pvecm add` | a.tf:5"},
		},
	})
}
