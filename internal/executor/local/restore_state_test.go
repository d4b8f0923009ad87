package local

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/state"
)

// vm is a resource of a state. more is such as `"deposed": "d",`.
func vm(resource string, vmid int, name, more string) string {
	return fmt.Sprintf(`{"mode": "managed", "type": "proxmox_vm_qemu", "name": %q,
		"instances": [{%s "attributes": {"vmid": %d, "name": %q}}]}`, resource, more, vmid, name)
}

func stateOf(t *testing.T, resources ...string) *state.State {
	t.Helper()
	s, err := state.Parse([]byte(`{"version": 4, "resources": [` + strings.Join(resources, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The plan has moved the guest 100 from "old" to "new". Another cluster has a guest 100 too.
func TestWhichEntriesMakeWayForARestoredGuest(t *testing.T) {
	const deposed = `"deposed": "d",`
	namesake := vm("elsewhere", 100, "web", "")
	g := &recovery{co: &planner.Checkout{}, before: stateOf(t, vm("old", 100, "web", ""), namesake)}
	g.entry = g.before.Instances()[0]
	g.Address = g.entry.Address
	g.Original.Identity = identityOf(plan.Stored(g.entry, nil))
	g.wanted.Lost.Address = "proxmox_vm_qemu.new"

	for name, c := range map[string]struct {
		present []string
		want    string
	}{
		"none":                  {[]string{namesake, vm("other", 101, "web", "")}, "[] manage 0"},
		"a renamed replacement": {[]string{vm("new", 100, "renamed", "")}, "[new] manage 100"},
		"one moved once more":   {[]string{vm("newer", 100, "web", "")}, "[newer] manage 100"},
		"one without a guest":   {[]string{vm("new", 0, "web", `"status": "tainted",`)}, "[new] manage 0"},
		"another deposed guest": {[]string{vm("new", 99, "web", deposed)}, "[] manage 0"},
		"the original, deposed": {[]string{vm("new", 101, "web", ""), vm("new", 100, "web", deposed)},
			"[new new] manage 101"},
		"another's VMID by now": {[]string{vm("db", 100, "db", "")},
			"another guest with this VMID, at proxmox_vm_qemu.db"},
		"one at either address": {[]string{vm("old", 102, "web", ""), vm("new", 101, "web", "")}, "two guests"},
	} {
		found, err := g.rivalsIn(stateOf(t, c.present...))
		var names []string
		for _, instance := range found.instances {
			names = append(names, strings.TrimPrefix(instance.Address, "proxmox_vm_qemu."))
		}
		var vmid int64
		if found.guest != nil {
			vmid = found.guest.Identity.VMID
		}
		got := fmt.Sprint(names, " manage ", vmid)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
