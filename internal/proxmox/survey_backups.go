package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// maxArchivesRead is how many of a VMID's newest archives are read to find one of its present guest.
const maxArchivesRead = 4

// latest returns a guest's newest archive. It returns a zero archive if it finds no backup of the guest, and nil if
// it cannot tell.
func (s *survey) latest(ctx context.Context, g cluster.Guest, backupStorage string) (*cluster.Archive, error) {
	storages := s.backupStorages(g.Node, backupStorage)
	var archives []cluster.Archive
	var err error
	for _, storage := range storages {
		listed, failure := s.archives(ctx, g.Node, storage, g.VMID)
		err = cmp.Or(err, failure)
		archives = append(archives, listed...)
	}
	if len(archives) > 0 {
		return s.newestOwn(ctx, g, archives)
	}
	if err != nil || len(storages) == 0 {
		return nil, err
	}
	// Without these privileges, Proxmox returns an empty list instead of an error.
	needed := map[string]string{
		fmt.Sprint("/vms/", g.VMID): "VM.Backup",
		"/storage/" + storages[0]:   "Datastore.AllocateSpace",
	}
	for path, privilege := range needed {
		if can, err := s.Can(ctx, path, privilege); !can {
			return nil, err
		}
	}
	return &cluster.Archive{}, nil
}

// backupStorages returns the storages on which a node may have backups, with the configured one first.
func (s *survey) backupStorages(node, configured string) (names []string) {
	if configured != "" {
		names = append(names, configured)
	}
	for _, storage := range s.Snapshot.Storages {
		if storage.Node == node && storage.Backups && storage.Active && storage.Name != configured {
			names = append(names, storage.Name)
		}
	}
	return names
}

// newestOwn is latest for the archives of a VMID. Proxmox lists them by VMID alone, so after a replace or a restore
// some are of another guest.
func (s *survey) newestOwn(ctx context.Context, g cluster.Guest, archives []cluster.Archive) (*cluster.Archive, error) {
	present, err := s.settings(ctx, g)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(archives, func(a, b cluster.Archive) int { return b.Made.Compare(a.Made) })
	for _, archive := range archives[:min(len(archives), maxArchivesRead)] {
		// An archive that cannot be read is passed over: it may be damaged, or still being written.
		archived, failure := s.archivedSettings(ctx, g.Node, archive.ID)
		if failure == nil && archived.ofSameGuest(present) {
			return &archive, nil
		}
		err = cmp.Or(err, failure)
	}
	if err != nil {
		return nil, err
	}
	s.record(func() { s.OthersArchives[g.VMID] = true })
	return &cluster.Archive{}, nil
}

// ofSameGuest reports whether two configurations can be of one guest. A VM is known by its UUID. A container has
// none, and is known by its MAC addresses.
func (s settings) ofSameGuest(other settings) bool {
	if s.uuid() != "" || other.uuid() != "" {
		return s.uuid() == other.uuid()
	}
	return !cluster.Config{MACs: s.macs()}.Contradicts(other.macs())
}
