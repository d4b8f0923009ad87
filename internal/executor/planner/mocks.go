package planner

import (
	"context"
	"slices"
)

// mocked lists the dependencies whose mock outputs went into a unit's plan. Call it after the plan.
func (co *Checkout) mocked(ctx context.Context) []string {
	mocked := co.engine.Mocked(ctx, co.root.Mocked)
	for _, mock := range co.root.MergedMocks {
		if co.engine.FillsIn(mock.Dependency, mock.Outputs, mock.Deep) {
			mocked = append(mocked, mock.Dependency)
		}
	}
	slices.Sort(mocked)
	return slices.Compact(mocked)
}
