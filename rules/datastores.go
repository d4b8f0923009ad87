package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// datastoresUsed lists those on which the apply puts or grows a volume of r.
func datastoresUsed(r *plan.Resource) []string {
	names := r.GuestAfter().Datastores()
	if newNode(r) != "" || built(r) {
		return names
	}
	before, after := sizes(r.GuestBefore()), sizes(r.GuestAfter())
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.Contains(r.GuestBefore().Datastores(), name) && after[name] <= before[name]
	})
}

// sizes adds a guest's own disks up, by datastore.
func sizes(g plan.GuestConfig) map[string]int64 {
	total := map[string]int64{}
	for _, d := range g.Disks() {
		if _, datastore, bytes := d.Place(); !d.Borrowed {
			total[datastore] += bytes
		}
	}
	return total
}

// nodeAfter returns the node that r is on after the apply. Where the provider chooses, it is "".
func nodeAfter(r *plan.Resource) string { return cmp.Or(newNode(r), r.GuestAfter().Node().Text()) }

func (x *Inspection) datastoreMissing(r *plan.Resource) Finding {
	node := nodeAfter(r)
	if x.snapshot.Down(node) {
		return Finding{}
	}
	var faults []string
	for _, name := range datastoresUsed(r) {
		storage, enabled := x.snapshot.Storage(node, name)
		anywhere := slices.ContainsFunc(x.snapshot.Storages, func(s cluster.Storage) bool { return s.Name == name })
		switch {
		case !x.snapshot.Visible[name]:
			x.skip("whether the datastore " + x.quote(name) + " exists and has room")
		case enabled && !storage.Active:
			faults = append(faults, x.quote(name)+", which is not active on its node")
		case enabled || anywhere && node == "" || x.buildsStorage():
		case anywhere:
			faults = append(faults, x.quote(name)+", which its node does not have")
		default:
			faults = append(faults, x.quote(name)+", which does not exist")
		}
	}
	if len(faults) == 0 {
		return Finding{}
	}
	return failing(r, "needs the datastore", strings.Join(faults, ", and ")+".").
		fix("Name a datastore that `pvesm status` shows as active on that node.")
}

// demand is what a plan does to one datastore.
type demand struct {
	storage cluster.Storage
	// bytes is all that the plan adds, and byReplaces the part of the replaces that destroy first.
	bytes, byReplaces int64
}

func (x *Inspection) demands() (demands []*demand) {
	add := func(r *plan.Resource, node string, g plan.GuestConfig, sign int64) {
		for name, bytes := range sizes(g) {
			storage, found := x.snapshot.ActiveStorage(node, name)
			if !found {
				continue
			}
			i := slices.IndexFunc(demands, func(d *demand) bool { return d.storage == storage })
			if i < 0 {
				i, demands = len(demands), append(demands, &demand{storage: storage})
			}
			demands[i].bytes += sign * bytes
			if destroysFirst(r) {
				demands[i].byReplaces += sign * bytes
			}
		}
	}
	for _, r := range x.changed {
		if r.Guest == nil || x.elsewhere(r) || r.Action == plan.Forget || r.GuestAfter().Origin().Linked {
			continue
		}
		add(r, nodeAfter(r), r.GuestAfter(), 1)
		// An old guest that is still there while the new one is made frees nothing in time.
		if !r.CreateFirst && !r.ForgetsOld {
			add(r, r.GuestBefore().Node().Text(), r.GuestBefore(), -1)
		}
	}
	slices.SortFunc(demands, func(a, b *demand) int {
		return cmp.Or(cmp.Compare(a.storage.Name, b.storage.Name), cmp.Compare(a.storage.Node, b.storage.Node))
	})
	return demands
}

func (x *Inspection) space() (findings []Finding) {
	for _, d := range x.demands() {
		free := d.storage.Free()
		// Nothing orders a replace after the destroys that would make room for it.
		d.bytes = max(d.bytes, d.byReplaces)
		if d.storage.Fits(d.bytes) {
			continue
		}
		name := x.quote(d.storage.Name)
		if !d.storage.Shared {
			name += " on " + x.quote(d.storage.Node)
		}
		const gb = 1 << 30
		f := Finding{Message: fmt.Sprintf("The datastore %s has too little space: this plan takes %d GB more, and %d GB are free.", name, (d.bytes+gb-1)/gb, free/gb), Stake: name}
		if !d.storage.Fits(d.byReplaces) {
			f = f.as(Block)
			f.Message += " The apply would destroy a guest, and then find no room for the new one."
		}
		findings = append(findings, f.fix("Make room there, or use another datastore. A thin one takes the disks, and stops its guests when it fills."))
	}
	return findings
}
