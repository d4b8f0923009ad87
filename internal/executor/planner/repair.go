package planner

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Open makes a fresh, initialized tree in which a root's state can be repaired,
// and names that state's lock. It returns the checkout as soon as there is one,
// even with an error, and the caller closes it.
func (p *Planner) Open(ctx context.Context, job Job) (co *Checkout, lock string, err error) {
	if co, err = p.fresh(ctx, job); err != nil {
		return nil, "", err
	}
	err = co.inTime(ctx, "preparing the root", func(ctx context.Context) error {
		state, err := co.prepare(ctx)
		if lock = record.StateLock(state.Key); state.Local {
			return errors.New("the root keeps its state in a local file, which planwarden does not have")
		}
		return err
	})
	return co, lock, err
}

// Untaint marks a resource as sound, with the credentials of an apply.
func (co *Checkout) Untaint(ctx context.Context, address string) error {
	return co.inTime(ctx, "untaint", func(ctx context.Context) error {
		return co.engine.Untaint(ctx, co.job.Repo.Config.ApplyEnv, address)
	})
}

// ForceUnlock frees the state's lock if it has this ID, with the credentials of an apply.
func (co *Checkout) ForceUnlock(ctx context.Context, id string) error {
	return co.inTime(ctx, "force-unlock", func(ctx context.Context) error {
		return co.engine.ForceUnlock(ctx, co.job.Repo.Config.ApplyEnv, id)
	})
}

// StateLock returns the ID of the lock on the root's state, or "" when it is free.
func (co *Checkout) StateLock(ctx context.Context) (string, error) {
	return co.engine.StateLock(ctx, co.job.Repo.Config.ApplyEnv)
}
