package planner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/rules"
)

// engineChange finds out whether the apply would write an existing state with a different engine than the last apply.
// It takes the last engine from the state if the state shows it, and otherwise from the target branch.
func (co *Checkout) engineChange(ctx context.Context, made *plan.Plan) (change rules.EngineChange, err error) {
	now := co.engine.Engine()
	before := cmp.Or(co.engineOnTarget(ctx), now)
	providers := providersOf(made)
	isDownloaded := func(provider string) bool { return strings.HasPrefix(provider, "registry.") }
	// A state without registry providers does not show its engine, and a plan without changes writes no state.
	if before == now && (!slices.ContainsFunc(providers, isDownloaded) || len(made.Changes)+len(made.Outputs) == 0) {
		return change, nil
	}
	stored, err := co.engine.Stored(ctx, providers)
	before = cmp.Or(stored.Writer, before)
	if err != nil || stored.Empty || before == now {
		return change, err
	}
	change = rules.EngineChange{From: engine.Title(before), To: engine.Title(now), Setting: "engine: " + before}
	if co.isUnit() {
		change.Setting = "terragrunt_engine: " + before
	}
	return change, nil
}

// engineOnTarget returns the engine that the target branch runs on the root's state, or "" if that is not known.
func (co *Checkout) engineOnTarget(ctx context.Context) string {
	was, found := co.code.onTarget(co.root)
	named, setting := was.Engine, was.Settings.Version
	if named == "terragrunt" {
		named, setting = was.Wrapped, ""
	}
	if !found || named != "" || was.Declined != "" {
		return named
	}
	return co.engine.EngineFor(ctx, setting, roots.Requirements(co.code.base.tree, was.Modules()))
}

// providersOf returns the full addresses of the providers in a plan's code.
func providersOf(made *plan.Plan) (addresses []string) {
	if made.Config != nil {
		for _, provider := range made.Config.ProviderConfigs {
			if provider != nil {
				addresses = append(addresses, provider.FullName)
			}
		}
	}
	return addresses
}
