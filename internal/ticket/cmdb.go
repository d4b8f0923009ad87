package ticket

import "context"

// CMDB is where a customer's virtual machines are recorded. Every call is idempotent, but calls for one machine must
// not overlap. Errors say whether to retry, as package retry describes.
type CMDB interface {
	// SyncMachine creates or updates the entry of a guest, or marks it obsolete. It never deletes one.
	// The id is the address of the entry's page, or "" if there is no entry. A warning says what was not written.
	SyncMachine(ctx context.Context, machine Machine) (id, warning string, err error)
	// Dependents returns the items that depend on the named machine, directly or not, sorted by class and name. It
	// returns only the customer's own items, at most MaxDependents, and nothing for a machine that is not in the CMDB.
	Dependents(ctx context.Context, name string) ([]Item, error)
}

// MaxDependents is the most items that Dependents returns. There may be more.
const MaxDependents = 50

// Machine is a VM or container. A zero field means unknown, and the CMDB keeps its value for that field.
type Machine struct {
	// ID is what the guest's last sync returned. With it, a guest keeps its entry when it is renamed.
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	Node     string `json:"node,omitempty"`
	Cores    int    `json:"cores,omitempty"`
	MemoryMB int    `json:"memory_mb,omitempty"`
	// Address may have a prefix length. It is written only if it is IPv4, since iTop takes no other.
	Address string `json:"address,omitempty"`
	// Gone says that the guest was destroyed.
	Gone bool `json:"gone,omitempty"`
	// Taken lists the IDs of other guests that exist under the same name. Their entries are left alone.
	Taken []string `json:"taken,omitempty"`
}

// Item is a configuration item. Its text is plain and untrusted.
type Item struct {
	Class string `json:"class"`
	Name  string `json:"name"`
	URL   string `json:"url"`
}
