package record

import (
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
)

func TestWhichChangesCreateAMissingGuest(t *testing.T) {
	lost := Missing{Address: "vm.web", Guest: &plan.Guest{Name: "web01", VMID: "1201"}}
	in := &Plan{FormerAddresses: map[string][]string{"module.a.vm.web": {"vm.old", "vm.web"}}}
	create := func(address, name, vmid string) plan.Change {
		return plan.Change{Address: address, Action: plan.Create, Guest: &plan.Guest{Name: name, VMID: vmid}}
	}
	for name, c := range map[string]struct {
		change plan.Change
		want   bool
	}{
		"at its address":           {create("vm.web", "other", "9"), true},
		"at a moved address":       {create("module.a.vm.web", "other", "9"), true},
		"with its VMID and name":   {create("vm.new", "web01", "1201"), true},
		"with its name, any VMID":  {create("vm.new", "web01", ""), true},
		"over its half-made one":   {plan.Change{Address: "vm.new", Action: plan.Replace, MovedFrom: "vm.web"}, true},
		"with only its VMID":       {create("vm.new", "db01", "1201"), false},
		"with only its name":       {create("vm.new", "web01", "1300"), false},
		"an update at its address": {plan.Change{Address: "vm.web", Action: plan.Update}, false},
		"another resource":         {plan.Change{Address: "file.a", Action: plan.Create}, false},
	} {
		if got := lost.CreatedBy(c.change, in); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
