package local

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// stateGuest is a guest as a state has it. Only its Identity may hold a secret.
type stateGuest struct {
	Identity proxmox.Identity `json:"identity"`
	Shown    plan.Guest       `json:"shown"`
	Type     string           `json:"type"`
	Tainted  bool             `json:"tainted,omitempty"`
}

// findings describe what the cluster and the state have in the place of a guest that is to be restored.
type findings struct {
	// occupant is at the original's VMID.
	occupant proxmox.Occupant
	// inState is true when the state has the original's entry, as the copy has it.
	inState bool
	// displaced is nil unless the state's guest has to make way. inTheWay is then that guest as the cluster lists it.
	displaced *record.Displaced
	inTheWay  cluster.Guest
}

func (r *run) Examine(
	ctx context.Context, wanted executor.Restoration,
) (*record.RestoreSite, *record.RestoreFault, error) {
	g := &recovery{run: r, wanted: wanted}
	g.progress.Stage = cmp.Or(wanted.Stage, record.RestoreWaiting)
	found, err := g.examine(ctx)
	if err == nil {
		err = g.checkUnlocked(ctx)
	}
	site := &record.RestoreSite{Displaced: found.displaced}
	if err == nil && g.current != nil {
		site.Current, err = r.sealCompressed(g.current, r.binding("current", wanted.Lost.Root))
	}
	if err != nil {
		fault, err := g.conclude(ctx, err)
		return nil, fault, err
	}
	if wanted.Site != nil {
		site.Current = wanted.Site.Current
	}
	return site, nil, nil
}

// examine opens all that a restore needs, and looks at the state and the cluster.
func (g *recovery) examine(ctx context.Context) (findings, error) {
	if err := g.open(ctx); err != nil {
		return findings{}, err
	}
	_, entries, err := g.pull(ctx)
	if err != nil {
		return findings{}, err
	}
	site := g.wanted.Site
	if site == nil {
		g.current = entries.guest
	} else if site.Current != nil {
		if err := g.openCompressed(site.Current, g.binding("current", g.wanted.Lost.Root), &g.current); err != nil {
			return findings{}, &fault{
				summary: "The saved progress of this restore cannot be read", cause: err, remedy: commentAgain,
			}
		}
	}
	if err := g.checkUnchanged(entries); err != nil {
		return findings{}, err
	}
	found, err := g.lookAtCluster(ctx)
	if err != nil {
		return findings{}, err
	}
	if site != nil && site.Displaced != nil && found.displaced != nil &&
		site.Displaced.Identity != found.displaced.Identity {
		return findings{}, errOtherInTheWay
	}
	found.inState = entries.areOnly(g.entry)
	return found, nil
}

// checkUnlocked keeps a restore from starting while an engine may be at work on the state.
func (g *recovery) checkUnlocked(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	began := time.Now()
	for {
		id, err := g.co.StateLock(ctx)
		if id == "" {
			return err
		}
		// After a crash, the lock may be that of this restore's own engine, which is about to free it.
		if g.wanted.Site == nil || time.Since(began) > engine.LockLinger || !retry.Sleep(ctx, time.Second) {
			return g.stateLocked(id)
		}
	}
}

func (g *recovery) restoreJob() proxmox.Restore {
	job := proxmox.Restore{Original: g.Original, Archive: g.Archive, Superseded: g.wanted.Superseded}
	if g.current != nil {
		job.Current = &g.current.Identity
		// A half-made guest's entry has only what the code sets. The copy shows that its type has them at all.
		listsMACs := len(identityOf(plan.Stored(g.entry, nil)).MACs) > 0
		job.NewMACs = g.current.Tainted && len(job.Current.MACs) == 0 && listsMACs
	}
	return job
}

func (g *recovery) lookAtCluster(ctx context.Context) (found findings, err error) {
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	if found.occupant, err = g.client.Occupant(ctx, g.restoreJob()); err != nil {
		return found, err
	}
	inTheWay := found.occupant
	switch found.occupant.Occupancy {
	case proxmox.Replacement, proxmox.Intact:
	case proxmox.Vacant, proxmox.Restoring, proxmox.Restored:
		if g.current == nil || g.current.Identity.VMID == g.Original.VMID {
			return found, nil
		}
		if inTheWay, err = g.client.Lookup(ctx, g.current.Identity); err != nil {
			return found, err
		}
		if inTheWay.Occupancy == proxmox.Hidden {
			return found, &fault{
				summary: "The token may not see the guest's replacement, which has to be shut down first",
				remedy:  "Give the token its role on the replacement's pool. " + thenAgain,
			}
		}
		if inTheWay.Occupancy != proxmox.Replacement {
			return found, nil // The state's guest is gone.
		}
	default:
		return found, &proxmox.OccupiedError{Occupant: found.occupant}
	}
	found.inTheWay = inTheWay.Guest
	found.displaced = g.displace(inTheWay)
	return found, nil
}

// displace describes the state's guest as one that is to be backed up and erased, or else shut down.
func (g *recovery) displace(live proxmox.Occupant) *record.Displaced {
	id, shown := g.current.Identity, g.current.Shown
	shown.Node = g.hide(live.Guest.Node)
	if vmid := strconv.FormatInt(id.VMID, 10); g.hide(vmid) != vmid {
		shown.VMID = ""
	}
	address := g.wanted.Lost.Address
	loss := cluster.Loss{
		Address: address, Type: g.current.Type, Label: plan.Change{Address: address, Guest: &shown}.Label(),
		Action: plan.Delete, Guest: shown, VMID: id.VMID, Seen: true,
	}
	for _, mac := range id.MACs {
		if g.hide(mac) == mac {
			loss.MACs = append(loss.MACs, mac)
		}
	}
	g.sealVMID(&loss)
	return &record.Displaced{
		Loss: loss, Identity: hashing.Sum(string(shown.Kind), shown.VMID, shown.Name, g.hide(live.Identifiers)),
		Tainted: g.current.Tainted, OtherVMID: id.VMID != g.Original.VMID, Intact: live.Occupancy == proxmox.Intact,
	}
}
