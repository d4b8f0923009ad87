package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// AlsoLost is the rule whose finding continues that of a guest's destroy or replace.
const AlsoLost = "pve-also-lost"

// alsoLost reports what is destroyed together with a guest, although no plan shows it.
func (x *Inspection) alsoLost(r *plan.Resource) Finding {
	if _, found := x.found(r); r.Guest == nil || !destroys(r) || !found {
		return Finding{}
	}
	var lost []string
	if disks := x.disksOutsideTheCode(r); len(disks) > 0 {
		lost = append(lost, "its "+DescribeDisks(disks...)+", which the code does not list")
	}
	switch snapshots, known := x.snapshot.Snapshots[oldVMID(r)]; {
	case !known:
		x.skip("the snapshots of a guest that is lost")
	case len(snapshots) > 0:
		count := wording.Count(len(snapshots), "snapshot")
		lost = append(lost, count+" that no backup holds ("+some(snapshots, x.quote)+")")
	}
	places := x.placesLost(r)
	if len(places) > 0 {
		lost = append(lost, "its place in "+wording.And(places))
	}
	if len(lost) == 0 {
		return Finding{}
	}
	f := about(r, "also loses", lost[0]+".")
	for _, more := range lost[1:] {
		f.Message += " It loses " + more + "."
	}
	if len(places) > 0 && r.Action == plan.Replace {
		f.Message += " The new guest must be added there again."
	}
	return f
}

// disksOutsideTheCode returns a guest's own volumes that the plan does not name: attached by hand, inherited or unused.
func (x *Inspection) disksOutsideTheCode(r *plan.Resource) (disks []plan.Disk) {
	for _, live := range x.snapshot.Configs[oldVMID(r)].Disks {
		if !slices.ContainsFunc(r.DisksLost, sameSlot(live)) {
			disk := x.shownDisk(live)
			disk.Bytes = live.Bytes
			disks = append(disks, disk)
		}
	}
	return disks
}

// placesLost returns the parts of the cluster's configuration from which a destroy removes the guest.
func (x *Inspection) placesLost(r *plan.Resource) (places []string) {
	g, _ := x.found(r)
	// Telmate/proxmox purges only a guest that is in HA.
	if r.Before.Get("purge_on_destroy").Text() == "false" || r.Provider == telmate && !g.InHA {
		return nil
	}
	if g.InHA && r.After.Get("hastate").Empty() {
		places = append(places, "HA")
	}
	for _, jobs := range []struct {
		noun    string
		byGuest map[int64][]string
	}{{"replication job", x.snapshot.Replications}, {"backup job", x.snapshot.BackupJobs}} {
		if jobs.byGuest == nil {
			x.skip("the " + jobs.noun + "s of a guest that is lost")
		}
		for _, id := range jobs.byGuest[g.VMID] {
			places = append(places, "the "+jobs.noun+" "+x.quoteOf(r, id))
		}
	}
	return places
}

// quoteOf is quote for a word that may hold r's VMID, which may be a secret.
func (x *Inspection) quoteOf(r *plan.Resource, word string) string {
	return x.quote(cluster.Loss{Guest: *r.Guest, VMID: oldVMID(r)}.Hide(word))
}
