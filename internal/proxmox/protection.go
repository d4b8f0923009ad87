package proxmox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// defaultCap is how many protected backups Proxmox allows a guest on a storage that sets no max-protected-backups.
const defaultCap = 5

// Needed lists the IDs of the archives that must stay protected, such as those of missing guests. A masked secret in
// an ID matches any text.
type Needed []string

func (n Needed) has(id string) bool {
	return slices.ContainsFunc(n, func(needed string) bool {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(needed), regexp.QuoteMeta(redact.Mask), ".*")
		matched, err := regexp.MatchString("^"+pattern+"$", id)
		return matched || err != nil
	})
}

// protectionNote returns the suffix of an archive's notes while planwarden manages its protection. It names the
// token, so that two installations on one cluster leave each other's archives alone. The suffix is removed with the
// protection, so that an archive which a user protects again stays protected.
func (c *Client) protectionNote() string {
	return " - protected for a time by " + unsafeInNotes.ReplaceAllString(c.tokenID(), "_")
}

// liftable returns the archives that planwarden protected and no longer needs, oldest first.
func (c *Client) liftable(archives []content, needed Needed) []content {
	ours := slices.DeleteFunc(slices.Clone(archives), func(a content) bool {
		notes := strings.TrimSpace(a.Notes)
		noted := strings.HasPrefix(notes, notePrefix) && strings.HasSuffix(notes, c.protectionNote())
		return a.Protected != 1 || !noted || needed.has(a.VolID)
	})
	slices.SortFunc(ours, func(a, b content) int { return cmp.Compare(a.CTime, b.CTime) })
	return ours
}

// lift removes an archive's protection. The storage's retention then applies to it as to any other archive.
func (c *Client) lift(ctx context.Context, node, storage string, archive content) error {
	notes := strings.TrimSuffix(strings.TrimSpace(archive.Notes), c.protectionNote())
	form := url.Values{"protected": {"0"}, "notes": {notes}}
	path := contentPath(node, storage) + "/" + url.PathEscape(archive.VolID)
	if _, err := call[json.RawMessage](ctx, c, http.MethodPut, path, form); err != nil {
		return fmt.Errorf("removing the protection from %s: %w", archive.VolID, err)
	}
	return nil
}

// MakeRoom is called before Start. If the guest has as many protected backups as the storage allows, it removes the
// protection from planwarden's oldest backups that are not needed, and returns their IDs. If that cannot make room,
// it changes nothing, and the backup's task fails with Proxmox's reason.
func (c *Client) MakeRoom(ctx context.Context, b Backup, needed Needed) (lifted []string, err error) {
	archives, err := get[[]content](ctx, c, fmt.Sprint(contentPath(b.Node, b.Storage), "?content=backup&vmid=", b.VMID))
	if err != nil {
		return nil, err
	}
	// Proxmox counts VM backups and container backups separately, even for the same VMID.
	protected := slices.DeleteFunc(archives, func(a content) bool {
		otherType := a.Subtype != "" && b.Type != "" && a.Subtype != b.Type
		return a.Protected != 1 || int64(a.VMID) != b.VMID || otherType
	})
	liftable := c.liftable(protected, needed)
	if len(liftable) == 0 {
		return nil, nil
	}
	limit, err := c.protectionCap(ctx, b.Storage)
	excess := len(protected) + 1 - limit
	if err != nil || limit < 0 || excess <= 0 || excess > len(liftable) {
		return nil, err
	}
	for _, archive := range liftable[:excess] {
		if err := c.lift(ctx, b.Node, b.Storage, archive); err != nil {
			return lifted, err
		}
		lifted = append(lifted, archive.VolID)
	}
	return lifted, nil
}

// protectionCap returns how many protected backups a guest may have on a storage, or -1 for any number.
func (c *Client) protectionCap(ctx context.Context, storage string) (int, error) {
	type definition struct {
		Storage string
		Cap     *number `json:"max-protected-backups"`
	}
	definitions, err := get[[]definition](ctx, c, "/storage")
	if err != nil && !Final(err) {
		return 0, err
	}
	for _, d := range definitions {
		if d.Storage == storage && d.Cap != nil {
			return int(*d.Cap), nil
		}
	}
	unlimited, err := c.Can(ctx, "/storage/"+storage, "Datastore.Allocate")
	switch {
	case unlimited:
		return -1, nil
	case Final(err):
		return defaultCap, nil
	}
	return defaultCap, err
}

// LiftExpired removes planwarden's protection from each archive on a storage that was created before the given time
// and is not needed. It returns their IDs, even if it fails for other archives. It deletes nothing.
func (c *Client) LiftExpired(ctx context.Context, storage string, before time.Time, needed Needed) ([]string, error) {
	nodes, shared, err := c.nodesWith(ctx, storage)
	if err != nil {
		return nil, err
	}
	var lifted []string
	var failures []error
	for _, node := range nodes {
		archives, err := get[[]content](ctx, c, contentPath(node, storage)+"?content=backup")
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if shared {
			failures = nil // The storage is shared, so earlier nodes' errors do not matter.
		}
		for _, archive := range c.liftable(archives, needed) {
			if archive.CTime <= 0 || int64(archive.CTime) >= before.Unix() {
				continue
			}
			if err := c.lift(ctx, node, storage, archive); err != nil {
				failures = append(failures, err)
			} else {
				lifted = append(lifted, archive.VolID)
			}
		}
		if shared {
			break
		}
	}
	return lifted, errors.Join(failures...)
}

// nodesWith returns the nodes that can list a storage, and whether they all see the same files on it. If the token
// may not audit the storage, it returns all online nodes.
func (c *Client) nodesWith(ctx context.Context, name string) (nodes []string, shared bool, err error) {
	storages, err := c.Storages(ctx)
	if err != nil {
		return nil, false, err
	}
	for _, storage := range storages {
		if storage.Name == name && storage.Active {
			nodes = append(nodes, storage.Node)
			shared = storage.Shared
		}
	}
	if len(nodes) > 0 {
		return nodes, shared, nil
	}
	online, err := c.Nodes(ctx)
	maps.DeleteFunc(online, func(_ string, up bool) bool { return !up })
	return slices.Sorted(maps.Keys(online)), false, err
}
