package plan

import (
	"net/netip"
	"strconv"
	"strings"
)

// GuestConfig is a guest's configuration before or after a change, in the same terms for every provider. For a
// resource that is not a guest, every value is null.
type GuestConfig struct {
	t      *guestType
	values Value
}

// GuestBefore returns the guest as it exists.
func (r *Resource) GuestBefore() GuestConfig { return r.GuestIn(r.Before) }

// GuestAfter returns the guest as it is planned.
func (r *Resource) GuestAfter() GuestConfig { return r.GuestIn(r.After) }

// GuestIn returns the guest as described by side, which is r.Before or r.After.
func (r *Resource) GuestIn(side Value) GuestConfig {
	if t := guestTypes[r.Type]; t != nil {
		return GuestConfig{t, side}
	}
	return GuestConfig{t: noGuest}
}

var noGuest = &guestType{disks: noDisks}

// Name returns the VM's name or the container's hostname.
func (g GuestConfig) Name() Value { return g.values.Get(g.t.name...) }

// VMID returns the guest's ID, or 0 if Proxmox has not chosen it yet. The ID may be a secret, so show only shown.
func (g GuestConfig) VMID() (vmid int64, shown string) {
	if n, _ := g.values.Get(g.t.vmid).Int(); n > 0 {
		return n, g.values.Get(g.t.vmid).Plain()
	}
	// Where Proxmox chose the VMID, only the id has it: "1201" or "pve01/qemu/1201".
	last := func(id string) string { return id[strings.LastIndex(id, "/")+1:] }
	id := g.values.Get("id")
	if n, err := strconv.ParseInt(last(id.Text()), 10, 64); err == nil && n > 0 {
		return n, last(id.Plain())
	}
	return 0, ""
}

// VMIDAttribute returns the name of the attribute that sets the VMID.
func (g GuestConfig) VMIDAttribute() string { return g.t.vmid }

// Node returns the node that the guest is on, or is meant for.
func (g GuestConfig) Node() Value {
	for _, key := range [...]string{"node_name", "current_node"} {
		if node := g.values.Get(key); node.Text() != "" {
			return node
		}
	}
	return g.values.Get("target_node")
}

// Pool returns the guest's own pool setting, and its path. The path is empty for a type that has none.
func (g GuestConfig) Pool() (pool Value, path string) {
	if g.t.pool == nil {
		return Value{}, ""
	}
	return g.values.Get(g.t.pool...), strings.Join(g.t.pool, ".")
}

// Disks returns the disks and mount points that the plan lists.
func (g GuestConfig) Disks() []Disk { return g.t.disks(g.values).disks }

// Cores returns the cores of all sockets, or 0 when the plan does not say.
func (g GuestConfig) Cores() int64 { return whole(g.coresPerSocket()) * max(1, whole(g.sockets())) }

// MemoryMB returns the memory, or 0 when the plan does not say.
func (g GuestConfig) MemoryMB() int64 { return whole(g.memory()) }

// These settings are in a block in some types, and at the top in others.

func (g GuestConfig) coresPerSocket() Value {
	return firstNumber(g.values.Get("cpu", "cores"), g.values.Get("cores"))
}

func (g GuestConfig) sockets() Value {
	return firstNumber(g.values.Get("cpu", "sockets"), g.values.Get("sockets"))
}

func (g GuestConfig) memory() Value {
	return firstNumber(g.values.Get("memory", "dedicated"), g.values.Get("memory"), g.values.Get("memory", "size"))
}

// whole returns v as a whole number, or 0 if it is not one.
func whole(v Value) int64 {
	n, _ := v.Int()
	return n
}

// Interface is a guest's network interface.
type Interface struct {
	// Bridge and VLAN are unredacted, and empty or 0 where the plan does not say.
	Bridge string
	VLAN   int64
	// Uncertain is set where the bridge or the VLAN is a secret or not yet known.
	Uncertain bool
	// Addresses are the static ones.
	Addresses []Address
}

// Address is a static address of a guest.
type Address struct {
	// IP may be a secret: Shown is the text to show.
	IP    netip.Addr
	Shown string
}

// Interfaces returns the guest's network interfaces.
func (g GuestConfig) Interfaces() []Interface {
	if g.t.interfaces == nil {
		return nil
	}
	return g.t.interfaces(g.values)
}

