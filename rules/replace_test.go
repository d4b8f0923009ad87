package rules

import (
	"fmt"
	"strings"
	"testing"
)

const replace = "delete,create"

// onSnippet is a VM that is replaced because the ID of its snippet turns unknown.
func onSnippet(address, name string, vmid int, more ...string) string {
	return edit(address, replace,
		vm(name, vmid, append(more, "'initialization':[{'user_data_file_id':'local:snippets/a.yaml'}]")...),
		"'user_data_file_id':'local:snippets/a.yaml'", "",
		"'after_unknown':{'initialization':[{'user_data_file_id':true}]}",
		"'replace_paths':[['initialization',0,'user_data_file_id']]")
}

func TestCascades(t *testing.T) {
	const snippet = "{'id':'local:snippets/a.yaml','node_name':'pve01','source_raw':[{'data':'a'}]}"
	newText := edit("VE_file.init", replace, snippet, "'a'", "'b'", "'replace_paths':[['source_raw',0,'data']]")
	pet := edit("random_pet.a", replace, "{'id':'cat','length':1}", "1", "2", "'replace_paths':[['length']]")
	user := func(address string) string {
		return change(address, replace, "{'in':'x-cat'}", "{}", "'after_unknown':{'in':true}",
			"'replace_paths':[['in']]")
	}
	play(t, map[string]scene{
		"a snippet rebuilds three VMs": {
			resources: []string{newText, onSnippet("VE_vm.a", "a", 1), onSnippet("VE_vm.b", "b", 2),
				onSnippet("module.m['x.y'].VE_vm.c", "c", 3)},
			policy: "disposable: [VE_file]",
			want: []string{
				"confirm replace VE_vm.a | 40 GB disk `scsi0` on `ceph` is lost | follows from `VE_file.init`, " +
					"which is replaced | ignore_changes = [initialization[0].user_data_file_id]",
				"confirm replace VE_vm.b",
				"confirm replace module.m['x.y'].VE_vm.c | `VE_file.init` | # in module.m.VE_vm.c",
				"warn replace-cascade VE_file.init | rebuilds 3 VMs: a (VM 1 on pve01), " +
					"b (VM 2 on pve01) and c (VM 3 on pve01).",
			},
		},
		"a new upstream image": {
			resources: []string{
				edit("proxmox_download_file.debian", replace, "{'id':'local:iso/d.img','size':1}", ":1", ":2",
					"'replace_paths':[['size']]"),
				change("VE_vm.a", replace, "{'disk':[{'interface':'scsi0','file_id':'local:iso/d.img'}]}",
					"{'disk':[{'interface':'scsi0'}]}",
					"'after_unknown':{'disk':[{'file_id':true}]}", "'replace_paths':[['disk',0,'file_id']]"),
			},
			want: []string{"replace proxmox_download_file.debian | overwrite = false",
				"replace VE_vm.a | `proxmox_download_file.debian` | This branch did not cause | Pin the image"},
		},
		"a snippet that is bound to a node": {
			resources: []string{edit("VE_file.init", replace, snippet, "pve01", "pve02",
				"'replace_paths':[['node_name']]"), onSnippet("VE_vm.a", "a", 1, "'migrate':true")},
			want: []string{"replace VE_file.init", "replace VE_vm.a | is lost | `migrate` does not help"},
		},
		"through an output, a local and a variable": {
			resources: []string{pet, user("module.one.x_y.mid"), user("module.two.x_y.end")},
			top: "'configuration':{'root_module':{'module_calls':{" +
				"'one':{'expressions':{'v':{'references':['random_pet.a.id','random_pet.a']}}," +
				"'module':{'outputs':{'o':{'expression':{'references':['x_y.mid.id']}}}," +
				"'resources':[{'address':'x_y.mid','expressions':{'in':{'references':['var.v']}}}]}}," +
				"'two':{'expressions':{'v':{'references':['local.l']}},'module':{'resources':[{'address':'x_y.end'," +
				"'expressions':{'in':{'references':['var.v']}}}]}}}}}",
			files: map[string]string{"main.tf": remote + "locals {\n l = upper(module.one.o)\n}"},
			want: []string{"random_pet.a", "x_y.mid | from `random_pet.a`",
				"x_y.end | from `random_pet.a`, which is replaced, by way of `module.one.x_y.mid`",
				"replace-cascade random_pet.a | 2 resources"},
		},
		"each instance has its own cause": {
			resources: []string{user("a_b.src['p']"), user("a_b.src['q']"), user("x_y.end['q']")},
			top: "'configuration':{'root_module':{'resources':[{'address':'x_y.end'," +
				"'expressions':{'in':{'references':['a_b.src','each.key']}}}]}}",
			want: []string{"src['p']", "src['q']", "x_y.end['q'] | from `a_b.src['q']`"},
		},
		"a trigger": {
			resources: []string{change("terraform_data.rev", "update", "{'input':1}", "{'input':2}"),
				change("x_y.a", replace, "{}", "{}", byTriggers)},
			files: map[string]string{
				"main.tf": remote +
					"resource 'x_y' 'a' {\n lifecycle {\n replace_triggered_by = [terraform_data.rev]\n}\n}",
			},
			want: []string{"replace x_y.a | from `terraform_data.rev`, which changes | main.tf:6"},
		},
		"an unrelated replace is not blamed": {
			resources: []string{pet, user("x_y.a")},
			want:      []string{"random_pet.a", "x_y.a"}, never: "follows from",
		},
	})
}

