package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestInterruptions(t *testing.T) {
	made, err := plan.Read(strings.NewReader(expand(corpus.Plan(
		edit("VE_vm.reboots", "update", "{'cpu':[{'cores':2}]}", "2", "4"),
		edit("VE_vm.waits", "update", "{'cpu':[{'cores':2}],'reboot_after_update':false}", "2", "4"),
		edit("VE_vm.off", "update", "{'cpu':[{'cores':2}],'started':false}", "2", "4"),
		edit("VE_vm.starts", "update", "{'started':false}", "false", "true"),
		edit("VE_vm.tagged", "update", "{'tags':['x']}", "x", "y"),
		edit("proxmox_vm_qemu.stops", "update", "{'vm_state':'running'}", "running", "stopped"),
		edit("other_thing.a", "update", "{'started':true}", "true", "false"),
		create("VE_vm.template", "{'template':true}"),
	))), plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := Interruptions(made),
		[]string{expand("VE_vm.reboots"), "proxmox_vm_qemu.stops"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
