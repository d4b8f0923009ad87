package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/sets"
)

// MostIPs is how many addresses are listed for one guest.
const MostIPs = 16

// Inventory lists the guests in a state, as a plan found them before its changes. For a destroy plan, the engine
// reports neither vanished nor moved resources. A vanished guest is then left out, and a moved guest has its new
// address, as in that plan's changes.
type Inventory struct {
	// Guests are in the order of their addresses.
	Guests []ManagedGuest `json:"guests,omitempty"`
}

// ManagedGuest is one VM or container in a state. It holds no sensitive value: such a field is left empty.
type ManagedGuest struct {
	// Address is the address of the guest's resource.
	Address string `json:"address"`
	Guest
	// IPs are its addresses without their prefix length: the static ones, or else those that its agent reports.
	IPs      []string `json:"ips,omitempty"`
	Cores    int      `json:"cores,omitempty"`
	MemoryMB int      `json:"memory_mb,omitempty"`
	DiskGB   int      `json:"disk_gb,omitempty"`
	Template bool     `json:"template,omitempty"`
	// Vanished is true when the state has the guest, and the plan's refresh did not find it in the cluster.
	Vanished bool `json:"vanished,omitempty"`
}

// Size returns a text such as "2 cores, 4 GB RAM, 40 GB disk". It leaves out unknown values.
func (g ManagedGuest) Size() string {
	var parts []string
	switch {
	case g.Cores == 1:
		parts = append(parts, "1 core")
	case g.Cores > 1:
		parts = append(parts, fmt.Sprint(g.Cores, " cores"))
	}
	if g.MemoryMB > 0 {
		parts = append(parts, Disk{Bytes: int64(g.MemoryMB) << 20}.Size()+" RAM")
	}
	if g.DiskGB > 0 {
		parts = append(parts, Disk{Bytes: int64(g.DiskGB) << 30}.Size()+" disk")
	}
	return strings.Join(parts, ", ")
}

// inventory lists the state's guests. It cannot just list the prior state, because the engine has already applied
// the moved and import blocks to it, and has removed the resources that the refresh did not find.
func (p *Plan) inventory(doc *document) *Inventory {
	found := map[string]ManagedGuest{}
	add := func(address, resourceType string, values Value, vanished bool) {
		if t := guestTypes[resourceType]; t != nil && !values.Null() {
			guest := GuestConfig{t, values}.managed()
			guest.Address, guest.Vanished = address, vanished
			found[address] = guest
		}
	}
	for _, r := range doc.unplanned {
		add(p.HideKeys(r.Address), r.Type, Value{raw: r.Values, marks: r.Marks.set, redactor: p.redactor}, false)
	}
	for _, r := range p.Resources {
		if r.Deposed == "" && !r.Imported {
			add(cmp.Or(r.MovedFrom, r.Address), r.Type, r.Before, false)
		}
	}
	for _, rc := range doc.ResourceDrift {
		if managed(rc) && rc.DeposedKey == "" && rc.Change.Actions.Delete() {
			before, _ := sides(rc.Change, p.redactor)
			add(p.HideKeys(cmp.Or(rc.PreviousAddress, rc.Address)), rc.Type, before, true)
		}
	}
	byAddress := func(a, b ManagedGuest) int { return strings.Compare(a.Address, b.Address) }
	return &Inventory{Guests: slices.SortedFunc(maps.Values(found), byAddress)}
}

// managed returns what may be shown of the guest.
func (g GuestConfig) managed() ManagedGuest {
	guest := ManagedGuest{
		Guest: g.identity(), IPs: g.publicIPs(), DiskGB: g.publicDiskGB(),
		Template: g.values.Get("template").Public() == "true",
	}
	if public(g.coresPerSocket()) && public(g.sockets()) {
		guest.Cores = int(g.Cores())
	}
	if public(g.memory()) {
		guest.MemoryMB = int(g.MemoryMB())
	}
	return guest
}

func public(v Value) bool { return v.Public() == v.Text() }

// publicDiskGB adds up the guest's own disks, and rounds up. It returns 0 if the size of one is a secret.
func (g GuestConfig) publicDiskGB() int {
	var bytes int64
	for _, disk := range g.Disks() {
		switch {
		case disk.Borrowed:
		case disk.Bytes != disk.bytes:
			return 0
		default:
			bytes += disk.Bytes
		}
	}
	const gb = 1 << 30
	return int((bytes + gb - 1) / gb)
}

func (g GuestConfig) publicIPs() (ips []string) {
	var addresses []Address
	for _, device := range g.Interfaces() {
		addresses = append(addresses, device.Addresses...)
	}
	// A static address that is a secret counts too, or the agent's report would give it away.
	if len(addresses) == 0 {
		addresses = g.reportedAddresses()
	}
	for _, address := range addresses {
		if shown, err := netip.ParseAddr(address.Shown); err == nil && shown == address.IP && len(ips) < MostIPs {
			ips = sets.Add(ips, shown.WithZone("").String())
		}
	}
	return ips
}

// reportedAddresses returns the addresses that the provider has read from the running guest, IPv4 first.
func (g GuestConfig) reportedAddresses() []Address {
	v := g.values
	reported := []Value{v.Get("default_ipv4_address"), v.Get("default_ipv6_address")}
	// bpg has a map by interface for a container, and a list for each interface of a VM.
	for _, family := range [...]string{"ipv4", "ipv6"} {
		for _, device := range v.Get(family).Keys() {
			reported = append(reported, v.Get(family, device))
		}
		for _, i := range g.reportedInterfaces() {
			reported = append(reported, v.Get(family+"_addresses").Index(i).List()...)
		}
	}
	var all Interface
	for _, address := range reported {
		all.add(address.Text(), address)
	}
	return sets.Filter(all.Addresses, func(a Address) bool { return a.IP.IsGlobalUnicast() })
}

// reportedInterfaces returns the positions of the VM's own network devices among the interfaces that its agent
// reports, which leaves out such bridges as Docker's. If it finds none, it returns every position.
func (g GuestConfig) reportedInterfaces() []int {
	macs := g.MACs()
	var own, all []int
	for i := range g.values.Get("ipv4_addresses").List() {
		all = append(all, i)
		if slices.Contains(macs, strings.ToLower(g.values.Get("mac_addresses").Index(i).Text())) {
			own = append(own, i)
		}
	}
	if len(own) == 0 {
		return all
	}
	return own
}
