package rules

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

var rangeRules = []Rule{
	{
		ID: "pve-vmid-range", Severity: Block, check: vmidRange,
		Summary: "A guest gets a VMID outside `rules.proxmox.vmid_range`",
		Explanation: "Choose a VMID in the range. A guest that already has its VMID only gets a warning, when it is " +
			"imported or replaced. If Proxmox chooses the VMID, the severity is `info`.",
	},
	{
		ID: "pve-ip-range", Severity: Block, check: ipRangeRule,
		Summary: "A guest gets an address outside `rules.proxmox.ip_ranges`",
		Explanation: "Only static addresses are checked, and only for a family (IPv4 or IPv6) that has a range. A " +
			"guest that already has its address only gets a warning, when it is imported or replaced.",
	},
	{
		ID: "pve-pool", Severity: Block, check: poolRule,
		Summary: "A guest is placed outside `rules.proxmox.pools`",
		Explanation: "A token that is limited to a pool cannot manage other guests. Pool membership resources count " +
			"too. A guest that stays where it is only gets a warning, when it is imported or replaced.",
	},
}

// violation returns the severity of a value that the policy does not allow. It is Off if the guest already had the
// value, and is not created, replaced or imported.
func violation(r *plan.Resource, hadAlready bool) Severity {
	switch {
	case !hadAlready || r.Action == plan.Create:
		return Block
	case r.Action == plan.Replace || r.Imported:
		return Warn
	}
	return Off
}

func vmidRange(rv *review) (findings []Finding) {
	allowed := rv.proxmox.VMIDRange
	ranges, err := parseVMIDRanges(allowed)
	if allowed == "" || err != nil {
		return nil
	}
	for _, r := range rv.changed {
		if r.Guest == nil || !creates(r) && !r.Imported {
			continue
		}
		after := r.GuestAfter()
		old, _ := r.GuestBefore().VMID()
		var f Finding
		switch vmid, shown := after.VMID(); {
		case vmid == 0:
			f = about(r, "gets its VMID during the apply, so it may fall outside", code(allowed)+".").as(Info)
		case !slices.ContainsFunc(ranges, func(r vmidSpan) bool { return r.first <= vmid && vmid <= r.last }):
			f = about(r, "has the VMID", code(shown)+", which is outside", code(allowed)+".").
				as(violation(r, old == vmid))
		default:
			continue
		}
		attribute := after.VMIDAttribute()
		findings = append(findings, f.on(attribute).fix("Set", code(attribute), "to a free VMID in that range."))
	}
	return findings
}

// networkAttributes are where the guest types keep their interfaces and addresses, beside Telmate's ipconfig0 to 15.
var networkAttributes = []string{"initialization", "network_device", "network_interface", "network", "networks"}

func mayTakeAddress(r *plan.Resource) bool {
	return r.Guest != nil && (r.Imported || touches(r, networkAttributes...) ||
		slices.ContainsFunc(r.Diff, func(a plan.Attribute) bool { return strings.HasPrefix(a.Path, "ipconfig") }))
}

func addressesOf(guest plan.GuestConfig) (addresses []plan.Address) {
	for _, i := range guest.Interfaces() {
		addresses = append(addresses, i.Addresses...)
	}
	return addresses
}

// addressAttribute returns where r's first address is written.
func addressAttribute(r *plan.Resource) string {
	switch r.Type {
	case bpgVM, bpgContainer:
		return "initialization.ip_config.ipv4.address"
	case telmateVM:
		return "ipconfig0"
	}
	return "network"
}

func ipRangeRule(rv *review) (findings []Finding) {
	ranges, err := parseEach(rv.proxmox.IPRanges, parseIPRange)
	if len(ranges) == 0 || err != nil {
		return nil
	}
	for _, r := range rv.changed {
		if !mayTakeAddress(r) {
			continue
		}
		for _, a := range addressesOf(r.GuestAfter()) {
			if !slices.ContainsFunc(ranges, func(r ipRange) bool { return r.first.Is4() == a.IP.Is4() }) ||
				slices.ContainsFunc(ranges, func(r ipRange) bool { return r.has(a.IP) }) {
				continue
			}
			had := slices.ContainsFunc(addressesOf(r.GuestBefore()), func(old plan.Address) bool {
				return old.IP == a.IP
			})
			if severity := violation(r, had); severity != Off {
				f := about(r, "has the address", code(a.Shown)+",",
					"which is outside", some(rv.proxmox.IPRanges, code)+".")
				f = f.as(severity).on(addressAttribute(r))
				findings = append(findings, f.fix("Give it a free address from the reserved range."))
			}
		}
	}
	return findings
}

func poolRule(rv *review) (findings []Finding) {
	allowed := rv.proxmox.Pools
	if len(allowed) == 0 {
		return nil
	}
	members := rv.findMemberships()
	outside := func(r *plan.Resource, pool plan.Value, severity Severity, attribute string) {
		if pool.Unknown() || slices.Contains(allowed, pool.Text()) || severity == Off {
			return
		}
		where := "is in no pool,"
		if !pool.Empty() {
			where = "is in the pool " + code(pool.Plain()) + ","
		}
		how := "by setting " + code(attribute)
		if attribute == "" {
			how = "with a `proxmox_pool_membership` resource"
		}
		f := about(r, where, "and the policy allows only", some(allowed, code)+".")
		findings = append(findings, f.as(severity).on(attribute).fix("Put it in", code(allowed[0])+",", how+"."))
	}
	judged := map[*plan.Resource]bool{}
	for _, r := range rv.changed {
		if r.Guest == nil || !remains(r) {
			continue
		}
		pool, attribute := r.GuestAfter().Pool()
		old, _ := r.GuestBefore().Pool()
		severity := violation(r, old.Text() == pool.Text())
		if membership := members.of(r); membership != nil && pool.Text() == "" {
			pool = membership.After.Get("pool_id")
			judged[membership] = severity != Off
		}
		outside(r, pool, severity, attribute)
	}
	for _, r := range rv.changed {
		if isMembership(r) && creates(r) && !judged[r] {
			outside(r, r.After.Get("pool_id"), Block, "pool_id")
		}
	}
	return findings
}

func isMembership(r *plan.Resource) bool {
	return kind(r) == "pool_membership" && remains(r) &&
		r.After.Get("storage_id").Text() == "" && !r.After.Get("vm_id").Null()
}

// memberships indexes the resources that put guests in pools: by VMID or, if the VMID is unknown, by the guest
// resource that they refer to. The key "" holds a membership whose guest cannot be determined.
type memberships struct {
	byVMID     map[int64]*plan.Resource
	byResource map[string]*plan.Resource
}

func (rv *review) findMemberships() memberships {
	m := memberships{map[int64]*plan.Resource{}, map[string]*plan.Resource{}}
	traced := map[string]bool{}
	for r := range rv.resources() {
		if !isMembership(r) {
			continue
		}
		if vmid, known := r.After.Get("vm_id").Int(); known {
			m.byVMID[vmid] = r
		} else if resource := plan.WithoutKeys(r.Address); !traced[resource] {
			traced[resource] = true
			guests := rv.references(r, "vm_id")
			if len(guests) == 0 {
				guests = []string{""}
			}
			for _, guest := range guests {
				m.byResource[guest] = r
			}
		}
	}
	return m
}

func (m memberships) of(guest *plan.Resource) *plan.Resource {
	if vmid, _ := guest.GuestAfter().VMID(); m.byVMID[vmid] != nil {
		return m.byVMID[vmid]
	}
	if named := m.byResource[plan.WithoutKeys(guest.Address)]; named != nil {
		return named
	}
	return m.byResource[""]
}
