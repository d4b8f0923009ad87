package planner

import "context"

// SeedState comes right before StartApply. It gives the backend an empty state if it has none, since an engine that
// is interrupted can lose what it made in a state's very first apply.
func (co *Checkout) SeedState(ctx context.Context) error {
	return co.inTime(ctx, "writing the state", func(ctx context.Context) error {
		return co.engine.SeedState(ctx, co.planPath(), co.job.Repo.Config.ApplyEnv)
	})
}

// SeedForReplan follows Stale. It is SeedState for an encrypted plan, and reports whether that is stale now.
func (co *Checkout) SeedForReplan(ctx context.Context) (stale bool, err error) {
	err = co.inTime(ctx, "writing the state", func(ctx context.Context) (err error) {
		stale, err = co.engine.SeedForReplan(ctx, co.planPath(), co.job.Repo.Config.ApplyEnv)
		return err
	})
	return stale, err
}
