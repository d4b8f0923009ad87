package proxmox_test

import (
	"cmp"
	"maps"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestAReplaceIsRefusedForWhatItsTokenMayNotCreate(t *testing.T) {
	const vm, container = "proxmox_virtual_environment_vm", "proxmox_virtual_environment_container"
	const pool, unprivileged = `"pool_id":"tf",`, `"pool_id":"tf","unprivileged":true,`
	card := func(settings string) string { return pool + `"network_device":[{` + settings + `}]` }
	for name, c := range map[string]struct {
		kind, after, version string
		grants               fake.Grants
		want                 string
	}{
		"its own bridge": {kind: vm, after: card(`"bridge":"vmbr0","vlan_id":20`)},
		"another bridge": {
			kind: vm, after: card(`"bridge":"vmbr1"`), want: "SDN.Use on /sdn/zones/localnetwork/vmbr1",
		},
		"before SDN.Use": {kind: vm, after: card(`"bridge":"vmbr1"`), version: "7.4.3"},
		"a VNet": {
			kind: vm, after: card(`"bridge":"dmz"`), grants: fake.Grants{"/sdn/zones/z/dmz": "SDN.Use"},
		},
		"a granted VLAN":  {kind: vm, after: card(`"bridge":"vmbr2","vlan_id":20`)},
		"another VLAN":    {kind: vm, after: card(`"bridge":"vmbr2","vlan_id":30`), want: "/vmbr2/30"},
		"out of its pool": {kind: vm, after: `"pool_id":null`, want: "VM.Allocate on /vms"},
		"a startup order": {kind: vm, after: pool + `"startup":[{"order":0,"up_delay":-1}]`, want: "Sys.Modify on /,"},
		"an unset order":  {kind: vm, after: pool + `"startup":[{"order":-1,"up_delay":-1}]`},
		"a tagged VM":     {kind: vm, after: pool + `"tags":["a"]`, want: "VM.Config.Options on /vms,"},
		"tags on 9.1":     {kind: vm, after: pool + `"tags":["a"]`, version: "9.1.1"},
		"a tagged clone":  {kind: vm, after: pool + `"tags":["a"],"clone":[{"vm_id":101}]`},

		"a tagged container":  {kind: container, after: unprivileged + `"tags":["a"]`, want: "for its tags"},
		"a container's order": {kind: container, after: unprivileged + `"startup":[{"order":1}]`},
		"privileged":          {kind: container, after: pool + `"unprivileged":false`, want: "a privileged container"},
		"privileged on 8":     {kind: container, after: pool + `"unprivileged":false`, version: "8.4.1"},
		"nesting":             {kind: container, after: unprivileged + `"features":[{"nesting":true,"mount":[]}]`},
		"keyctl": {
			kind: container, after: unprivileged + `"features":[{"keyctl":true}]`, want: "root@pam",
		},
		"a bind mount": {
			kind: container, after: unprivileged + `"mount_point":[{"volume":"/a"}]`, want: "a bind",
		},
		"granted tags": {
			kind: container, after: unprivileged + `"tags":["a"]`, grants: fake.Grants{"/vms": "VM.Config.Options"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			pve := fake.New(t, cmp.Or(c.version, "9.2.3"))
			pve.Put(fake.Guest{VMID: 101, Name: "a", Pool: "tf"})
			grants := fake.Grants{
				"/pool/tf": fake.Writing, "/sdn/zones/localnetwork/vmbr0": "SDN.Use",
				"/sdn/zones/localnetwork/vmbr2/20": "SDN.Use",
			}
			maps.Copy(grants, c.grants)
			text := strings.NewReplacer("TYPE", c.kind, "AFTER", c.after).Replace(`{"format_version":"1.2",
				"resource_changes":[{"address":"TYPE.a","mode":"managed","type":"TYPE","name":"a",
					"provider_name":"registry.opentofu.org/bpg/proxmox","change":{"actions":["delete","create"],
					"before":{"vm_id":101,"pool_id":"tf"},"after":{"vm_id":101,AFTER}}}],
				"configuration":{"provider_config":{"proxmox":{"name":"proxmox",
					"full_name":"registry.opentofu.org/bpg/proxmox"}},
					"root_module":{"resources":[{"address":"TYPE.a","provider_config_key":"proxmox"}]}}}`)
			_, x := inspection(t, []byte(text), pve)
			needs := x.Judge(nil).Needs
			got := connect(t, pve, grants).UnmetRights(t.Context(), proxmox.BPG, needs)
			if len(needs) != 1 || len(got) != min(1, len(c.want)) || !strings.Contains(strings.Join(got, ""), c.want) {
				t.Errorf("want %q, got %q for %+v", c.want, got, needs)
			}
		})
	}
}
