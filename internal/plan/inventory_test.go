package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

const bpgVM = "proxmox_virtual_environment_vm"

func guestsIn(t *testing.T, planJSON string, secrets ...string) []ManagedGuest {
	t.Helper()
	return read(t, planJSON, Options{Inventory: true, Secrets: secrets}).Inventory.Guests
}

// describe returns each guest on one line.
func describe(guests []ManagedGuest) (lines []string) {
	for _, g := range guests {
		line := fmt.Sprintf("%s %s (%s) %v %d/%d/%d",
			g.Address, g.Name, g.place(), g.IPs, g.Cores, g.MemoryMB, g.DiskGB)
		if g.Vanished {
			line += " vanished"
		}
		if g.Template {
			line += " template"
		}
		lines = append(lines, strings.ReplaceAll(line, "proxmox_virtual_environment_", ""))
	}
	return lines
}

func TestInventoryOfRealPlans(t *testing.T) {
	const (
		web01 = "vm.web01 web01 (VM 1201 on pve01) [10.20.0.121] 2/4096/40"
		app02 = "proxmox_vm_qemu.app02 app02 (VM 1211 on pve01) [10.20.0.131] 2/4096/40"
	)
	want := map[string][]string{
		"bpg-create-clean": nil, "bpg-import-block": nil, "bpg-import-then-replace": nil,
		"bpg-moved-block": {web01}, "bpg-tainted": {web01}, "bpg-disk-grow": {web01},
		"bpg-rename-without-move":  {web01},
		"bpg-drift-deleted-in-gui": {web01 + " vanished"},
		"bpg-noop":                 {"container.dns01 dns01 (container 1250 on pve01) [10.20.0.150] 0/512/8", web01},
		"bpg-removed-block":        {"vm.db01 db01 (VM 1202 on pve01) [10.20.0.122] 2/4096/40", web01},
		"bpg-module-replace": {
			`module.site["shop.eu"].vm.this shop-eu (VM 1241 on pve01) [10.20.0.141] 2/4096/40`,
			`module.site["shop.us"].vm.this shop-us (VM 1242 on pve01) [10.20.0.142] 2/4096/40`,
		},
		"bpg-cloned-vm-replace-shrink": {
			"proxmox_cloned_vm.build01 build01 (VM 1270 on pve01) [] 0/0/40",
			"proxmox_cloned_vm.build02 build02 (VM 1271 on pve01) [] 0/0/40",
		},
		"telmate-drift": {
			"proxmox_vm_qemu.app01 app01 (VM 1210 on pve01) [10.20.0.130] 2/8192/40", app02 + " vanished",
		},
		"telmate-lxc-mountpoint-removed": {
			"proxmox_lxc.cache01 cache01 (container 1260 on pve01) [10.20.0.160] 0/512/58",
		},
	}
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		guests := guestsIn(t, string(c.JSON))
		if lines, known := want[c.Name]; known {
			same(t, "guests", describe(guests), lines)
		}
		for _, g := range guests {
			if g.VMID == "" || g.Node == "" || g.Name == "" {
				t.Errorf("%+v lacks its VMID, node or name", g)
			}
		}
		shown := func(secret string) bool { return strings.Contains(stored(t, guests), secret) }
		if slices.ContainsFunc(c.Secrets, shown) {
			t.Errorf("a secret is in %+v", guests)
		}
	})
}

func TestOnlyWhoAsksGetsAnInventory(t *testing.T) {
	if p := read(t, corpus.Plan(), Options{}); p.Inventory != nil {
		t.Errorf("a review has %+v", p.Inventory)
	}
	same(t, "an empty state's", read(t, corpus.Plan(), Options{Inventory: true}).Inventory, &Inventory{})
}

func TestInventoryHasTheStateBeforeThePlan(t *testing.T) {
	values := func(vmid int) string { return fmt.Sprintf(`{"name":"vm%d","vm_id":%d,"node_name":"n"}`, vmid, vmid) }
	before := func(vmid int) string { return `"before":` + values(vmid) }
	from := func(name string) string { return `"previous_address":"` + bpgVM + "." + name + `"` }
	object := func(address, mode string, vmid int, more string) string {
		return fmt.Sprintf(`{"address":%q,"mode":%q,"type":%q,"values":%s%s}`, address, mode, bpgVM, values(vmid), more)
	}
	prior := `"prior_state":{"values":{"root_module":{"resources":[` +
		object("data."+bpgVM+".read", "data", 110, "") + "," +
		object(bpgVM+".old", "managed", 111, `,"deposed_key":"1a"`) + "," +
		object(bpgVM+".b", "managed", 101, "") + `],"child_modules":[{"child_modules":[{"resources":[` +
		object(`module.m.module.n["CANARY-key"].`+bpgVM+".untargeted", "managed", 112, "") + `]}]}]}}}`
	drift := `"resource_drift":[` + corpus.Resource(bpgVM+".new", "delete", before(105), from("gone")) + "]"
	changes := strings.TrimSuffix(corpus.Plan(
		corpus.Resource(bpgVM+".b", "no-op", before(101), from("a")),
		corpus.Resource(bpgVM+".a", "no-op", before(102)+`,"importing":{"id":"n/102"}`),
		corpus.Resource(bpgVM+".c", "create,forget", before(103)+`,"after":`+values(203)),
		corpus.Resource(bpgVM+".c", "delete", before(104), `"deposed":"2b"`),
		corpus.Resource(bpgVM+".new", "create", `"after":`+values(205)),
		corpus.Resource("proxmox_virtual_environment_pool.p", "no-op", before(106)),
	), "}")
	same(t, "guests", describe(guestsIn(t, changes+","+drift+","+prior+"}", "CANARY-key")), []string{
		"module.m.module.n" + alias(`["CANARY-key"]`) + ".vm.untargeted vm112 (VM 112 on n) [] 0/0/0",
		"vm.a vm101 (VM 101 on n) [] 0/0/0",
		"vm.c vm103 (VM 103 on n) [] 0/0/0",
		"vm.gone vm105 (VM 105 on n) [] 0/0/0 vanished",
	})
}

