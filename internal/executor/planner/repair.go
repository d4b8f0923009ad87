package planner

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/state"
)

// Open returns a fresh, initialized checkout in which a root's state can be repaired, and the name of that state's
// lock. It may return a checkout together with an error. The caller must close any checkout that it gets.
func (p *Planner) Open(ctx context.Context, job Job) (co *Checkout, lock string, err error) {
	if co, err = p.fresh(ctx, job, nil); err != nil {
		return nil, "", err
	}
	err = co.inTime(ctx, "preparing the root", func(ctx context.Context) error {
		backend, err := co.prepare(ctx)
		lock = record.StateLock(backend.Key)
		if backend.Local {
			return errors.New("the root keeps its state in a local file, which planwarden does not have")
		}
		return err
	})
	return co, lock, err
}

// Untaint removes the tainted mark from a resource, with the credentials of an apply.
func (co *Checkout) Untaint(ctx context.Context, address string) error {
	if plan.HasHiddenKey(address) {
		stored, _, err := co.PullState(ctx)
		if err != nil {
			return err
		}
		if instance := stored.Find(func(actual string) bool {
			return plan.SameAddress(address, actual)
		}); instance != nil {
			address = instance.Address
			co.Hide(address) // Its key is a secret, which this checkout has not learned from a plan.
		}
	}
	return co.inTime(ctx, "untaint", func(ctx context.Context) error {
		return co.engine.Untaint(ctx, co.job.Repo.Config.ApplyEnv, address)
	})
}

// ForceUnlock releases the state lock if it has this ID, with the credentials of an apply.
func (co *Checkout) ForceUnlock(ctx context.Context, id string) error {
	return co.inTime(ctx, "force-unlock", func(ctx context.Context) error {
		return co.engine.ForceUnlock(ctx, co.job.Repo.Config.ApplyEnv, id)
	})
}

// StateLock returns the ID of the lock on the root's state, or "" when it is free.
func (co *Checkout) StateLock(ctx context.Context) (string, error) {
	return co.engine.StateLock(ctx, co.job.Repo.Config.ApplyEnv)
}

// PullState returns the root's state and its text, read with the credentials of an apply. It adds the state's
// secrets to the checkout's.
func (co *Checkout) PullState(ctx context.Context) (pulled *state.State, text []byte, err error) {
	err = co.inTime(ctx, "reading the state", func(ctx context.Context) (err error) {
		text, err = co.engine.PullState(ctx, co.job.Repo.Config.ApplyEnv)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if pulled, err = state.Parse(text); err != nil {
		return nil, nil, err
	}
	co.Hide(plan.SecretsOfState(pulled)...)
	return pulled, text, nil
}

// PushState stores a state that was pulled and changed, unless someone else has written it since.
func (co *Checkout) PushState(ctx context.Context, changed *state.State) error {
	text, err := changed.Next()
	if err != nil {
		return err
	}
	return co.inTime(ctx, "writing the state", func(ctx context.Context) error {
		return co.engine.PushState(ctx, co.job.Repo.Config.ApplyEnv, text)
	})
}