func TestWaysOut(t *testing.T) {
	const node = "'replace_paths':[['node_name']]"
	a := vm("a", 1)
	failedOver := edit("VE_vm.a", "update", a, "pve01", "pve02")
	const ct = "{'vm_id':5,'node_name':'pve01','disk':[{'size':8,'datastore_id':'lvm'}]," +
		"'mount_point':[{'path':'/data','volume':'ceph:vm-5-disk-1','size':'10G'},{'path':'/bind','volume':'/srv'}]}"
	var fleet []string
	for i := range 3 {
		fleet = append(fleet, edit(fmt.Sprint("VE_vm.a[", i, "]"), replace, vm("a", i+1, "'efi_disk':[{'type':'2m'}]"),
			"2m", "4m", "'replace_paths':[['efi_disk',0,'type']]"))
	}
	lock := func(version string) map[string]string {
		return map[string]string{
			"main.tf": remote, ".terraform.lock.hcl": "provider 'registry.opentofu.org/bpg/proxmox' {\n version = '" +
				version + "'\n}",
		}
	}
	play(t, map[string]scene{
		"another node": {
			resources: []string{edit("VE_vm.a", replace, a, "pve01", "pve02", node)},
			want:      []string{"confirm replace | is lost | `'pve01'` → `'pve02'` | \nmigrate = true"},
			never:     "outside the code",
		},
		"another node by failover": {
			resources: []string{change("VE_vm.a", replace, "{'node_name':'pve02','vm_id':1}",
				"{'node_name':'pve01','vm_id':1}", node)}, top: drifted(failedOver),
			want: []string{"confirm replace | branch did not cause | ignore_changes = [node_name] | migrate",
				"warn drift | by replacing the VM"},
		},
		"a container cannot migrate": {
			resources: []string{edit("VE_container.a", replace, ct, "pve01", "pve02", node)},
			want:      []string{"replace | migrate it in Proxmox first"}, never: "migrate = true",
		},
		"a mount point grows": {
			resources: []string{edit("VE_container.a", replace, ct, "10G", "20G",
				"'replace_paths':[['mount_point',0,'size']]")},
			want: []string{"confirm replace | 8 GB disk `rootfs` on `lvm` and 10 GB disk `/data` on `ceph` are " +
				"lost | pct resize"}, never: "/bind",
		},
		"an import with a clone block": {
			resources: []string{edit("VE_vm.a", replace, vm("a", 1, "'clone':[]"), "[]", "[{'vm_id':9}]",
				"'importing':{'id':'pve01/1'}", "'replace_paths':[['clone']]")},
			files: map[string]string{
				"main.tf": remote +
					"resource 'VE_vm' 'a' {\n lifecycle {\n ignore_changes = [disk[0].size, tags['a']]\n}\n}",
			},
			want: []string{"replace | imported and then replaced | `clone[0].vm_id` | block\n" +
				"ignore_changes = [disk[0].size, tags['a'], clone]"},
		},
		"a new provider replaces every VM": {
			resources: fleet, files: lock("0.2.0"), base: lock("0.1.0"),
			want: []string{"replace", "replace", "replace",
				"warn replace-mass | 3 VMs | `efi_disk.type` | changes their provider",
				"warn provider-upgrade | `0.1.0` to `0.2.0`"},
		},
		"a volume that another VM uses": {
			resources: []string{
				remove("VE_vm.holder", "{'vm_id':7,'disk':[{'interface':'scsi0','size':8,"+
					"'datastore_id':'a'},{'interface':'scsi1','size':500,'datastore_id':'b'}]}"),
				keep("VE_vm.app",
					"{'vm_id':8,'name':'app','disk':[{'interface':'scsi3','path_in_datastore':'vm-7-disk-1'}]}"),
				keep("VE_vm.other",
					"{'vm_id':9,'name':'other','disk':[{'interface':'scsi0','path_in_datastore':'vm-9-disk-0'}]}"),
			},
			want: []string{"confirm destroy | 8 GB disk `scsi0` on `a` and 500 GB disk `scsi1` on `b` | used by app " +
				"(VM 8) as `scsi3` | removed {\n  from = VE_vm.holder\n"},
			never: "other",
		},
		"one instance cannot be removed by a block": {
			resources: []string{change("x_y.a['k']", "delete", "{}", "null", "delete_because_each_key")},
			want:      []string{"destroy | `tofu state rm "}, never: "removed {",
		},
	})
}

