package e2e

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/web/api"
)

// The stories of lost guests follow the inventory on their way, since a story of its own would repeat all their work.

func (l *lab) listGuests(args ...string) string {
	l.t.Helper()
	return exits(l.t, l.service.command(append([]string{"guests", "--repo", l.repo.Path()}, args...)...), 0)
}

// awaitGuest waits until `planwarden guests` lists the lab's guest, and no other, as it is described.
// That guest must have been backed up and changed by a run.
func (l *lab) awaitGuest(what string, described func(api.Guest) bool) {
	l.t.Helper()
	var printed string
	var guests []api.Guest
	eventually(l.t, "an inventory with a guest that is "+what, func() bool {
		if now := l.listGuests("--format", "json"); now != printed {
			printed, guests = now, nil
			must(l.t, json.Unmarshal([]byte(printed), &guests))
			l.t.Log("the guests are", strings.Join(strings.Fields(printed), " "))
		}
		return len(guests) == 1 && described(guests[0])
	})
	g, original := guests[0], l.originals[l.VMID]
	if g.Name != original.Name || g.VMID != int64(l.VMID) || g.Node != original.Node || g.Root != labRoot {
		l.t.Fatalf("the guest is not %s: %s", original.Name, printed)
	}
	if g.LastApply == nil || g.LastApply.Run == "" || g.LastBackup == nil {
		l.t.Fatalf("the guest lacks its last apply or backup: %s", printed)
	}
	if archives := l.pve.Archives(l.VMID); !slices.Contains(archives, g.Archive) {
		l.t.Fatalf("the guest's backup is %q, and the cluster has %q", g.Archive, archives)
	}
}

func (l *lab) wantListed() {
	l.t.Helper()
	l.awaitGuest("sound", func(g api.Guest) bool {
		return !g.Missing && !g.Drifted && !g.Outdated && g.MemoryMB > 0 && g.DiskGB > 0 && len(g.IPs) > 0
	})
}

func (l *lab) wantListedAsMissing() {
	l.t.Helper()
	l.awaitGuest("missing", func(g api.Guest) bool { return g.Missing })
	name := l.originals[l.VMID].Name
	wantAll(l.t, l.listGuests(name, "--status", "missing"), name, "missing (")
	wantAll(l.t, l.listGuests("--format", "csv"), "name,kind,vmid", "\n"+name+",")
}
