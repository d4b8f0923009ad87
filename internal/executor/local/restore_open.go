package local

import (
	"context"
	"errors"
	"slices"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/state"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// recovery is one guest being examined or restored.
type recovery struct {
	*run
	wanted executor.Restoration
	savedGuest
	// before is the copy of the state, and entry the guest's instance in it.
	before *state.State
	entry  *state.Instance
	// current is the guest that the state had in the original's place at the first look, or nil.
	current *stateGuest

	co       *planner.Checkout
	client   *proxmox.Client
	progress record.RestoreProgress
	report   func(record.RestoreProgress)
}

// openedRoot is what a restore's checkout was asked for, and the lock of the state that it reaches.
type openedRoot struct {
	source record.Source
	lock   string
}

// open reads the snapshot, and makes the checkout and the client.
func (g *recovery) open(ctx context.Context) (err error) {
	lost := g.wanted.Lost
	section := g.Repo.ForRoot(lost.Ownership.Or(lost.Root)).Proxmox
	if section == nil {
		return &fault{
			summary: "This root has no Proxmox cluster",
			remedy:  "Add a `proxmox` section for it to the configuration of the server or agent. " + thenAgain,
		}
	}
	if g.client, err = g.cluster(section); err != nil {
		return err
	}
	var snap snapshot
	if err := g.openCompressed(g.wanted.Snapshot, g.binding("snapshot", lost.Root), &snap); err != nil {
		return unopenedSnapshot(err)
	}
	if g.before, err = state.Parse(snap.State); err != nil {
		return err
	}
	g.savedGuest = snap.Guests[lost.Address]
	g.entry = g.before.Find(func(address string) bool { return address == g.Address })
	if g.entry == nil {
		return &fault{summary: "The copy of the state has no backed-up guest at " + lost.Address, remedy: restoreByHand}
	}
	g.restoring = append(g.restoring, g.Archive)
	if err := g.openRoot(ctx, slices.Concat(snap.Secrets, plan.SecretsOfState(g.before))); err != nil {
		return err
	}
	isOpened := func(lock string) bool { return executor.HostsLock(lock) == g.opened[lost.Root].lock }
	if !slices.ContainsFunc(lost.Locks, isOpened) {
		return &fault{
			summary: "The root now uses a different state from the one that lost the guest",
			remedy: "Restore its backend settings on the target branch, " +
				"and in the configuration of the server or agent. " + thenAgain,
		}
	}
	return nil
}

// openRoot makes the root's checkout, unless an earlier guest has made it from the same source.
func (g *recovery) openRoot(ctx context.Context, secrets []string) error {
	root := g.wanted.Lost.Root
	if g.co = g.checkouts[root]; g.co != nil {
		if opened, ok := g.opened[root]; ok && opened.source == g.wanted.Source {
			g.co.Hide(secrets...)
			return nil
		}
		g.warnUnremoved(g.co.Close())
		delete(g.checkouts, root)
	}
	delete(g.opened, root)
	lock, err := g.openCode(ctx)
	if g.co != nil {
		g.checkouts[root] = g.co
		g.co.Hide(secrets...)
	}
	switch {
	case err == nil:
		g.opened[root] = openedRoot{source: g.wanted.Source, lock: lock}
		return nil
	case g.co != nil, unusableSource(err):
		remedy := "A restore runs the commit that was last applied, or else the target branch. Fix the cause. " +
			thenAgain
		return &fault{summary: "The root cannot be opened", cause: err, remedy: remedy}
	}
	return err
}

// openCode opens the code that was last applied. Where that is gone, or lacks the root, it opens the target's.
func (g *recovery) openCode(ctx context.Context) (lock string, err error) {
	source, target, root := g.wanted.Source, g.wanted.Target, g.wanted.Lost.Root
	g.co = nil
	// A fetch brings only this request's head. Another's is there once it is merged, or while the mirror has it.
	unfetched := g.obtain(ctx, source, target)
	if unfetched == nil {
		// As for a destroy, a root that the source removes is taken from its tip.
		g.co, lock, err = g.planner.Open(ctx, g.job(source, root, true))
		if !unusableSource(err) {
			return lock, err
		}
	}
	if g.Has(ctx, source.Tip) {
		g.co, lock, err = g.planner.Open(ctx, g.job(record.Source{Tip: source.Tip}, root, false))
		if !unusableSource(err) {
			return lock, err
		}
	}
	tip, err := g.Fetch(ctx, target, "")
	if err != nil {
		return "", err
	}
	g.co, lock, err = g.planner.Open(ctx, g.job(record.Source{Tip: tip}, root, false))
	return lock, err
}

// unusableSource reports whether another try with the same commits would fail alike.
func unusableSource(err error) bool {
	lacking := errors.Is(err, planner.ErrNoRoot) || errors.Is(err, executor.ErrNoBranch)
	return lacking || planner.Obstacle(err, error.Error) != nil
}