func TestRenames(t *testing.T) {
	play(t, map[string]scene{
		"into a module, under another name": {
			resources: []string{remove("VE_vm.a", vm("a", 1)), create("module.m.VE_vm.this", vm("b", 1))},
			want: []string{"destroy VE_vm.a | renamed",
				"warn rename-without-move | moved {\n  from = VE_vm.a\n  to   = module.m.VE_vm.this\n}"},
		},
		"without a VMID": {
			resources: []string{remove("proxmox_lxc.a", "{'hostname':'a','vmid':5}"),
				create("proxmox_lxc.a['x']", "{'hostname':'a'}")},
			want: []string{"destroy", "rename-without-move | to   = proxmox_lxc.a['x']"},
		},
		"another VMID is another guest": {
			resources: []string{remove("VE_vm.a", vm("a", 1)), create("VE_vm.b", vm("a", 2))},
			want:      []string{"destroy"},
		},
		"any resource": {
			resources: []string{
				remove("dns_record.a", "{'id':'1','name':'a','ttl':5}"),
				remove("dns_record.b", "{'id':'2','name':'b','ttl':5}"),
				create("dns_record.c", "{'name':'b','ttl':5}"), create("dns_record.d", "{'name':'d','ttl':5}"),
			},
			want: []string{"destroy", "destroy", "rename-without-move dns_record.b | to   = dns_record.c"},
		},
		"nothing in common": {
			resources: []string{remove("x_y.a", "{'id':'1'}"), create("x_y.b", "{}")}, want: []string{"destroy"},
		},
		"a count list shifts": {
			resources: []string{
				keep("VE_vm.n[0]", vm("web", 1)), change("VE_vm.n[1]", "update", vm("old", 2), vm("db", 2)),
				change("VE_vm.n[2]", "delete", vm("db", 3), "null", "delete_because_count_index"),
			},
			want: []string{"destroy VE_vm.n[2]", "rename-without-move | shifted | from = VE_vm.n[0]\n" +
				"  to   = VE_vm.n['web'] | from = VE_vm.n[2]\n  to   = VE_vm.n['db']"},
			never: "old",
		},
		"a guest only changes its name": {resources: []string{change("VE_vm.n[0]", "update", vm("a", 1), vm("b", 1))}},
	})
}

