package proxmox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/shell"
)

var deniedInTask = regexp.MustCompile(`(?i)permission check failed|only root|root@pam`)

// NeedsRoot reports whether a call has failed for want of a right that root has.
// Proxmox checks some rights only within the task, once it has read the archive.
func NeedsRoot(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	worded := (refused || errors.Is(err, ErrTaskFailed)) && deniedInTask.MatchString(err.Error())
	return worded || hasStatus(err, http.StatusForbidden) || errors.Is(err, ErrForeignRoot)
}

// RestoreCommand is Restore for root's shell on the original's node. It erases the guest inTheWay, unless that is zero.
func (c *Client) RestoreCommand(ctx context.Context, r Restore, inTheWay cluster.Guest) string {
	o := r.Original
	vmid := strconv.FormatInt(o.VMID, 10)
	words := []string{"qmrestore", shell.Quote(r.Archive), vmid}
	if o.Kind == plan.Container {
		words = append([]string{"pct", "restore", vmid, shell.Quote(r.Archive)}, c.mountOptions(ctx, r)...)
	}
	if o.Pool != "" {
		words = append(words, "--pool", shell.Quote(o.Pool))
	}
	var commands []string
	if inTheWay.VMID != 0 {
		if running, err := c.isRunning(ctx, inTheWay); running || err != nil {
			commands = append(commands, PowerCommand(inTheWay, "stop"))
		}
		if inTheWay.Node == o.Node && inTheWay.Kind == o.Kind {
			words = append(words, "--force", "1")
		} else {
			commands = append(commands, "pvesh delete "+shell.Quote(guestPath(inTheWay)))
		}
	}
	return strings.Join(append(commands, strings.Join(words, " ")), " && ")
}

// mountOptions put each volume of a container back on its storage. Root may also attach a host's path.
func (c *Client) mountOptions(ctx context.Context, r Restore) (words []string) {
	mounts, _ := c.mountsOf(ctx, r) // Without them, pct takes the archive's own.
	for _, slot := range slices.Sorted(maps.Keys(mounts)) {
		volume, own := newVolume(r.Original.VMID, slot, mounts[slot])
		if !own {
			volume = mounts[slot]
		}
		words = append(words, "--"+slot, shell.Quote(volume))
	}
	return words
}

// PowerCommand does "start", "stop" or "shutdown" in root's shell on any node.
func PowerCommand(g cluster.Guest, action string) string {
	return fmt.Sprintf("pvesh create %s/status/%s", shell.Quote(guestPath(g)), action)
}

// KeepOffCommand is KeepOff for root's shell on any node.
func KeepOffCommand(g cluster.Guest) string {
	return fmt.Sprintf("pvesh set %s/config --onboot 0", shell.Quote(guestPath(g)))
}
