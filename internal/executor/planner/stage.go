package planner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/git"
)

// Bundle is everything that the apply of a plan needs, apart from its source. It holds unencrypted secrets.
type Bundle struct {
	Plan []byte `json:"plan"`
	// Archive has the lock file and whatever else planning wrote in the tree. It may be nil.
	Archive []byte `json:"archive,omitempty"`
	// ModuleFiles has what planning added to downloaded modules. It may be nil.
	ModuleFiles []byte   `json:"module_files,omitempty"`
	Secrets     []string `json:"secrets"`
	// NewSecrets says where the apply creates more secrets.
	NewSecrets plan.NewSecrets `json:"new_secrets,omitempty"`
	// Targets are the unredacted addresses to which the plan is limited.
	Targets []string `json:"targets,omitempty"`
	// Releases are the versions of the programs that made the plan.
	Releases map[string]string `json:"releases,omitempty"`
	// Preview is set instead of Plan if the plan's workspace does not exist yet.
	Preview *Preview `json:"preview,omitempty"`
	// DependencyHash covers the engine, the providers and the dependencies' outputs that the plan was made with.
	DependencyHash string `json:"footing"`
	// ModuleHash covers the files of the plan's downloaded modules.
	ModuleHash string `json:"module_hash,omitempty"`
	// RemoteSource is true for a unit whose copy, which is in Archive, may have been downloaded.
	RemoteSource bool `json:"remote_source,omitempty"`
	// Tree is the checkout's path as the engine saw it. HoldsPath is true if the plan contains that path. Tree is empty
	// in a bundle from before checkouts were named after their repository.
	Tree      string `json:"tree,omitempty"`
	HoldsPath bool   `json:"holds_path,omitempty"`
	// Head is the checkout's HEAD. A push that does not affect the root keeps its plan, which may contain this commit.
	Head string `json:"head,omitempty"`
}

func (co *Checkout) pack(p *record.Plan) (saved *Bundle, err error) {
	// Every written file counts, because the digest has hashes only for as many bytes as the limit allows.
	written := slices.Collect(maps.Keys(co.writes.afterPlan))
	size := int64(len(co.savedPlan)) + sizeOf(co.slot.tree(), written) + sizeOf(co.slot.dir, co.carriedInModules)
	if limit := co.planner.opts.Limits.PlanSize; size > int64(limit) {
		return nil, fmt.Errorf("%w (over %s). Write fewer files during the plan, split the root, "+
			"or raise limits.plan_size", errTooLarge, limit)
	}
	saved = &Bundle{Plan: co.savedPlan, Secrets: co.secrets, Targets: co.targets, DependencyHash: co.dependencyHash}
	saved.NewSecrets = co.made.NewSecrets()
	saved.ModuleHash = co.downloads.modules
	saved.RemoteSource = co.isUnit() && !co.engine.UnitLayout().LocalSource
	saved.Tree = co.shown(co.slot.tree())
	saved.HoldsPath = co.holdsPath
	saved.Head = co.from.commit
	saved.Releases = co.releases
	if co.engine.NewWorkspace() != "" {
		saved.Plan = nil
		saved.Preview = &Preview{Options: co.job.PlanOptions, Owed: co.job.PendingHooks, Digest: p.Digest}
		saved.Preview.Blocks = blocksOf(p.Review)
	}
	if len(co.carried) > 0 {
		if saved.Archive, err = git.Pack(co.slot.tree(), co.carried); err != nil {
			return nil, err
		}
	}
	if len(co.carriedInModules) > 0 {
		saved.ModuleFiles, err = git.Pack(co.slot.dir, co.carriedInModules)
	}
	return saved, err
}

var errTooLarge = errors.New("the saved plan and the files that planning wrote are too large")

func sizeOf(dir string, names []string) (size int64) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Stage returns a fresh, initialized checkout that holds a saved plan. It may return a checkout together with an error.
// The caller must call Close or Leave on any checkout that it gets.
func (p *Planner) Stage(ctx context.Context, job Job, saved *Bundle) (*Checkout, error) {
	if saved.Preview != nil {
		return p.stageInNewWorkspace(ctx, job, saved)
	}
	return p.stage(ctx, job, saved)
}

func (p *Planner) stage(ctx context.Context, job Job, saved *Bundle) (*Checkout, error) {
	co, err := p.fresh(ctx, job, saved)
	if err != nil {
		return nil, err
	}
	co.secrets = append(co.secrets, saved.Secrets...)
	co.newSecrets = saved.NewSecrets
	co.dependencyHash = saved.DependencyHash
	co.targets = saved.Targets
	co.releases = saved.Releases
	if saved.Archive != nil {
		if err := git.Unpack(saved.Archive, co.slot.tree()); err != nil {
			return co, err
		}
	}
	if err := co.start(); err != nil {
		return co, err
	}
	if err := co.state.claim(ctx); err != nil {
		return co, err
	}
	if err := co.inTime(ctx, "preparing the apply", co.engine.Init); err != nil {
		return co, err
	}
	if co.staleModules, err = co.modulesMoved(saved); err != nil {
		return co, err
	}
	if err := co.restoreUnitCopy(saved); err != nil {
		return co, err
	}
	if saved.ModuleFiles != nil {
		if err := git.Unpack(saved.ModuleFiles, co.slot.dir); err != nil {
			return co, err
		}
	}
	return co, os.WriteFile(co.planPath(), saved.Plan, 0o600)
}

// fresh returns a checkout that holds the job's source and nothing else. saved may be nil.
func (p *Planner) fresh(ctx context.Context, job Job, saved *Bundle) (*Checkout, error) {
	co, err := p.reserve(ctx, job)
	if err != nil {
		return nil, err
	}
	co.slot.kept = kept{}
	if err := co.fill(ctx, saved); err != nil {
		co.Leave()
		return nil, err
	}
	return co, nil
}

// Stale reports whether the state, the engine, the providers, the modules or a dependency's outputs have changed since
// the staged plan was made.
func (co *Checkout) Stale(ctx context.Context) (stale bool, err error) {
	if co.misplaced {
		return true, nil
	}
	err = co.inTime(ctx, "preparing the apply", func(ctx context.Context) (err error) {
		stale = co.staleModules || co.engine.DependencyHash(ctx) != co.dependencyHash
		if !stale {
			stale, err = co.engine.Stale(ctx, co.planPath())
		}
		return err
	})
	return stale, err
}

// StartApply starts the apply of the staged plan, with its hooks. Pass dir to engine.Await for the outcome.
func (co *Checkout) StartApply(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.Symlink(dir, filepath.Join(co.slot.dir, applyMarker)); err != nil {
		return err
	}
	return co.engine.StartApply(co.planPath(), dir, co.job.Repo.Config.ApplyEnv)
}

// Check plans again after an apply, to see which changes remain.
func (co *Checkout) Check(ctx context.Context) (after *plan.Plan, err error) {
	err = co.inTime(ctx, "the plan", func(ctx context.Context) (err error) {
		after, err = co.plan(ctx, record.PlanOptions{Target: co.targets})
		return err
	})
	return after, err
}
