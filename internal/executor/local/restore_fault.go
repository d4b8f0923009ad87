package local

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	commentAgain  = "Repeat your `/restore` command."
	thenAgain     = "Then repeat your `/restore` command."
	restoreByHand = "Restore the guest by hand from its archive, " +
		"and put its entry back from an earlier version of the state."
)

// fault is why a restore cannot go on until a person acts. Its texts are not redacted yet.
type fault struct {
	summary, remedy string
	// cause may be nil. command is for root on a node, or "".
	cause   error
	command string
}

func (f *fault) Error() string { return f.summary }

var errOtherInTheWay = &fault{
	summary: "The guest in the way has changed since this restore began",
	remedy:  "planwarden did not touch it. Repeat your `/restore` command to see which guest is there now.",
}

func (g *recovery) stateLocked(id string) *fault {
	unlock := fmt.Sprintf("/force-unlock %s --root %s", id, g.wanted.Lost.Root)
	return &fault{
		summary: "The state is locked",
		remedy:  "Make sure that the process holding the lock has stopped, and comment `" + unlock + "`. " + thenAgain,
	}
}

// unopenedSnapshot is the fault for a copy of the state that cannot be decrypted or read.
func unopenedSnapshot(cause error) *fault {
	f := &fault{summary: "The copy of the state cannot be opened", cause: cause, remedy: restoreByHand}
	if errors.Is(cause, seal.ErrOtherKey) {
		f.remedy = "If the repository has moved between the server and an agent since that apply, " +
			"move it back for the restore. Never give an agent the server's key. " +
			"If `secret_key` was changed, add the earlier one to `old_secret_keys`, and restart. " + thenAgain +
			" If the key is lost: " + restoreByHand
	}
	return f
}

func needsRoot(action string, cause error, command string) *fault {
	return &fault{summary: "The token may not " + action, cause: cause, command: command, remedy: thenAgain}
}

var occupiedRemedies = map[proxmox.Occupancy]string{
	proxmox.Unrelated: "planwarden never overwrites such a guest. Move it to another VMID, or remove it. ",
	proxmox.Hidden:    "If it is the restored guest, put it back into its pool. If not, move it to another VMID. ",
	proxmox.Locked:    "Check its tasks in Proxmox. ",
	proxmox.Uncertain: "Give the token Sys.Audit on /nodes and bring every node online. " +
		"Or, if you are sure that it is the replacement, remove it. ",
}

// asFault returns the fault for a permanent error, or nil for an error that is worth a retry.
func (g *recovery) asFault(err error) *fault {
	if known, ok := errors.AsType[*fault](err); ok {
		return known
	}
	if id := engine.HeldLock(err); id != "" {
		return g.stateLocked(id)
	}
	if occupied, ok := errors.AsType[*proxmox.OccupiedError](err); ok {
		return &fault{
			summary: "The guest's VMID is not free", cause: err,
			remedy: occupiedRemedies[occupied.Occupancy] + thenAgain,
		}
	}
	lasting := proxmox.Final(err)
	for _, known := range []error{proxmox.ErrTaskFailed, proxmox.ErrProtected, proxmox.ErrOtherGuest} {
		lasting = lasting || errors.Is(err, known)
	}
	switch {
	case lasting:
		return &fault{summary: "Proxmox reported an error", cause: err, remedy: "Fix the cause. " + thenAgain}
	case errors.Is(err, proxmox.ErrUnlisted):
		return &fault{
			summary: "The guest cannot be found", cause: err,
			remedy: "Put it into a pool that the token may see. " + thenAgain,
		}
	}
	return nil
}

// conclude turns what has stopped a restore into a fault, or into an error that is worth another try.
// Neither holds a secret.
func (g *recovery) conclude(ctx context.Context, err error) (*record.RestoreFault, error) {
	if err == nil {
		return nil, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	f := g.asFault(err)
	if f == nil {
		return nil, errors.New(g.cause(err))
	}
	shown := &record.RestoreFault{Stage: g.progress.Stage, Command: g.hide(f.command)}
	if shown.Stage == record.RestoreWaiting {
		shown.Stage = record.RestoringArchive
	}
	shown.Summary = g.hide(f.summary)
	shown.Remedy = g.hide(f.remedy)
	if f.cause != nil {
		shown.Cause = g.cause(f.cause)
	}
	if strings.Contains(shown.Command, redact.Mask) {
		shown.Remedy += " In the command, put the real value in place of each " + redact.Mask + "."
	}
	return shown, nil
}

// cause returns an error's text, or what a failed engine has said.
func (g *recovery) cause(err error) string {
	var lines []string
	for _, diagnostic := range g.diagnose(g.co, err) {
		lines = append(lines, strings.TrimSuffix(diagnostic.Summary+": "+diagnostic.Detail, ": "))
	}
	return markdown.Cut(g.hide(strings.Join(lines, "\n")), 2000)
}

// hide takes the secrets out of a text. A VMID may be too short for the redactor.
func (g *recovery) hide(text string) string {
	text = g.secrets().String(text)
	if g.co != nil {
		text = g.co.Redactor().String(text)
	}
	if lost := g.wanted.Lost.Guest; lost != nil {
		text = cluster.Loss{Guest: *lost, VMID: g.Original.VMID}.Hide(text)
	}
	if g.current != nil {
		text = cluster.Loss{Guest: g.current.Shown, VMID: g.current.Identity.VMID}.Hide(text)
	}
	return text
}
