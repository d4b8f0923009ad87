package planner

import (
	"context"
	"errors"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/rules"
)

// Preview describes the plan for a workspace that did not exist. That plan was made without the backend, so the apply
// creates the workspace and then makes the same plan again.
type Preview struct {
	Options record.PlanOptions `json:"options"`
	Owed    []rules.Hook       `json:"owed,omitempty"`
	// Digest is the digest that was shown in the summary.
	Digest string `json:"digest"`
	// Blocks identify the block findings that were shown. The plan is applied only if they were all waived.
	Blocks []string `json:"blocks,omitempty"`
}

func blocksOf(review *rules.Review) (blocks []string) {
	for _, f := range review.Findings {
		if f.Severity == rules.Block {
			blocks = append(blocks, hashing.Sum(f.Rule, f.Address, f.Message, f.Stake))
		}
	}
	return blocks
}

// showed reports whether a plan has the preview's changes, and no block finding that the preview lacks.
func (preview *Preview) showed(p *record.Plan) bool {
	isNew := func(block string) bool { return !slices.Contains(preview.Blocks, block) }
	return p.Digest == preview.Digest && !slices.ContainsFunc(blocksOf(p.Review), isNew)
}

// stageInNewWorkspace creates a preview's workspace, plans again, and stages the new plan if it matches the preview. If
// the new plan differs, the returned checkout is stale.
func (p *Planner) stageInNewWorkspace(ctx context.Context, job Job, saved *Bundle) (*Checkout, error) {
	co, err := p.stage(ctx, job, saved)
	if err != nil {
		return co, err
	}
	err = co.inTime(ctx, "creating the workspace", func(ctx context.Context) error {
		return co.engine.CreateWorkspace(ctx, co.job.Repo.Config.ApplyEnv)
	})
	if err != nil {
		return co, err
	}
	again := job
	again.PlanOptions, again.PendingHooks = saved.Preview.Options, saved.Preview.Owed
	closed := co.Close()
	result, err := p.Plan(ctx, again)
	if err := errors.Join(closed, err); err != nil {
		return nil, err
	}
	if result.Bundle != nil && result.Bundle.Preview == nil && saved.Preview.showed(result.Plan) {
		saved = result.Bundle
	}
	return p.stage(ctx, job, saved)
}

// reviewWorkspaces finds out whether a plan that starts from an empty state may be using the wrong workspace.
func (co *Checkout) reviewWorkspaces(ctx context.Context, made *plan.Plan) (found rules.Workspaces, err error) {
	found.New = co.engine.NewWorkspace()
	if found.New != "" {
		listed, err := co.engine.Workspaces(ctx)
		// Another root's terraform_remote_state may have created it, empty, since init.
		found.Others = slices.DeleteFunc(listed, func(name string) bool { return name == found.New })
		return found, err
	}
	isSet := co.root.Settings.Workspace != "" || co.job.Repo.Config.Env["TF_WORKSPACE"] != ""
	if isSet || len(made.Changes) == 0 || slices.ContainsFunc(made.Resources, isStored) {
		return found, nil
	}
	others, err := co.engine.Workspaces(ctx)
	others = slices.DeleteFunc(others, co.belongsToAnotherRoot)
	if err != nil || len(others) == 0 {
		return found, err
	}
	// A plan with targets does not show all of the state.
	stored, err := co.engine.Stored(ctx, nil)
	if stored.Empty {
		found.Others = others
	}
	return found, err
}

// isStored reports whether the state had a resource before the plan.
func isStored(r plan.Resource) bool { return !r.Before.Null() && !r.Imported }

// belongsToAnotherRoot reports whether another root of the repository uses a workspace of this root's backend.
func (co *Checkout) belongsToAnotherRoot(workspace string) bool {
	for _, other := range co.from.roots {
		if other.Settings.Workspace == workspace && other.BackendID == co.root.BackendID {
			return true
		}
	}
	return false
}