func newInterface(bridge, vlan Value, addresses ...Value) Interface {
	tag, _ := vlan.Int()
	i := Interface{Bridge: bridge.Text(), VLAN: max(0, tag)}
	i.Uncertain = vlan.Unknown() || bridge.Public() != bridge.Text() || vlan.Public() != vlan.Text()
	for _, address := range addresses {
		i.add(address.Text(), address)
	}
	return i
}

// add adds an address such as "10.0.0.5/24", which is a part of from. It ignores words such as "dhcp".
func (i *Interface) add(text string, from Value) {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "/")
	if text == "" {
		return
	}
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.IsUnspecified() {
		return
	}
	if shown := from.Plain(); !strings.Contains(shown, text) {
		text = shown
	}
	i.Addresses = append(i.Addresses, Address{ip, text})
}

// bpgInterfaces pairs interfaces with their addresses by position. A clone may declare only the addresses.
func bpgInterfaces(key string) func(Value) []Interface {
	return func(guest Value) (interfaces []Interface) {
		devices, configs := guest.Get(key), guest.Get("initialization", "ip_config")
		for i := range max(len(devices.List()), len(configs.List())) {
			device, config := devices.Index(i), configs.Index(i)
			ipv4, ipv6 := config.Get("ipv4", "address"), config.Get("ipv6", "address")
			interfaces = append(interfaces, newInterface(device.Get("bridge"), device.Get("vlan_id"), ipv4, ipv6))
		}
		return interfaces
	}
}

func bpgCloneInterfaces(vm Value) (interfaces []Interface) {
	for _, slot := range vm.Get("network").Keys() {
		interfaces = append(interfaces, newInterface(vm.Get("network", slot, "bridge"), vm.Get("network", slot, "tag")))
	}
	return interfaces
}

var ipconfigs = [...]string{
	"ipconfig0", "ipconfig1", "ipconfig2", "ipconfig3", "ipconfig4", "ipconfig5", "ipconfig6", "ipconfig7",
	"ipconfig8", "ipconfig9", "ipconfig10", "ipconfig11", "ipconfig12", "ipconfig13", "ipconfig14", "ipconfig15",
}

// telmateVMInterfaces reads both versions. Version 3 gives each network block an id, and version 2 numbers the
// blocks by position.
func telmateVMInterfaces(vm Value) (interfaces []Interface) {
	byID := map[int]int{}
	for position, network := range vm.Get("network").List() {
		id, numbered := network.Get("id").Int()
		if !numbered {
			id = int64(position)
		}
		byID[int(id)] = position
		interfaces = append(interfaces, newInterface(network.Get("bridge"), network.Get("tag")))
	}
	for id, key := range ipconfigs {
		config := vm.Get(key)
		if config.Text() == "" {
			continue
		}
		position, declared := byID[id]
		if !declared {
			position = len(interfaces)
			interfaces = append(interfaces, Interface{})
		}
		for setting := range strings.SplitSeq(config.Text(), ",") {
			if name, value, _ := strings.Cut(strings.TrimSpace(setting), "="); name == "ip" || name == "ip6" {
				interfaces[position].add(value, config)
			}
		}
	}
	return interfaces
}

func telmateLXCInterfaces(ct Value) (interfaces []Interface) {
	for _, n := range ct.Get("network").List() {
		interfaces = append(interfaces, newInterface(n.Get("bridge"), n.Get("tag"), n.Get("ip"), n.Get("ip6")))
	}
	return interfaces
}

func telmateGuestInterfaces(ct Value) (interfaces []Interface) {
	for _, n := range ct.Get("network").List() {
		ipv4, ipv6 := n.Get("ipv4_address"), n.Get("ipv6_address")
		interfaces = append(interfaces, newInterface(n.Get("bridge"), n.Get("vlan_native"), ipv4, ipv6))
	}
	slots := ct.Get("networks").Index(0)
	for _, slot := range slots.Keys() {
		for _, n := range slots.Get(slot).List() {
			ipv4, ipv6 := n.Get("ipv4", "address"), n.Get("ipv6", "address")
			interfaces = append(interfaces, newInterface(n.Get("bridge"), n.Get("vlan_native"), ipv4, ipv6))
		}
	}
	return interfaces
}
