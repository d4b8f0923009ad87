package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// datastoresUsed lists the datastores on which the apply creates or enlarges a volume of r.
func datastoresUsed(r *plan.Resource) []string {
	names := r.GuestAfter().Datastores()
	if newNode(r) != "" || creates(r) {
		return names
	}
	before, after := sizes(r.GuestBefore()), sizes(r.GuestAfter())
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.Contains(r.GuestBefore().Datastores(), name) && after[name] <= before[name]
	})
}

// sizes returns the total size of a guest's own disks on each datastore.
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
		fix("Use a datastore that `pvesm status` shows as active on that node.")
}

// demand is what a plan does to one datastore.
type demand struct {
	storage cluster.Storage
	// bytes is the total that the plan adds. byReplaces is the part that comes from replaces that destroy first.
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
				i = len(demands)
				demands = append(demands, &demand{storage: storage})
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
		// An old guest that still exists while the new one is created frees no space in time.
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
		// A replace may run before the destroys that would make room for it.
		d.bytes = max(d.bytes, d.byReplaces)
		if d.storage.Fits(d.bytes) {
			continue
		}
		name := x.quote(d.storage.Name)
		if !d.storage.Shared {
			name += " on " + x.quote(d.storage.Node)
		}
		const gb = 1 << 30
		f := Finding{Stake: name}
		f.Message = fmt.Sprintf(
			"The datastore %s has too little space: this plan takes %d GB more, and %d GB are free.",
			name, (d.bytes+gb-1)/gb, free/gb)
		if !d.storage.Fits(d.byReplaces) {
			f = f.as(Block)
			f.Message += " The apply would destroy a guest, and then find no room for the new one."
		}
		findings = append(findings, f.fix("Free space there, or use another datastore.",
			"A thin-provisioned datastore accepts the disks, but stops its guests when it is full."))
	}
	return findings
}
