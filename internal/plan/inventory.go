package plan

// Inventory is the guests that a state has, as a plan found them before any of its changes.
type Inventory struct {
	Guests []ManagedGuest `json:"guests,omitempty"`
}

// ManagedGuest is one VM or container in a state. It holds no sensitive value: such a field is left empty.
type ManagedGuest struct {
	// Address is that of its resource.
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
