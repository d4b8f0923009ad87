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
	"time"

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
	// Superseded, unless zero, is when another backup of the guest was last restored, by the cluster's clock.
	Superseded time.Time
	// Overwrite allows Current to be stopped and erased. The caller has backed it up.
	Overwrite bool
}

// OccupiedError means that a restore changed nothing, because the VMID is in use.
type OccupiedError struct{ Occupant }

func (e *OccupiedError) Error() string {
	return "the VMID is taken by " + map[Occupancy]string{
		Replacement: "the guest's replacement, and overwriting that was not confirmed",
		Intact:      "the guest itself, which was never destroyed, and overwriting that was not confirmed",
		Unrelated:   "another guest, which this state does not manage",
		Hidden:      "a guest that the token may not see",
		Locked:      "a guest that is locked; wait for its task, or free it with `qm unlock` or `pct unlock`",
		Uncertain: "either the restored guest or its replacement; to tell them apart, " +
			"all nodes must be online, and the token needs Sys.Audit on them",
	}[e.Occupancy]
}

// ErrProtected means that the guest to overwrite has the protection flag. Nothing was changed.
var ErrProtected = errors.New("the guest that has the VMID is protected; turn its protection off first")

// Restore restores a guest on its node, in its pool and with each volume on its storage, and leaves it stopped. It
// reports whether it started a restore task itself. report, unless nil, receives progress such as "42%".
//
// It keeps no state, so it is safe to repeat after any error: it waits for a running restore, and does nothing for a
// guest that is already restored. After an error that is neither Final nor one of this package's errors, the task may
// still be running.
func (c *Client) Restore(ctx context.Context, r Restore, report func(step string)) (started bool, err error) {
	found, err := c.Occupant(ctx, r)
	if err == nil && found.Occupancy == Restoring {
		if err = c.awaitTask(ctx, found.task, report); err == nil {
			// A user may have restored another archive, so check the result.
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
		if err := c.prepareOverwrite(ctx, r, found, form); err != nil {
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

// prepareOverwrite stops the guest that is to be overwritten. Proxmox overwrites only a guest of the same kind on the
// same node, so any other guest is destroyed.
func (c *Client) prepareOverwrite(ctx context.Context, r Restore, found Occupant, form url.Values) error {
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

// checkArchive fails unless the original's node can read the archive, so that no guest is erased for an archive that
// is gone. It passes if the token may not check, as for the backups of a guest outside its pool.
func (c *Client) checkArchive(ctx context.Context, r Restore) error {
	storage, _, _ := strings.Cut(r.Archive, ":")
	_, err := get[json.RawMessage](ctx, c, contentPath(r.Original.Node, storage)+"/"+url.PathEscape(r.Archive))
	if err != nil && !hasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("looking for the archive: %w", err)
	}
	return nil
}

// restoreForm returns the parameters of the restore call. It names no storage for a VM, so that each disk returns to
// its own storage. A container's volumes would all go to one storage unless each is named.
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
var ErrForeignRoot = errors.New("the container's rootfs is not its own volume, so only root@pam can restore it")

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

// newVolume converts a setting such as "lvm:vm-100-disk-1,mp=/srv,size=512M" into the parameter that creates a
// similar volume, "lvm:0.5,mp=/srv". own is false for a path on the host and for another guest's volume.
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
				Reason:  "it is not the container's own volume, so only root@pam can attach it",
				Command: fmt.Sprintf("pct set %d --%s %s", o.VMID, slot, shell.Quote(o.Mounts[slot])),
			})
		}
	}
	return left
}
