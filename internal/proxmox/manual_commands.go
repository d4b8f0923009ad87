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

// NeedsRoot reports whether a call failed because the token lacks a privilege that root has. Proxmox checks some
// privileges only inside the task, after it has read the archive.
func NeedsRoot(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	worded := (refused || errors.Is(err, ErrTaskFailed)) && deniedInTask.MatchString(err.Error())
	return worded || hasStatus(err, http.StatusForbidden) || errors.Is(err, ErrForeignRoot)
}

// RestoreCommand returns a shell command that does what Restore does, to be run as root on the original's node. The
// command erases the guest inTheWay, unless that is zero.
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

// mountOptions returns the options of pct that put each volume of a container back on its storage. They include bind
// mounts, which only root may attach.
func (c *Client) mountOptions(ctx context.Context, r Restore) (words []string) {
	mounts, _ := c.mountsOf(ctx, r) // On an error, pct uses the settings in the archive.
	for _, slot := range slices.Sorted(maps.Keys(mounts)) {
		volume, own := newVolume(r.Original.VMID, slot, mounts[slot])
		if !own {
			volume = mounts[slot]
		}
		words = append(words, "--"+slot, shell.Quote(volume))
	}
	return words
}

// PowerCommand returns a shell command for "start", "stop" or "shutdown", to be run as root on any node.
func PowerCommand(g cluster.Guest, action string) string {
	return fmt.Sprintf("pvesh create %s/status/%s", shell.Quote(guestPath(g)), action)
}

// KeepOffCommand returns a shell command that does what KeepOff does, to be run as root on any node.
func KeepOffCommand(g cluster.Guest) string {
	return fmt.Sprintf("pvesh set %s/config --onboot 0", shell.Quote(guestPath(g)))
}
