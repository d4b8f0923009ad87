// Package cluster has the facts that pass between a plan and a Proxmox cluster:
// what rules ask, what the cluster answered, and what a plan means for its guests.
// It uses no network.
package cluster

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
)

// Questions are what a review asks the cluster, in addition to the lists of guests, nodes and storages.
type Questions struct {
	// These list VMIDs: to check whether they are taken, to read their disks, and to list their backups.
	VMIDs, Configs, Backups []int64
	// Destroyed lists the guests whose snapshots and jobs are read.
	Destroyed []int64
	// Templates are guests by name. Volumes are containers' templates, disk images and snippets.
	Templates []string
	Volumes   []Volume
	// Storages lists the storages for which the token's access is checked.
	Storages []string
	// BackupStorage is searched for archives even where the token cannot see it listed.
	BackupStorage string
}

// Volume is a file, such as "local:vztmpl/debian.tar.zst", as one node sees it.
type Volume struct {
	Node string `json:"node"`
	ID   string `json:"id"`
}

// Storage returns the name of the volume's storage.
func (v Volume) Storage() string {
	storage, _, _ := strings.Cut(v.ID, ":")
	return storage
}

// Content returns the content type of a file, such as "vztmpl".
func (v Volume) Content() string {
	content, _, _ := strings.Cut(strings.TrimPrefix(v.ID, v.Storage()+":"), "/")
	return content
}

// Snapshot has the cluster's answers to one API token. A key that is missing from a map is unknown.
type Snapshot struct {
	At time.Time
	// Err is the error of the first API call that failed, or nil.
	Err error

	// Guests has the guests that the token may see. It is nil when the cluster did not answer.
	Guests map[int64]Guest
	// SeesAll is true when the token sees every guest, so that a guest missing from Guests does not exist.
	SeesAll bool
	Taken   map[int64]bool
	Configs map[int64]Config
	// Latest has each guest's newest archive, which is zero for a guest that has none.
	Latest map[int64]Archive
	// OthersArchives is true for a guest whose VMID's newest archives are all of other guests. Latest is zero for it.
	OthersArchives map[int64]bool
	// Online has every node.
	Online map[string]bool
	// Storages has an entry for each node on which a storage is enabled, if Visible has the storage.
	Storages []Storage
	Visible  map[string]bool
	Volumes  map[Volume]bool
	// ProviderLists says by storage whether the token with which the provider plans may list snippets.
	ProviderLists map[string]bool

	// Snapshots has the names of each guest's snapshots.
	Snapshots map[int64][]string
	// Replications and BackupJobs have the IDs of the jobs that name each guest. They are nil when not known.
	Replications, BackupJobs map[int64][]string
}

// Down reports whether a node is known to be missing or offline.
func (s *Snapshot) Down(node string) bool { return node != "" && s.Online != nil && !s.Online[node] }

// HasGuestNamed reports whether the token sees a guest with this name.
func (s *Snapshot) HasGuestNamed(name string) bool {
	for _, g := range s.Guests {
		if g.Name == name {
			return true
		}
	}
	return false
}

// Guest is a VM or a container as the cluster lists it.
type Guest struct {
	VMID int64
	Kind plan.GuestKind
	// Name is empty when the cluster does not know it, and Pool also when the token may not see it.
	Name, Node, Pool string
	// Status is "running", "stopped", or "unknown" while the guest's node does not answer.
	Status string
	InHA   bool
}

// Running is the Status of a running guest.
const Running = "running"

// Is reports whether a guest that has the right VMID can be the one that a plan means.
func (g Guest) Is(planned plan.Guest) bool {
	return g.Kind == planned.Kind && (g.Name == "" || planned.Name == "" || strings.EqualFold(g.Name, planned.Name))
}

// Config is the part of a guest's live configuration that the rules use.
type Config struct {
	Disks []Disk
	// MACs are in lower case.
	MACs []string
}

// Contradicts reports whether this cannot be the guest that has these MAC addresses.
func (c Config) Contradicts(macs []string) bool {
	matches := func(mac string) bool { return slices.Contains(c.MACs, mac) }
	return len(macs) > 0 && len(c.MACs) > 0 && !slices.ContainsFunc(macs, matches)
}

var busSlot = regexp.MustCompile(`^(ide|sata|scsi|virtio)\d`)

// Unmanaged returns the disks that are attached to a VM outside the given slots.
func (c Config) Unmanaged(slots []string) []Disk {
	return slices.DeleteFunc(slices.Clone(c.Disks), func(d Disk) bool {
		return !busSlot.MatchString(d.Slot) || slices.Contains(slots, d.Slot)
	})
}

// Disk is a volume in a guest's configuration that is destroyed with the guest.
type Disk struct {
	// Slot is a name such as "scsi1", "mp0" or "unused0". Path is set for a mount point.
	Slot, Path, Datastore string
	// Bytes is 0 when unknown.
	Bytes int64
	// Saved is true when a backup includes it.
	Saved bool
}

// Storage is a datastore on one node.
type Storage struct {
	Name, Node     string
	Shared, Active bool
	// Backups is true when the storage may hold backups.
	Backups bool
	// Size and Used are in bytes, and 0 when unknown.
	Size, Used int64
}

// Storage returns a storage on a node.
func (s *Snapshot) Storage(node, name string) (Storage, bool) {
	for _, storage := range s.Storages {
		if storage.Node == node && storage.Name == name {
			return storage, true
		}
	}
	return Storage{}, false
}

// ActiveStorage returns an active storage as a node sees it. A shared storage is the same for all nodes.
func (s *Snapshot) ActiveStorage(node, name string) (Storage, bool) {
	for _, storage := range s.Storages {
		if storage.Name == name && storage.Active && (storage.Shared || storage.Node == node) {
			return storage, true
		}
	}
	return Storage{}, false
}

// Free returns the bytes that are not used.
func (s Storage) Free() int64 { return max(0, s.Size-s.Used) }

// Fits reports whether the storage has room for this many more bytes. It is true if the size is unknown.
func (s Storage) Fits(bytes int64) bool { return s.Size == 0 || bytes <= s.Free() }

// Archive is a backup.
type Archive struct {
	// ID is the volume ID, such as "pbs:backup/vm/1201/2026-01-02T03:04:05Z".
	ID    string    `json:"id"`
	Made  time.Time `json:"made,omitzero"`
	Notes string    `json:"-"`
}

// Name returns the cluster's name for an endpoint: the same for each spelling of the URL, and "" for an invalid URL.
func Name(endpoint string) string {
	u, err := url.Parse(strings.TrimSpace(endpoint))
	if err != nil || u.Hostname() == "" {
		return ""
	}
	if u.Port() == "" || u.Port() == "8006" || u.Port() == "443" {
		return strings.ToLower(u.Hostname())
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), u.Port())
}
