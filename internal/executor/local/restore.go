package local

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// stageLimit bounds each stage that copies no disk, so that a cluster which hangs is tried again.
const stageLimit = 5 * time.Minute

func (r *run) Restore(
	ctx context.Context, wanted executor.Restoration, report func(record.RestoreProgress),
) (record.RestoreProgress, error) {
	g := &recovery{run: r, wanted: wanted, report: report}
	g.progress.Stage = record.RestoringArchive
	fault, err := g.conclude(ctx, g.restore(ctx))
	if err != nil {
		return g.progress, err
	}
	g.progress.Detail = ""
	g.progress.Fault = fault
	g.progress.Stage = record.RestoreDone
	if fault != nil {
		g.progress.Stage = record.RestoreFailed
	}
	return g.progress, nil
}

// restore goes through every stage, since each finds out by itself what is left to do.
func (g *recovery) restore(ctx context.Context) error {
	// The backup of a guest in the way may have taken hours, so everything is looked at again.
	found, err := g.examine(ctx)
	if err != nil {
		return err
	}
	if found.displaced != nil && (g.wanted.Site == nil || g.wanted.Site.Displaced == nil) {
		return errOtherInTheWay
	}
	// After a crash, it may be this restore that has brought the guest back.
	firstTurn := g.wanted.Stage == record.RestoreWaiting
	back := found.occupant.Occupancy == proxmox.Restored && found.inState
	g.progress.AlreadyBack = g.wanted.AlreadyBack || firstTurn && back
	g.enter(record.RestoringArchive)
	if err := g.restoreArchive(ctx, found); err != nil {
		return err
	}
	g.enter(record.RestoringPlaces)
	if err := g.rejoin(ctx); err != nil {
		return err
	}
	g.enter(record.RestoringState)
	if err := g.putEntryBack(ctx); err != nil || !g.Original.Running {
		return err
	}
	g.enter(record.StartingGuest)
	return g.start(ctx)
}

func (g *recovery) enter(stage record.RestoreStage) {
	g.progress.Stage = stage
	g.progress.Detail = ""
	g.report(g.progress)
}

func (g *recovery) restoreArchive(ctx context.Context, found findings) error {
	job := g.restoreJob()
	var erased cluster.Guest
	switch {
	case found.displaced == nil:
	case found.displaced.OtherVMID:
		if err := g.shutDown(ctx, found.inTheWay); err != nil {
			return err
		}
	default:
		job.Overwrite = true
		erased = found.inTheWay
	}
	var shown time.Time
	started, err := g.client.Restore(ctx, job, func(step string) {
		if step != g.progress.Detail && time.Since(shown) > progressInterval {
			shown = time.Now()
			g.progress.Detail = step
			g.report(g.progress)
		}
	})
	if proxmox.NeedsRoot(err) {
		return needsRoot("restore the guest", err, g.client.RestoreCommand(ctx, job, erased))
	}
	if err != nil {
		return err
	}
	g.progress.ByHand = !started && !found.occupant.Ours
	g.progress.RestoredBy, err = g.client.LastTaskTime(ctx, cluster.Guest{VMID: g.Original.VMID, Node: g.Original.Node})
	return err
}

// shutDown stops a replacement under another VMID, which may have the original's IP address.
func (g *recovery) shutDown(ctx context.Context, replacement cluster.Guest) error {
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	err := g.client.ShutDownGuest(ctx, g.current.Identity)
	if proxmox.NeedsRoot(err) {
		command := proxmox.PowerCommand(replacement, "shutdown") + " --forceStop 1"
		return needsRoot("shut the replacement down", err, command)
	}
	if err == nil {
		err = g.client.KeepOff(ctx, g.current.Identity)
	}
	if proxmox.NeedsRoot(err) {
		g.leave(proxmox.Leftover{
			What: "an IP address that no other guest uses", Command: proxmox.KeepOffCommand(replacement),
			Reason: "its replacement starts when the node boots, and the token may not turn that off",
		})
		return nil
	}
	return err
}

func (g *recovery) rejoin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	leftovers, err := g.client.Rejoin(ctx, g.Original)
	for _, left := range leftovers {
		g.leave(left)
	}
	return err
}

func (g *recovery) leave(left proxmox.Leftover) {
	shown := record.Leftover{What: g.hide(left.What), Reason: g.hide(left.Reason), Command: g.hide(left.Command)}
	shown.Unsure = left.Unsure
	g.progress.Leftovers = append(g.progress.Leftovers, shown)
}

func (g *recovery) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	o := g.Original
	err := g.client.StartGuest(ctx, o.Identity)
	if proxmox.NeedsRoot(err) {
		command := proxmox.PowerCommand(cluster.Guest{VMID: o.VMID, Kind: o.Kind, Node: o.Node}, "start")
		// This is not a failure, since another /restore would have nothing left to do.
		g.leave(proxmox.Leftover{What: "its running state", Reason: "the token may not start it", Command: command})
		return nil
	}
	g.progress.Running = err == nil
	return err
}
