package e2e

import (
	"fmt"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestTheClusterIsAskedJustBeforeAReplace(t *testing.T) {
	t.Parallel()
	d := quietDatacenterWith(t, setup{roots: []string{"web"}, embedded: true}, "")
	d.service.start()
	d.pve.Put(proxmox.Guest{VMID: 1201, Name: "web01"})
	const stateOnly = `"before":{"name":"web01","vm_state":"running"},"after":{"name":"web01"}`
	replace := &recording{
		plan:  string(corpus.Load(t, "bpg-clone-source-replace").JSON),
		after: corpus.Plan(corpus.Resource("proxmox_vm_qemu.app", "update", stateOnly)),
	}
	r := d.open(d.files("web", replace))
	confirm := r.confirm()

	const unreachable = 595
	d.pve.Refuse(unreachable, proxmox.Resources)
	r.refused(confirm, "cluster does not answer", "No route to host")
	d.pve.Refuse(0, proxmox.Resources)
	d.pve.Remove(9001)
	r.refused(confirm+" --no-backup", "the template 9001 does not exist")
	r.status("plan", "failure")
	if d.applies(replace) > 0 || len(d.pve.Archives(1201)) > 0 {
		t.Fatal("the apply began")
	}

	// Who goes without a backup has accepted the loss.
	d.pve.Refuse(unreachable, proxmox.Resources)
	r.say(testbed.Operator, "/plan")
	r.applied(r.confirm()+" --no-backup", "pve-never-settles", `vm_state = "running"`)
}

func TestTwoRequestsForOneGuestDoNotCollide(t *testing.T) {
	t.Parallel()
	d := quietDatacenterWith(t, setup{roots: []string{"a", "b"}, embedded: true}, "")
	d.service.start()
	create := recorded(t, "bpg-vmid-exists")
	twin := d.open(d.files("a", create))
	twin.planned()
	rival := d.open(d.files("b", create))
	link := func(r *request) string { return fmt.Sprintf("!%d]", r.number) }
	wantNone(t, d.open(d.files("a", create)).planned("claims the same VMID", link(rival)), link(twin))
}
