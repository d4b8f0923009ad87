package plan

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// Runs reports whether the code wants the guest running.
func (g GuestConfig) Runs() bool {
	v := g.values
	state := cmp.Or(v.Get("vm_state").Text(), v.Get("power_state").Text())
	started := v.Get("started").Bool() || v.Get("start").Bool() || v.Get("oncreate").Bool()
	return !v.Get("template").Bool() && (started || state == "running" || state == "started")
}

// HasAgent reports whether the code turns the QEMU guest agent on.
func (g GuestConfig) HasAgent() bool {
	return g.values.Get("agent", "enabled").Bool() || g.values.Get("agent").Text() == "1"
}

// Origin is what a new guest is made from. At most one of VMID, Name and Volume is set.
type Origin struct {
	// VMID or Name is that of the guest to clone.
	VMID, Name Value
	// Node is where the provider looks for that guest. It is null where it searches the cluster.
	Node Value
	// Linked is set for a clone that shares its template's disks.
	Linked bool
	// Volume is a container's template, such as "local:vztmpl/debian.tar.zst", or the image of a VM's
	// first imported disk. It is unredacted.
	Volume string
}

// Origin returns what the guest is made from, as far as the plan knows.
func (g GuestConfig) Origin() (o Origin) {
	v := g.values
	clone := v.Get("clone")
	o.Linked = clone.Get("full").Text() == "false" || v.Get("full_clone").Text() == "false" ||
		clone.Get("linked").Bool()
	o.VMID = firstNumber(clone.Get("vm_id"), clone.Get("source_vm_id"))
	if !o.VMID.Null() {
		o.Node = firstSet(clone.Get("node_name"), clone.Get("source_node_name"), g.Node())
		return o
	}
	o.VMID = firstNumber(v.Get("clone_id"), clone.Get("id"))
	if o.VMID.Null() && g.t.kind == Container {
		o.VMID = firstNumber(clone)
	}
	if !o.VMID.Null() {
		return o
	}
	if name := firstSet(clone.Get("name"), clone); name.Text() != "" {
		o.Name = name
		return o
	}
	o.Volume = cmp.Or(v.Get("operating_system", "template_file_id").Text(), v.Get("ostemplate").Text())
	storage, file := v.Get("template", "storage").Text(), v.Get("template", "file").Text()
	if storage != "" && file != "" {
		o.Volume = storage + ":vztmpl/" + strings.TrimPrefix(file, "/")
	}
	for _, d := range v.Get("disk").List() {
		o.Volume = cmp.Or(o.Volume, d.Get("import_from").Text(), d.Get("file_id").Text())
	}
	return o
}

func firstNumber(values ...Value) Value {
	for _, v := range values {
		if n, _ := v.Int(); n > 0 {
			return v
		}
	}
	return Value{}
}

// firstSet returns the first value that is not empty. An unknown value counts as set.
func firstSet(values ...Value) Value {
	if i := slices.IndexFunc(values, func(v Value) bool { return !v.Empty() }); i >= 0 {
		return values[i]
	}
	return Value{}
}

// Datastores returns the unredacted names of the datastores on which the guest has a volume.
func (g GuestConfig) Datastores() (names []string) {
	for _, d := range slices.Concat(g.Disks(), sideDisks(g.values)) {
		if !d.Borrowed {
			names = append(names, d.datastore)
		}
	}
	for _, block := range [...]string{"initialization", "clone"} {
		names = append(names, g.values.Get(block, "datastore_id").Text())
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// ImportID returns the ID by which the provider of a guest's type imports it.
func ImportID(resourceType, node, vmid string) string {
	switch resourceType {
	case "proxmox_vm_qemu":
		return node + "/qemu/" + vmid
	case "proxmox_lxc", "proxmox_lxc_guest":
		return node + "/lxc/" + vmid
	}
	return node + "/" + vmid
}

// MACs returns the guest's MAC addresses in lower case, without those that are unknown or secret.
func (g GuestConfig) MACs() (macs []string) {
	for _, block := range [...]string{"network_device", "network_interface", "network"} {
		for _, device := range g.values.Get(block).List() {
			mac := firstSet(device.Get("mac_address"), device.Get("macaddr"), device.Get("hwaddr"), device.Get("mac"))
			if parsed, err := net.ParseMAC(mac.Public()); err == nil {
				macs = append(macs, parsed.String())
			}
		}
	}
	return macs
}
