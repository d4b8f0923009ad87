package proxmox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Occupancy describes what currently uses the VMID that a restore needs.
type Occupancy string

// The occupancies. A restore proceeds with the first three. It overwrites the next two only if Overwrite is set.
const (
	// Vacant means that the VMID is free, or has only the empty configuration that a failed restore leaves.
	Vacant Occupancy = "vacant"
	// Restoring means that a restore to that VMID is running, started by planwarden or by a user.
	Restoring Occupancy = "restoring"
	// Restored means that the original is back, by planwarden or by hand.
	Restored Occupancy = "restored"
	// Replacement is the guest that the state has in the original's place.
	Replacement Occupancy = "replacement"
	// Intact is the original, which was never destroyed. It may have lost a disk.
	Intact Occupancy = "intact"
	// Unrelated is neither the original nor the state's guest.
	Unrelated Occupancy = "stranger"
	// Hidden is a guest that the token may not see.
	Hidden Occupancy = "hidden"
	// Locked is a guest that some other task is making or destroying, or that such a task has left locked.
	Locked Occupancy = "locked"
	// Uncertain is a guest that could be the restored original or the guest in the state, for example when the code
	// sets the MAC address. The nodes' tasks show which, if the token has Sys.Audit and all nodes are online.
	Uncertain Occupancy = "uncertain"
)

// Occupant is what is found at a VMID. Guest is zero if no guest is visible.
type Occupant struct {
	Occupancy Occupancy
	Guest     cluster.Guest
	// Ours is true if this token started the running restore, or else the last restore.
	Ours bool
	// Identifiers holds the guest's UUID, creation time and MAC addresses, which distinguish two guests with the same
	// VMID and name.
	Identifiers string
	// task is the UPID of the restore that runs.
	task      string
	protected bool
}

// Occupant tells what a restore would find at the original's VMID. It only reads.
func (c *Client) Occupant(ctx context.Context, r Restore) (Occupant, error) {
	o := r.Original
	guests, err := c.Guests(ctx)
	if err != nil {
		return Occupant{}, err
	}
	g, listed := guests[o.VMID]
	if !listed {
		if taken, err := c.Taken(ctx, o.VMID); !taken {
			return Occupant{Occupancy: Vacant}, err
		}
	}
	// The settings are read first. A restore that ends between the two reads then counts as locked, not as replaced.
	var s settings
	if listed {
		if s, err = c.settings(ctx, g); err != nil {
			return Occupant{}, err
		}
	}
	past, err := c.historyOf(ctx, r)
	if err != nil {
		return Occupant{}, err
	}
	found := Occupant{
		Guest: g, Ours: past.ours, Identifiers: s.marks(), task: past.restoring, protected: s["protection"] == "1",
	}
	switch {
	case past.restoring != "":
		found.Occupancy = Restoring
	case !listed:
		found.Occupancy = Hidden
	case slices.Contains([]string{"create", "clone", "destroyed"}, s["lock"]):
		found.Occupancy = Locked
	case len(s) == 0:
		found.Occupancy = Vacant
	default:
		// Without MAC addresses, Current matches the restored original too.
		unlikeCurrent := r.NewMACs && len(o.MACs) > 0 && slices.Equal(s.macs(), o.MACs) && !past.complete
		likeCurrent := r.Current != nil && r.Current.matches(g, s) && !unlikeCurrent
		likeOriginal := o.matches(g, s) && (o.UUID == "" || o.UUID == s.uuid())
		found.Occupancy = identify(likeOriginal, likeCurrent, past)
	}
	return found, nil
}

// Lookup returns what uses the VMID of a replacement whose VMID differs from the original's. The occupancy is
// Replacement, Vacant, Unrelated or Hidden.
func (c *Client) Lookup(ctx context.Context, replacement Identity) (Occupant, error) {
	if taken, err := c.Taken(ctx, replacement.VMID); !taken {
		return Occupant{Occupancy: Vacant}, err
	}
	g, s, err := c.find(ctx, replacement)
	switch {
	case errors.Is(err, ErrUnlisted):
		return Occupant{Occupancy: Hidden}, nil
	case errors.Is(err, ErrOtherGuest):
		return Occupant{Occupancy: Unrelated, Guest: g}, nil
	}
	return Occupant{Occupancy: Replacement, Guest: g, Identifiers: s.marks()}, err
}

// identify decides which guest has the VMID. It uses the task history, and whether the guest matches the original and
// the guest in the state.
func identify(likeOriginal, likeCurrent bool, past history) Occupancy {
	switch {
	case likeOriginal && past.restored:
		return Restored
	case likeOriginal && !likeCurrent && !past.destroyed && !past.superseded:
		return Restored
	case likeOriginal && !likeCurrent && !past.complete:
		// This is an empty guest that the state lacks, unless the original's restore is among the hidden tasks.
		return Uncertain
	case !likeCurrent:
		return Unrelated
	case past.restored:
		// Someone has restored something else here, which the state may not know.
		return Uncertain
	case !likeOriginal, past.superseded:
		return Replacement
	case !past.complete:
		return Uncertain
	case past.destroyed:
		return Replacement
	}
	return Intact
}

// history is what the nodes' tasks show for a VMID since its original was described.
type history struct {
	// restoring is the UPID of a restore that runs.
	restoring string
	// restored and destroyed say which of the two happened last.
	restored, destroyed bool
	// superseded is true if another backup has been restored. The history then starts after that.
	superseded bool
	// ours is true when the last restore is this token's.
	ours bool
	// complete is true when every user's tasks on every node could be read.
	complete bool
}

func (c *Client) historyOf(ctx context.Context, r Restore) (history, error) {
	tasks, complete, err := c.tasksEverywhere(ctx, r.Original.VMID)
	past := history{complete: complete, superseded: r.Superseded.After(r.Original.Since)}
	since := max(r.Original.Since.Unix(), r.Superseded.Unix())
	slices.SortStableFunc(tasks, func(a, b listedTask) int { return cmp.Compare(b.StartTime, a.StartTime) })
	for _, task := range slices.Backward(tasks) {
		restore := strings.HasSuffix(task.Type, "restore")
		ours := strings.HasSuffix(task.UPID, ":"+c.tokenID()+":")
		switch {
		case int64(task.StartTime) <= since:
		case restore && task.running():
			past.restoring = task.UPID
			past.ours = ours
		case !task.succeeded():
		case restore:
			past.restored, past.destroyed = true, false
			past.ours = ours
		case strings.HasSuffix(task.Type, "destroy"):
			past.restored, past.destroyed = false, true
		}
	}
	return past, err
}

func (c *Client) tasksEverywhere(ctx context.Context, vmid int64) (tasks []listedTask, complete bool, err error) {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return nil, false, err
	}
	complete = len(nodes) > 0
	for node, online := range nodes {
		if !online {
			complete = false
			continue
		}
		audits, auditErr := c.Can(ctx, "/nodes/"+node, "Sys.Audit")
		listed, listErr := c.tasksOf(ctx, node, vmid)
		err := cmp.Or(listErr, auditErr)
		if err != nil && !Final(err) {
			return nil, false, err
		}
		tasks = append(tasks, listed...)
		complete = complete && audits && err == nil
	}
	return tasks, complete, nil
}
