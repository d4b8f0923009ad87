package proxmox_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestTheLastBackupIsOfTheSameGuest(t *testing.T) {
	vm := func(uuid, mac string) fake.Guest {
		config := map[string]string{"smbios1": "uuid=" + uuid, "net0": "virtio=BC:24:11:00:00:" + mac}
		return fake.Guest{VMID: 100, Name: "web", Config: config}
	}
	container := func(mac string) fake.Guest {
		config := map[string]string{"net0": "name=eth0,hwaddr=BC:24:11:00:00:" + mac}
		return fake.Guest{VMID: 100, Name: "web", Container: true, Config: config}
	}
	const others, unknown = -1, -2
	original, replacement := vm("aa", "01"), vm("bb", "01")
	for name, c := range map[string]struct {
		present fake.Guest
		// archived has the guest in each backup, newest first. want is an index into it.
		archived   []fake.Guest
		unreadable bool
		want       int
	}{
		"unchanged":               {present: original, archived: []fake.Guest{original, original}},
		"with a new MAC address":  {present: vm("aa", "02"), archived: []fake.Guest{original}},
		"restored over another":   {present: original, archived: []fake.Guest{replacement, original}, want: 1},
		"replaced":                {present: replacement, archived: []fake.Guest{original}, want: others},
		"a container after a VM":  {present: container("01"), archived: []fake.Guest{original}, want: others},
		"a container":             {present: container("01"), archived: []fake.Guest{container("01")}},
		"a container is replaced": {present: container("02"), archived: []fake.Guest{container("01")}, want: others},
		"too many to read": {
			present: original, archived: append(slices.Repeat([]fake.Guest{replacement}, 4), original), want: others,
		},
		"unreadable": {present: original, archived: []fake.Guest{original}, unreadable: true, want: unknown},
	} {
		pve := fake.New(t, "9.0.3")
		pve.AddStorage(pbs)
		ids := map[int]string{}
		for i, guest := range c.archived {
			pve.Put(guest)
			ids[i] = pve.AddArchive("pbs", 100, time.Duration(i+1)*time.Hour)
		}
		pve.Put(c.present)
		if c.unreadable {
			pve.Refuse(http.StatusInternalServerError, "GET /nodes/{node}/vzdump/extractconfig")
		}
		questions := cluster.Questions{Backups: []int64{100}, BackupStorage: "pbs"}
		snapshot := connect(t, pve, everywhere).Survey(t.Context(), questions)
		latest, known := snapshot.Latest[100]
		ofOthers := snapshot.OthersArchives[100]
		if latest.ID != ids[c.want] || known == (c.want == unknown) || ofOthers != (c.want == others) {
			t.Errorf("%s: got %q (known: %t), want %q", name, latest.ID, known, ids[c.want])
		}
	}
}
