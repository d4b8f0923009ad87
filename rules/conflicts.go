package rules

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

var conflictRules = []Rule{
	{
		ID: "pve-vmid-conflict", Severity: Block, check: vmidConflict,
		Summary: "Two guests in one root module have the same VMID",
		Explanation: "The second create fails, or overwrites the first guest. This includes `create_before_destroy` " +
			"with a fixed VMID. Reusing a VMID that the same plan frees is a warning, because the order is not " +
			"guaranteed.",
	},
	{
		ID: "pve-ip-conflict", Severity: Warn, check: ipConflict,
		Summary: "Two guests in one root module have the same static address",
		Explanation: "The apply succeeds, but both guests lose traffic. Templates, and guests on different bridges, " +
			"VLANs or clusters, are not reported.",
	},
}

type vmidKey struct {
	cluster string
	vmid    int64
}

func (rv *review) vmidKey(r *plan.Resource, side plan.Value) vmidKey {
	vmid, _ := r.GuestIn(side).VMID()
	return vmidKey{rv.cluster(r), vmid}
}

func vmidConflict(rv *review) (findings []Finding) {
	takes := func(r *plan.Resource) bool { return r.Guest != nil && (creates(r) || r.Imported) }
	if !slices.ContainsFunc(rv.changed, takes) {
		return nil
	}
	// The guests that have a VMID now are indexed first, so that the finding is about the new guest.
	holders := map[vmidKey]*plan.Resource{}
	for _, r := range rv.guests {
		if key := rv.vmidKey(r, r.Before); !r.Imported && (holders[key] == nil || !destroys(r)) {
			holders[key] = r
		}
	}
	takers := map[vmidKey]*plan.Resource{}
	for _, r := range rv.changed {
		if !takes(r) {
			continue
		}
		key := rv.vmidKey(r, r.After)
		if key.vmid == 0 {
			continue
		}
		holder := holders[key]
		keepsIt := holder != nil && holder != r && remains(holder) && rv.vmidKey(holder, holder.After) == key
		if !keepsIt && takers[key] != nil {
			holder, keepsIt = takers[key], true
		}
		if takers[key] == nil {
			takers[key] = r
		}
		if f := rv.vmidTaken(r, holder, keepsIt); f.Message != "" {
			findings = append(findings, f.on(r.GuestAfter().VMIDAttribute()))
		}
	}
	return findings
}

func (rv *review) vmidTaken(r, holder *plan.Resource, keepsIt bool) Finding {
	switch {
	case holder == nil:
	case keepsIt:
		return about(r, "has the same VMID as", code(holder.Address)+".").fix("Give it a free VMID.")
	case holder == r && (r.CreateFirst || r.ForgetsOld):
		return about(r, "is created while the old guest still has the VMID, so the apply will fail.").
			fix("Give the new guest another VMID, or remove `create_before_destroy` to destroy the old guest first.")
	case holder == r || r.Imported && !destroys(holder):
	case holder.Action == plan.Forget:
		return about(r, "has the VMID of", code(holder.Address)+", which is forgotten but keeps running.").
			fix("Import that guest, or give this one a free VMID.")
	case rv.renames()[holder] == nil:
		f := about(r, "takes the VMID of", code(holder.Address)+", which this plan destroys.",
			"The create may run before the destroy, so the apply may fail.")
		return f.as(Warn).fix("Destroy the old guest in a separate apply, or give the new guest a free VMID.")
	}
	return Finding{}
}

// claim is a guest's address on a network.
type claim struct {
	guest  *plan.Resource
	bridge string
	vlan   int64
	shown  string
	fresh  bool
}

// meets reports whether two guests may be on the same network. A clone without a bridge inherits its template's
// bridge, which may be any.
func (c claim) meets(other claim) bool {
	sameNetwork := c.bridge == other.bridge && c.vlan == other.vlan
	return c.guest != other.guest && (c.bridge == "" || other.bridge == "" || sameNetwork)
}

type ipKey struct {
	cluster string
	ip      netip.Addr
}

// maxHolders bounds the comparisons for one address, which a lab may repeat on thousands of VLANs.
const maxHolders = 256

func ipConflict(rv *review) (findings []Finding) {
	if !slices.ContainsFunc(rv.changed, mayTakeAddress) {
		return nil
	}
	held := map[ipKey][]claim{}
	var keys []ipKey
	var fresh []claim
	for _, r := range rv.guests {
		for ip, c := range claims(r) {
			if key := (ipKey{rv.cluster(r), ip}); c.fresh {
				keys, fresh = append(keys, key), append(fresh, c)
			} else {
				held[key] = append(held[key], c)
			}
		}
	}
	for i, c := range fresh {
		holders := held[keys[i]]
		if at := slices.IndexFunc(holders[:min(len(holders), maxHolders)], c.meets); at >= 0 {
			f := about(c.guest, "has the same address as", label(holders[at].guest)+":", code(c.shown)+".")
			findings = append(findings, f.on(addressAttribute(c.guest)).fix("Give it a free address."))
		}
		held[keys[i]] = append(holders, c)
	}
	return findings
}

// claims yields the addresses that r has after the apply. An address is fresh if r did not have it on that network.
func claims(r *plan.Resource) iter.Seq2[netip.Addr, claim] {
	return func(yield func(netip.Addr, claim) bool) {
		if !remains(r) || r.After.Get("template").Bool() {
			return
		}
		changing := mayTakeAddress(r)
		var old []plan.Interface
		if changing && r.Action != plan.Create && !r.Imported {
			old = r.GuestBefore().Interfaces()
		}
		for _, i := range r.GuestAfter().Interfaces() {
			for _, a := range i.Addresses {
				had := slices.ContainsFunc(old, func(o plan.Interface) bool {
					return o.Bridge == i.Bridge && o.VLAN == i.VLAN && slices.Contains(o.Addresses, a)
				})
				if !yield(a.IP, claim{r, i.Bridge, i.VLAN, a.Shown, changing && !had}) {
					return
				}
			}
		}
	}
}
