package sim

import (
	"context"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/rules/cause"
)

// Causes finds no cause, because the simulated code has no lines.
func (checkout) Causes(context.Context, record.Source, string, []cause.Root) ([]cause.Cause, error) {
	return nil, nil
}

// LineThreads is called only after the store was restored, when planwarden may have forgotten its comments.
func (f forgeClient) LineThreads(ctx context.Context, r forge.Request) ([]forge.LineThread, error) {
	return about(ctx, f, "LineThreads", r.Number, func(*request) ([]forge.LineThread, error) { return nil, nil })
}