func TestDrift(t *testing.T) {
	state, found := vm("a", 1, "'description':'x'"), vm("a", 1, "'description':'y'")
	inGUI := drifted(change("VE_vm.a", "update", state, found))
	tags := func(address, was, is, planned string, want ...string) scene {
		update := func(before, after string) string {
			return change(address, "update", "{'tags':"+before+"}", "{'tags':"+after+"}")
		}
		return scene{resources: []string{update(is, planned)}, top: drifted(update(was, is)), want: want}
	}
	play(t, map[string]scene{
		"a tag is taken over": tags("VE_vm.a", "['a']", "['a','gui']", "['a','gui','new']"),
		"a tag is dropped":    tags("VE_vm.a", "['a']", "['a','gui']", "['a']", "drift | undoes"),
		"a tag comes back":    tags("proxmox_vm_qemu.a", "'a;b'", "'a'", "'a;b;c'", "drift | overwrites"),
		"Proxmox sorts tags":  tags("proxmox_vm_qemu.a", "'b,a'", "'a;b'", "'b,a,c'"),
		"Telmate's blank tag": tags("proxmox_vm_qemu.a", "''", "' '", "null"),
		"undone": {
			resources: []string{change("VE_vm.a", "update", found, state)}, top: inGUI,
			want: []string{"warn drift | `description`: `'x'` → `'y'`"},
		},
		"taken over or ignored": {resources: []string{edit("VE_vm.a", "update", found, "'a'", "'b'")}, top: inGUI},
		"vanished": {
			resources: []string{create("VE_vm.a", state)}, top: drifted(change("VE_vm.a", "delete", state, "null")),
			want: []string{"warn drift | vanished | another node"},
		},
		"a computed value": {
			resources: []string{change("VE_vm.a", "update", "{'ipv4_addresses':[['b']]}", "{}",
				"'after_unknown':{'ipv4_addresses':true}")},
			top: drifted(change("VE_vm.a", "update", "{'ipv4_addresses':[['a']]}", "{'ipv4_addresses':[['b']]}")),
		},
		"what Telmate reads back": {
			resources: []string{change("proxmox_vm_qemu.a", "update", "{'vm_state':'running'}", "{}")},
			top:       drifted(change("proxmox_vm_qemu.a", "update", "{}", "{'vm_state':'running'}")),
			want:      []string{"info pve-never-settles"},
		},
	})
}

func TestAnIncompleteStateIsNoOutsideEdit(t *testing.T) {
	state := vm("a", 1)
	refreshed := func(old, replacement string, more ...string) ([]string, string) {
		found := strings.Replace(state, old, replacement, 1)
		return []string{change("VE_vm.a", "delete,create", found, state, more...)},
			drifted(change("VE_vm.a", "update", state, found))
	}
	tainted := func(old, replacement, want string, more ...string) scene {
		resources, top := refreshed(old, replacement, append(more, byTaint)...)
		return scene{resources: resources, top: top, want: []string{"confirm replace | " + want}, never: "outside"}
	}
	resources, top := refreshed("true", "false", byRequest)
	play(t, map[string]scene{
		"it never started":        tainted("true", "false", "tainted"),
		"a forcing value differs": tainted("pve01", "pve02", "tainted", "'replace_paths':[['node_name']]"),
		"an added disk is lost": tainted("}]", "},{'interface':'scsi1','size':500,'datastore_id':'ceph'}]",
			"500 GB disk `scsi1`"),
		"not tainted": {resources: resources, top: top, want: []string{"confirm replace", "warn drift | `started`"}},
	})
}

func TestCommandsCanBePasted(t *testing.T) {
	for address, want := range map[string]string{
		"a.b": "`tofu untaint a.b`", "a.b['x y']": "`tofu untaint 'a.b[\"x y\"]'`",
	} {
		if got := (scene{
			resources: []string{change(address, replace, "{}", "{}", byTaint)},
		}).findings(t)[0].Fix; !strings.Contains(got, want) {
			t.Errorf("want %s in: %s", want, got)
		}
	}
}