func TestInventoryOfEachTypeHasNoSecret(t *testing.T) {
	const (
		static = `"initialization":[{"ip_config":[{"ipv4":[{"address":"10.0.0.5/24"}]}]}],` +
			`"ipv4_addresses":[["10.0.0.5"]]`
		sized = `"name":"web","vm_id":1201,"node_name":"n","template":true,"cpu":[{"cores":2,"sockets":2}],` +
			`"memory":[{"dedicated":4096}],"disk":[{"interface":"scsi0","size":8},{"interface":"scsi1","size":2}],` +
			static
	)
	for _, c := range []struct{ kind, values, marks, secret, want string }{
		{bpgVM, sized, "{}", "", "web (VM 1201 on n) [10.0.0.5] 4/4096/10 template"},
		{bpgVM, sized, "true", "", " (VM) [] 0/0/0"},
		{bpgVM, sized, `{"name":true,"cpu":[{"sockets":true}],"disk":[{},{"size":true}]}`, "",
			" (VM 1201 on n) [10.0.0.5] 0/4096/0 template"},
		{bpgVM, sized, `{"initialization":true}`, "4096", "web (VM 1201 on n) [] 4/0/10 template"},
		{bpgVM, sized, "{}", "10.0.0.5", "web (VM 1201 on n) [] 4/4096/10 template"},
		{bpgVM, `"network_device":[{"mac_address":"BC:24:11:00:00:01"}],` +
			`"mac_addresses":["00:00:00:00:00:00","bc:24:11:00:00:01","02:42:00:00:00:01"],` +
			`"ipv4_addresses":[["127.0.0.1"],["10.0.0.7"],["172.17.0.1"]],` +
			`"ipv6_addresses":[["::1"],["fe80::1","fd00::7"],[]]`,
			"{}", "", " (VM) [10.0.0.7 fd00::7] 0/0/0"},
		{"proxmox_vm", `"id":7,"name":"a","cpu":{"cores":3}`, "{}", "", "a (VM 7) [] 3/0/0"},
		{"proxmox_virtual_environment_vm2", `"id":7,"template":true`, "{}", "", " (VM 7) [] 0/0/0 template"},
		{"proxmox_virtual_environment_cloned_vm", `"id":7,"memory":{"size":512},"disk":{"scsi0":{"size_gb":4}}`,
			"{}", "", " (VM 7) [] 0/512/4"},
		{"proxmox_vm_qemu", `"vmid":7,"cores":2,"sockets":2,"ipconfig0":"ip=dhcp","default_ipv4_address":"10.0.0.8"`,
			"{}", "", " (VM 7) [10.0.0.8] 4/0/0"},
		{"proxmox_lxc_guest", `"guest_id":7,"memory":256,"cpu":[{"cores":1}],"template":[{"file":"f"}],` +
			`"root_mount":[{"size":"512M"}],"network":[{"ipv4_address":"10.0.0.9/24"}]`, "{}", "",
			" (container 7) [10.0.0.9] 1/256/1"},
	} {
		change := corpus.Resource(c.kind+".x", "no-op", `"before":{`+c.values+`},"before_sensitive":`+c.marks)
		_, got, _ := strings.Cut(strings.Join(describe(guestsIn(t, corpus.Plan(change), c.secret)), "\n"), ".x ")
		same(t, c.kind+" "+c.marks+c.secret, got, c.want)
	}
}

// The engine's own resource stands in for a guest.
func TestInventoryIsTheSameInEveryKindOfRealPlan(t *testing.T) {
	t.Parallel()
	r := root{t, testbed.Tool(t, "tofu"), t.TempDir()}
	unchanged := object("a") + object("b")
	r.apply(unchanged)
	for _, c := range []struct{ source, flag string }{
		{unchanged, "-target=terraform_data.b"},
		{unchanged + object("new"), "-destroy"},
		{object("a", "count = 1") + object("b", renewed), "-refresh=true"},
		{strings.Replace(stateOnly, "data.b", "data.moved", 1) + object("b") + object("imported"), "-refresh=true"},
	} {
		r.write(c.source)
		if out, err := r.run("plan", "-out=plan", c.flag); err != nil {
			t.Fatal(out)
		}
		out, _ := r.run("show", "-json", "plan")
		var got []string
		for _, guest := range guestsIn(t, strings.ReplaceAll(out, "terraform_data", "proxmox_vm")) {
			got = append(got, guest.Address)
		}
		same(t, c.flag+" of "+c.source, got, []string{"proxmox_vm.a", "proxmox_vm.b"})
	}
}
