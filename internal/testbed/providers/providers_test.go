package providers_test

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/providers"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// TestInstall is what `make test-providers` runs first, so that it says only once why it cannot go on.
func TestInstall(t *testing.T) { providers.Mirror(t) }

// lab is an example whose guest has been created and written to.
type lab struct {
	*providers.Root
	providers.Example
	t   *testing.T
	pve *proxmox.Server
	// token applies. Both have the roles that the manual gives.
	token, planToken string
}

func onEveryExample(t *testing.T, test func(*testing.T, lab)) {
	providers.Mirror(t)
	for _, example := range providers.Examples {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			pve := providers.NewCluster(t)
			tokens := pve.DocumentedTokens(t, proxmox.EngineRoles, example.Provider.Roles)
			l := lab{providers.NewRoot(t, pve, example.Files()), example, t, pve, tokens["apply"], tokens["plan"]}
			l.Must(l.token, "apply", "-auto-approve")
			g := l.guest()
			for _, slot := range example.Slots {
				g.Data[slot] = "the data of " + slot
			}
			pve.Put(g)
			test(t, l)
		})
	}
}

func (l lab) guest() proxmox.Guest {
	l.t.Helper()
	g, exists := l.pve.Guest(l.VMID)
	if !exists {
		l.t.Fatalf("there is no guest %d", l.VMID)
	}
	return g
}

func TestAGuestIsCreatedUpdatedReplacedAndDestroyed(t *testing.T) {
	t.Parallel()
	onEveryExample(t, func(t *testing.T, l lab) {
		created := l.guest()
		if !created.Running || created.Pool != "terraform" || !created.Container && created.Config["bios"] != "ovmf" {
			t.Errorf("created %+v", created)
		}
		for _, slot := range l.Slots {
			if created.Config[slot] == "" {
				t.Errorf("it has no %s: %v", slot, created.Config)
			}
		}
		l.WantPlan(l.token, "No changes")

		l.Must(l.token, "apply", "-auto-approve", "-var=memory=4096")
		if g := l.guest(); !strings.Contains(g.Config["memory"], "4096") || !maps.Equal(g.Data, created.Data) {
			t.Errorf("updated to %+v", g)
		}

		l.Must(l.token, "apply", "-auto-approve", "-var=release=13")
		if g := l.guest(); len(g.Data) > 0 || g.Config["net0"] == created.Config["net0"] || !g.Running {
			t.Errorf("replaced by %+v", g)
		}

		l.Must(l.token, "destroy", "-auto-approve", "-var=release=13")
		if _, exists := l.pve.Guest(l.VMID); exists || len(l.pve.Denied()) > 0 {
			t.Errorf("after the destroy it exists: %v, and the cluster denied %q", exists, l.pve.Denied())
		}
	})
}

func TestAReplaceWhoseCreateFailsLosesTheGuest(t *testing.T) {
	t.Parallel()
	onEveryExample(t, func(t *testing.T, l lab) {
		l.pve.Fail(proxmox.Creating, l.VMID, "no space left on device")
		l.WantFailure(l.token, "no space left on device", "apply", "-auto-approve", "-var=release=13")
		if g, exists := l.pve.Guest(l.VMID); exists {
			t.Errorf("there is still %+v", g)
		}
		l.WantPlan(l.token, "1 to add, 0 to change, 0 to destroy")
	})
}

func TestAReplacementThatCannotStartIsLeftHalfMade(t *testing.T) {
	t.Parallel()
	onEveryExample(t, func(t *testing.T, l lab) {
		l.pve.Fail(proxmox.Starting, l.VMID, "cannot allocate memory")
		if l.Name == "telmate-container" {
			// proxmox_lxc does not wait for the start, so it misses the failure.
			l.Must(l.token, "apply", "-auto-approve", "-var=release=13")
		} else {
			l.WantFailure(l.token, "cannot allocate memory", "apply", "-auto-approve", "-var=release=13")
			l.WantPlan(l.token, "is tainted", "-var=release=13")
		}
		if g := l.guest(); g.Running || len(g.Data) > 0 {
			t.Errorf("there is %+v", g)
		}
	})
}

func TestProtectionStopsADestroyAndAPurgeFollowsOne(t *testing.T) {
	t.Parallel()
	onEveryExample(t, func(t *testing.T, l lab) {
		g := l.guest()
		g.Config["protection"] = "1"
		l.pve.Put(g)
		l.WantFailure(l.token, "protect", "destroy", "-auto-approve")
		if kept := l.guest(); !maps.Equal(kept.Data, g.Data) {
			t.Errorf("there is %+v", kept)
		}

		delete(g.Config, "protection")
		l.pve.Put(g)
		l.pve.AddEntries(proxmox.HAResources, proxmox.Entry{"sid": g.ServiceID(), "state": "started"})
		l.pve.AddEntries(proxmox.BackupJobs, proxmox.Entry{"id": "nightly", "vmid": "100," + strconv.Itoa(l.VMID)})
		if l.Name == "bpg-container" {
			// bpg purges only VMs.
			l.WantFailure(l.token, "used in HA resources", "destroy", "-auto-approve")
			return
		}
		if l.Provider == providers.Telmate {
			l.WantFailure(l.token, "(/, Sys.Console)", "destroy", "-auto-approve")
			l.token = l.pve.AddToken("svc@pve!ha", proxmox.Grants{"/": proxmox.Writing + " Sys.Audit Sys.Console"})
		}
		l.Must(l.token, "destroy", "-auto-approve")
		ha, job := l.pve.Entries(proxmox.HAResources), l.pve.Entries(proxmox.BackupJobs)["nightly"]
		// Telmate removes the HA resource itself, and then destroys without a purge.
		if purged := job["vmid"] == "100"; len(ha) > 0 || purged != (l.Provider == providers.BPG) {
			t.Errorf("HA has %v, and the job %v", ha, job)
		}
	})
}
