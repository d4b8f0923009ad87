package proxmox_test

import (
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestWhetherATokenMayRestoreAGuestThatIsGone(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.AddStorage(pbs, ceph)
	vm := map[string]string{"scsi0": "ceph-vm:vm-100-disk-0", "net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0"}
	pve.Put(
		fake.Guest{VMID: 100, Pool: "terraform", Config: vm},
		fake.Guest{VMID: 101, Config: vm},
		fake.Guest{VMID: 102, Pool: "terraform", Container: true},
		fake.Guest{VMID: 103, Pool: "terraform", Container: true, Config: map[string]string{"unprivileged": "1"}},
	)
	on := func(paths ...string) fake.Grants {
		grants := fake.Grants{"/": fake.Reading}
		for _, path := range paths {
			grants[path] = fake.Writing
		}
		return grants
	}
	inPool := on("/pool/terraform", "/storage/ceph-vm", "/sdn")
	for name, c := range map[string]struct {
		vmid   int64
		grants fake.Grants
		want   bool
	}{
		"in its pool":               {100, inPool, true},
		"outside the pool":          {101, inPool, false},
		"a privileged container":    {102, inPool, false},
		"an unprivileged container": {103, inPool, true},
		"on all guests":             {101, on("/vms", "/storage", "/sdn"), true},
		"on its own path alone":     {101, on("/vms/101", "/storage", "/sdn"), false},
		"on another storage":        {100, on("/vms", "/storage/other", "/sdn"), false},
		"on no bridge":              {100, on("/vms", "/storage"), false},
	} {
		client := connect(t, pve, c.grants)
		guests, err := client.Guests(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := client.MayRestore(t.Context(), guests[c.vmid]); got != c.want || err != nil {
			t.Errorf("%s: got %t, %v", name, got, err)
		}
	}
}

func TestAReplacementIsKeptFromStartingWithItsNode(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.Put(fake.Guest{VMID: 100, Name: "web", Config: map[string]string{"onboot": "1"}})
	id := proxmox.Identity{VMID: 100, Kind: plan.VM, Name: "web"}
	if err := connect(t, pve, everywhere).KeepOff(t.Context(), id); !proxmox.NeedsRoot(err) {
		t.Errorf("a token that only backs up got %v", err)
	}
	err := connect(t, pve, fake.Grants{"/": fake.Writing}).KeepOff(t.Context(), id)
	if g, _ := pve.Guest(100); err != nil || g.Config["onboot"] != "0" {
		t.Errorf("got %+v, %v", g, err)
	}
}
