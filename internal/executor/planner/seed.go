package planner

import "context"

// SeedState stores an empty state if the backend has no state yet. Call it right before StartApply. Without it, an
// interrupted engine can lose the resources that it created in a state's very first apply.
func (co *Checkout) SeedState(ctx context.Context) error {
	return co.inTime(ctx, "writing the state", func(ctx context.Context) error {
		return co.engine.SeedState(ctx, co.planPath(), co.job.Repo.Config.ApplyEnv)
	})
}

// SeedForReplan is SeedState for an encrypted plan, and reports whether the plan is now stale. Call it after Stale.
func (co *Checkout) SeedForReplan(ctx context.Context) (stale bool, err error) {
	err = co.inTime(ctx, "writing the state", func(ctx context.Context) (err error) {
		stale, err = co.engine.SeedForReplan(ctx, co.planPath(), co.job.Repo.Config.ApplyEnv)
		return err
	})
	return stale, err
}
