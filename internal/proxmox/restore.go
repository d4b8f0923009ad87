package proxmox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/shell"
)

// Restore is one guest to bring back from an archive.
type Restore struct {
	Original Original
	// Archive is the backup's volume ID.
	Archive string
	// Current is the guest that the state had at the original's address when the restore was asked for, or nil.
	Current *Identity
	// NewMACs is true when Proxmox chose Current's MAC addresses, and the state does not have them.
	NewMACs bool
	// Overwrite allows Current to be stopped and erased. The caller has backed it up.
	Overwrite bool
}

// OccupiedError means that a restore has changed nothing, because of what has the VMID.
type OccupiedError struct{ Occupant }

func (e *OccupiedError) Error() string {
	return "the VMID is taken by " + map[Occupancy]string{
		Replacement: "the guest's replacement, and overwriting that was not confirmed",
		Intact:      "the guest itself, which was never destroyed, and overwriting that was not confirmed",
		Stranger:    "another guest, which this state does not manage",
		Hidden:      "a guest that the token may not see",
		Locked:      "a guest that is locked; wait for its task, or free it with `qm unlock` or `pct unlock`",
		Uncertain:   "a guest that may be the restored one or its replacement; Sys.Audit on the nodes would tell which",
	}[e.Occupancy]
}

// ErrProtected means that the guest to overwrite has the protection flag. Nothing was changed.
var ErrProtected = errors.New("the guest that has the VMID is protected; turn its protection off first")

// Restore brings a guest back, on its node, in its pool and with each volume on its storage. It leaves it stopped.
// It reports whether it has started a restore itself. report may be nil, and is told such as "42%".
//
// It keeps no state, so it is safe to repeat after any error: it waits for a restore that runs, and leaves a guest
// alone that is back already. After an error that is neither Final nor one of this package's, the task may go on.
func (c *Client) Restore(ctx context.Context, r Restore, report func(step string)) (started bool, err error) {
	found, err := c.Occupant(ctx, r)
	if err == nil && found.Occupancy == Restoring {
		if err = c.awaitTask(ctx, found.task, report); err == nil {
			// A person may have restored another archive, so the result is looked at.
			found, err = c.Occupant(ctx, r)
		}
	}
	if err != nil || found.Occupancy == Restored {
		return false, err
	}
	overwrites := r.Overwrite && (found.Occupancy == Replacement || found.Occupancy == Intact)
	if found.Occupancy != Vacant && !overwrites {
		return false, &OccupiedError{found}
	}
	form, err := c.restoreForm(ctx, r)
	if err != nil {
		return false, err
	}
	if found.Guest.VMID != 0 {
		if err := c.makeWay(ctx, r, found, form); err != nil {
			return false, err
		}
	}
	path := nodePath(r.Original.Node) + "/" + guestType(r.Original.Kind)
	upid, err := call[string](ctx, c, http.MethodPost, path, form)
	if err != nil {
		return false, err
	}
	return true, c.awaitTask(ctx, upid, report)
}

// makeWay stops the guest that is to be overwritten. Proxmox overwrites only one of the same kind on the same node,
// so any other is destroyed.
func (c *Client) makeWay(ctx context.Context, r Restore, found Occupant, form url.Values) error {
	if found.protected {
		return ErrProtected
	}
	if err := c.checkArchive(ctx, r); err != nil {
		return err
	}
	g := found.Guest
	if err := c.setPower(ctx, g, "stop", nil); err != nil {
		return err
	}
	if g.Node == r.Original.Node && g.Kind == r.Original.Kind {
		form.Set("force", "1")
		return nil
	}
	return c.runTask(ctx, http.MethodDelete, guestPath(g), nil, nil)
}

// checkArchive fails unless the original's node can read the archive. Nothing is given up for one that is gone.
// A token that may not look, as at the backups of a guest outside its pool, is let through.
func (c *Client) checkArchive(ctx context.Context, r Restore) error {
	storage, _, _ := strings.Cut(r.Archive, ":")
	_, err := get[json.RawMessage](ctx, c, contentPath(r.Original.Node, storage)+"/"+url.PathEscape(r.Archive))
	if err != nil && !hasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("looking for the archive: %w", err)
	}
	return nil
}

// restoreForm names no storage for a VM, so that each disk goes back to its own.
// A container's volumes would all go to one, unless each is named.
func (c *Client) restoreForm(ctx context.Context, r Restore) (url.Values, error) {
	o := r.Original
	form := url.Values{"vmid": {strconv.FormatInt(o.VMID, 10)}}
	if o.Pool != "" {
		form.Set("pool", o.Pool)
	}
	if o.Kind != plan.Container {
		form.Set("archive", r.Archive)
		return form, nil
	}
	form.Set("ostemplate", r.Archive)
	form.Set("restore", "1")
	mounts, err := c.mountsOf(ctx, r)
	for slot, setting := range mounts {
		if volume, own := newVolume(o.VMID, slot, setting); own {
			form.Set(slot, volume)
		}
	}
	if err == nil && !form.Has("rootfs") {
		err = ErrForeignRoot
	}
	return form, err
}

// ErrForeignRoot means that a container cannot be restored with a token. Nothing was changed.
var ErrForeignRoot = errors.New("the container's root is no volume of its own, so only root@pam can restore it")

func (c *Client) mountsOf(ctx context.Context, r Restore) (map[string]string, error) {
	if len(r.Original.Mounts) > 0 {
		return r.Original.Mounts, nil
	}
	s, err := c.archivedSettings(ctx, r.Original.Node, r.Archive)
	if err != nil {
		return nil, fmt.Errorf("reading the container's volumes from the archive: %w", err)
	}
	return s.mounts(), nil
}

// newVolume turns such as "lvm:vm-100-disk-1,mp=/srv,size=512M" into the request for a like volume, "lvm:0.5,mp=/srv".
// A host's path and another guest's volume are not the container's own.
func newVolume(vmid int64, slot, setting string) (request string, own bool) {
	disk, own := readDisk(vmid, slot, setting)
	gibibytes := strconv.FormatFloat(float64(disk.Bytes)/(1<<30), 'f', -1, 64)
	parts := []string{disk.Datastore + ":" + gibibytes}
	for part := range strings.SplitSeq(setting, ",") {
		if name, _, named := strings.Cut(part, "="); named && name != "volume" && name != "size" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ","), own
}

// missingMounts lists the mount points that a restore leaves out, unless the container has them by now.
func missingMounts(o Original, now settings) (left []Leftover) {
	for _, slot := range slices.Sorted(maps.Keys(o.Mounts)) {
		if _, own := newVolume(o.VMID, slot, o.Mounts[slot]); !own && now[slot] == "" {
			left = append(left, Leftover{
				What:    "the mount point " + slot,
				Reason:  "it is no volume of the container's own, and only root@pam can attach it",
				Command: fmt.Sprintf("pct set %d --%s %s", o.VMID, slot, shell.Quote(o.Mounts[slot])),
			})
		}
	}
	return left
}
