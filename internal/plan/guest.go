package plan

import "strconv"

// GuestKind is the word for a kind of guest.
type GuestKind string

// The kinds of guest.
const (
	VM        GuestKind = "VM"
	Container GuestKind = "container"
)

// Guest is a Proxmox VM or container: as it exists, or as planned when it is
// new. A field whose value is unknown or secret is empty.
type Guest struct {
	Kind GuestKind `json:"kind"`
	Name string    `json:"name,omitempty"`
	VMID string    `json:"vmid,omitempty"`
	Node string    `json:"node,omitempty"`
}

func (g Guest) place() string {
	place := string(g.Kind)
	if g.VMID != "" {
		place += " " + g.VMID
	}
	if g.Node != "" {
		place += " on " + g.Node
	}
	return place
}

// guestType says where a resource type keeps the facts of its guest.
type guestType struct {
	kind       GuestKind
	name, pool []string
	vmid       string
	disks      func(Value) diskList
	interfaces func(Value) []Interface
	// shrinkErases is set where the provider shrinks a disk by putting a blank
	// one in its place. The others refuse.
	shrinkErases bool
}

var (
	plainName   = []string{"name"}
	bpgPool     = []string{"pool_id"}
	telmatePool = []string{"pool"}

	bpgVM2   = &guestType{kind: VM, name: plainName, vmid: "id", disks: noDisks}
	bpgClone = &guestType{
		kind: VM, name: plainName, pool: []string{"clone", "pool_id"}, vmid: "id",
		disks: bpgCloneDisks, interfaces: bpgCloneInterfaces,
	}
)

var guestTypes = map[string]*guestType{
	"proxmox_virtual_environment_vm": {
		kind: VM, name: plainName, pool: bpgPool, vmid: "vm_id",
		disks: bpgVMDisks, interfaces: bpgInterfaces("network_device"),
	},
	"proxmox_virtual_environment_container": {
		kind: Container, name: []string{"initialization", "hostname"}, pool: bpgPool, vmid: "vm_id",
		disks: bpgContainerDisks, interfaces: bpgInterfaces("network_interface"),
	},
	"proxmox_virtual_environment_cloned_vm": bpgClone,
	"proxmox_cloned_vm":                     bpgClone,
	"proxmox_virtual_environment_vm2":       bpgVM2,
	"proxmox_vm":                            bpgVM2,
	"proxmox_vm_qemu": {
		kind: VM, name: plainName, pool: telmatePool, vmid: "vmid",
		disks: telmateVMDisks, interfaces: telmateVMInterfaces, shrinkErases: true,
	},
	"proxmox_lxc": {
		kind: Container, name: []string{"hostname"}, pool: telmatePool, vmid: "vmid",
		disks: telmateLXCDisks, interfaces: telmateLXCInterfaces,
	},
	"proxmox_lxc_guest": {
		kind: Container, name: plainName, pool: telmatePool, vmid: "guest_id",
		disks: telmateGuestDisks, interfaces: telmateGuestInterfaces, shrinkErases: true,
	},
}

// IsGuestType reports whether a resource type of bpg/proxmox or Telmate/proxmox is a VM or a container.
func IsGuestType(resourceType string) bool {
	_, ok := guestTypes[resourceType]
	return ok
}

func (r Resource) guest() *Guest {
	if !IsGuestType(r.Type) {
		return nil
	}
	v := r.Before
	if v.Null() || r.Action == Create {
		v = r.After
	}
	return new(r.GuestIn(v).identity())
}

func (g GuestConfig) identity() Guest {
	guest := Guest{Kind: g.t.kind, Name: g.Name().Public(), Node: g.Node().Public()}
	if vmid, shown := g.VMID(); shown == strconv.FormatInt(vmid, 10) {
		guest.VMID = shown
	}
	return guest
}
