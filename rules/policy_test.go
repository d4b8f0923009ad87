package rules

import (
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

func TestPolicyMistakes(t *testing.T) {
	const custom = "custom: [{id: a, message: m, when: %}]"
	when := func(expression string) string { return strings.Replace(custom, "%", "'"+expression+"'", 1) }
	for text, want := range map[string]string{
		"severity: {destroi: block}": "" +
			`rules.severity: there is no rule "destroi"; the nearest is "destroy"`,
		"severity: {replace: warn}": "" +
			"rules.severity.replace: cannot be lower than confirm",
		"severity: {replace: fatal}":    "not a severity",
		"severity: {replace: 3}":        "not a severity",
		"disposable: [proxmox_vm_qemu]": "rules.disposable[0]: proxmox_vm_qemu is a guest",
		"disposable: [a, module.m.proxmox_lxc.*]": "" +
			"rules.disposable[1]: module.m.proxmox_lxc.* is a guest",
		"unstable: [content]":                               "names no attribute",
		"exceptions: [{rule: drift}]":                       "rules.exceptions[0]: has no reason",
		"exceptions: [{reason: r}]":                         "names no rule",
		"exceptions: [{rule: drif, reason: r}]":             `rules.exceptions[0].rule: there is no rule "drif"`,
		"exceptions: [{rule: destroy, reason: r}]":          "always needs a confirmation",
		"exceptions: [{rule: drift, root: '[', reason: r}]": "rules.exceptions[0].root: ",
		"proxmox: {vmid_range: 9-1}": "" +
			"rules.proxmox.vmid_range: \"9-1\" ends before it begins",
		"proxmox: {vmid_range: 1..9}":                             "not a range of VMIDs",
		"proxmox: {ip_ranges: [10.0.0.1, '10.0.0.1-fd00::1']}":    "rules.proxmox.ip_ranges[1]: ",
		"proxmox: {pools: ['']}":                                  "rules.proxmox.pools[0]: is empty",
		"custom: [{id: drift, message: m, when: 'true'}]":         "rules.custom[0].id: there is a rule drift already",
		"custom: [{id: a, when: 'true'}]":                         "has no message",
		"custom: [{id: a, message: m}]":                           "has no condition",
		when("guest.cores >"):                                     "rules.custom[0].when: Syntax error",
		when("guest.corse > 1"):                                   "the variables are after, before, change.action",
		when("guest.cores"):                                       "gives int, not true or false",
		when(`guest.name.matches("(")`):                           "rules.custom[0].when: ",
		when("true" + strings.Repeat(" && true", 600)):            "size exceeds limit",
		when("true") + "\nseverity: {a: off, pve-reboot: block}":  "",
		when("true") + "\nexceptions: [{rule: a, reason: since}]": "",
	} {
		var p Policy
		err := yaml.UnmarshalWithOptions([]byte(text), &p, yaml.Strict())
		if err == nil {
			err = p.Validate()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
	if got := policyOf(t, "disposable: []").PlanOptions().Disposable; len(got) > 0 {
		t.Errorf("an empty list gives %v", got)
	}
}

func TestExceptions(t *testing.T) {
	forced := []string{create("module.m['a'].proxmox_vm_qemu.x[0]", "{'force_create':true}"),
		create("proxmox_vm_qemu.y", "{'force_create':true}")}
	except := func(more string) string { return "exceptions: [{rule: pve-force-create, reason: r, " + more + "}]" }
	y, both := []string{"proxmox_vm_qemu.y"}, []string{"x[0]", "proxmox_vm_qemu.y"}
	play(t, map[string]scene{
		"every instance": {resources: forced, policy: except("address: module.m.proxmox_vm_qemu.x"), want: y},
		"a pattern":      {resources: forced, policy: except("address: module.*"), want: y},
		"not a prefix":   {resources: forced, policy: except("address: proxmox_vm_qemu"), want: both},
		"this root":      {resources: forced, policy: except("root: lab/*"), in: Input{Root: "lab/a"}},
		"another root":   {resources: forced, policy: except("root: lab/*"), in: Input{Root: "prod"}, want: both},
		"never of a loss": {
			resources: []string{change("VE_vm.a", "update", vm("a", 1), "{}")},
			policy:    "exceptions: [{rule: pve-disk-removed, reason: r}]", want: []string{"confirm pve-disk-removed"},
		},
		"from block back to confirm": {
			resources: []string{remove("a.b", "{}"), remove("a.c", "{}")},
			policy:    "{severity: {destroy: block}, exceptions: [{rule: destroy, address: a.b, reason: r}]}",
			want:      []string{"block destroy a.c", "confirm destroy a.b"},
		},
		"a guest is never disposable": {
			resources: []string{remove("a.b", "{}"), remove("VE_vm.a", "{}")}, policy: "disposable: ['*']",
			want: []string{"confirm destroy VE_vm.a"},
		},
	})
}

func TestCustomRules(t *testing.T) {
	resources := []string{
		create("VE_vm.big",
			vm("big", 1, "'memory':[{'dedicated':32768}],'cpu':[{'cores':4,'sockets':2}],'tags':['prod'],"+
				"'password':'CANARY'", withAddress("10.0.0.1"))),
		create("VE_vm.small", vm("small", 2, "'memory':[{'dedicated':512}],'tags':null"),
			"'after_unknown':{'pool_id':true}"),
		keep("VE_vm.old", vm("old", 3, "'memory':[{'dedicated':65536}]")),
		create("local_file.a", "{}"),
	}
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	big := []string{"block own VE_vm.big | Too much. Ask first."}
	scenes := map[string]scene{}
	for when, want := range map[string][]string{
		"guest.memory_mb > 16384 && guest.cores == 8 && guest.disk_gb == 40": big,
		"after.memory[0].dedicated > 1024.5":                                 big,
		"'10.0.0.1' in guest.ips && change.action == 'create'":               big,
		"change.type.endsWith('_vm') && !has(after.tags)":                    {"block own VE_vm.small"},
		"size(before) > 0 || root != '.'":                                    nil,
		"after.pool_id != 'tf'": {
			"warn own VE_vm.small | known only after the apply"},
		"after.name > 1": {"block own \n" +
			" | failed on `VE_vm.big` | another type"},
		"timestamp(after.password) > timestamp(0)":         {"block own \n | failed on"},
		strings.Repeat(ten+".all(x, ", 6) + "x >= 0))))))": {"block own \n | more than 100000 steps"},
	} {
		policy := "custom:\n- id: own\n  severity: block\n  message: Too much.\n  fix: Ask first.\n  when: |\n    " +
			when
		scenes[when] = scene{resources: resources, policy: policy, want: want, never: "CANARY"}
	}
	play(t, scenes)
}
