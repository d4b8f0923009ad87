package planner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// Checkout is a tree in which the engine works on one root.
type Checkout struct {
	planner *Planner
	job     Job
	code    *code
	// from is the side of code that contains root.
	from *side
	root roots.Root
	// slot is nil once the checkout has been released.
	slot *slot
	// alias mounts the slot at the path that is the same for all checkouts. It is zero if that is not possible.
	alias sandbox.Alias
	// missing maps each submodule and file whose content is not in the checkout to the reason.
	missing map[string]string
	// misplaced is true when the staged plan contains the path of a different checkout.
	misplaced bool

	engine  *engine.Session
	state   stateAccess
	secrets []string
	// newSecrets is the Bundle.NewSecrets of a staged plan.
	newSecrets plan.NewSecrets
	// dependencyHash is the Bundle.DependencyHash of the plan.
	dependencyHash string
	// releases are the versions of the programs that made the plan.
	releases map[string]string
	// targets are the unredacted addresses to which the plan is limited, if any.
	targets []string
	// staleModules is true if a staged plan was made with other downloaded modules.
	staleModules bool
	// made is the plan that was reviewed. savedPlan is the content of its plan file.
	made      *plan.Plan
	savedPlan []byte
	// planJSON is the JSON that made was read from. It is kept only for the operator's checks.
	planJSON []byte
	// holdsPath is true when the plan contains the checkout's path.
	holdsPath bool
	writes    writes
	downloads downloads
	// carried lists the written files that are passed to the apply, relative to the tree. carriedInModules lists such
	// files in downloaded modules, relative to the slot's folder.
	carried, carriedInModules []string
}

// ErrNoRoot means that a job's root does not exist in its source.
var ErrNoRoot = errors.New("no longer a root")

// reserve finds a job's root and waits for its slot. The caller must release the checkout.
func (p *Planner) reserve(ctx context.Context, job Job) (*Checkout, error) {
	c, err := p.openFor(ctx, job)
	if err != nil {
		return nil, err
	}
	co := &Checkout{planner: p, job: job, code: c, from: c.merged}
	if _, kept := c.merged.roots[job.Root]; !kept && job.Destroy {
		co.from = c.base
	}
	var exists bool
	if co.root, exists = co.from.roots[job.Root]; !exists {
		return nil, fmt.Errorf("%s is %w", job.Root, ErrNoRoot)
	}
	co.job.Repo.Config = job.Repo.Config.ForRoot(c.ownership(co.root))
	hooks, _ := job.Repo.hooksOf(co.root.Settings) // start reports an unknown hook.
	sensitive := roots.SensitiveValues(co.from.tree, co.root, co.job.Repo.Config.Env, co.job.Repo.Config.ApplyEnv)
	variables := job.Repo.Config.VariableSecrets()
	co.secrets = slices.Concat(p.opts.Secrets, variables, hookSecrets(hooks), job.Repo.homeSecrets(), sensitive)
	co.slot, err = p.slots.take(ctx, job.Owner, job.Root)
	return co, err
}

func (co *Checkout) isUnit() bool { return co.root.Engine == "terragrunt" }

// planPath returns the path of the saved plan. It is outside the tree, so that functions such as fileset miss it.
func (co *Checkout) planPath() string { return filepath.Join(co.slot.scratch(), "saved.tfplan") }

// start opens the engine's session. It runs nothing.
func (co *Checkout) start() error {
	if err := co.code.policyErr; err != nil {
		return fmt.Errorf("no plan can be reviewed, because the target branch's settings are invalid. "+
			"Merge a fix for them first, from a branch that changes no root module: %w", err)
	}
	if declined := cmp.Or(co.root.Declined, co.root.Lacks(co.missing)); declined != "" {
		return errors.New(declined)
	}
	if reason := co.code.twins(co.from, co.root); reason != "" {
		return errors.New(reason)
	}
	repo, settings := co.job.Repo, co.root.Settings
	hooks, err := repo.hooksOf(settings)
	if err := cmp.Or(err, repo.checkAllowed(hooks)); err != nil {
		return err
	}
	managed, err := co.openState()
	if err != nil {
		return err
	}
	co.engine, err = co.planner.opts.Engines.Open(engine.Job{
		Engine: co.root.Engine, Version: settings.Version, Wrapped: cmp.Or(settings.TerragruntEngine, co.root.Wrapped),
		Pins: co.root.Pins, Modules: co.root.Modules(), Releases: co.releases, Parallelism: settings.Parallelism,
		Tree: co.slot.tree(), Root: co.root.Path, Scratch: co.slot.scratch(),
		Alias: co.alias, Shared: co.from.tree.SharedFolders(),
		InitCache: co.slot.kept.initCache, CacheScope: repo.Forge.URL + "/" + repo.Path,
		Name: co.root.Name, Workspace: settings.Workspace, VarFiles: settings.VarFiles, Vars: settings.Vars,
		BackendConfig: settings.BackendConfig, Managed: managed,
		Env: repo.Config.Env, Files: repo.Config.Files, ModuleTokens: repo.Config.ModuleTokens,
		Hooks: hooks, AllowProviders: repo.Config.AllowProviders, CACerts: repo.Config.CACerts,
	})
	if err != nil {
		return err
	}
	return co.learnPlacedSecrets()
}

// inTime runs work under the plan's time limit, so that a hanging provider cannot block a worker forever. what
// names the work in the error.
func (co *Checkout) inTime(ctx context.Context, what string, work func(context.Context) error) error {
	limit := co.planner.opts.Limits.PlanTime
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := work(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s was stopped after %s. Look for a provider, a data source, a backend "+
			"or a registry that does not answer, or raise limits.plan_time", what, limit)
	}
	return err
}

// plan makes a plan and reads it. It adds the plan's secrets to the checkout's, even when the plan fails.
func (co *Checkout) plan(ctx context.Context, opts record.PlanOptions) (*plan.Plan, error) {
	failure := co.engine.Plan(ctx, engine.PlanOptions{
		File: co.planPath(), Replace: opts.Replace, Target: opts.Target, Destroy: co.job.Destroy,
	})
	if runsRemotely(failure, nil) {
		return nil, errRunsRemotely
	}
	if failure != nil {
		// The engine also saves a plan that fails halfway, and that plan shows which values are sensitive.
		printed, _ := co.engine.Show(ctx, co.planPath())
		co.secrets = append(co.secrets, plan.SecretsIn(printed)...)
		return nil, failure
	}
	printed, err := co.sealAndShow(ctx)
	if err != nil {
		return nil, err
	}
	co.holdsPath = bytes.Contains(printed, []byte(co.shown(co.slot.dir)))
	if len(co.checks()) > 0 {
		co.planJSON = printed
	}
	options := co.code.target.Rules.PlanOptions()
	options.Secrets = co.secrets
	options.Inventory = true
	made, err := plan.Read(bytes.NewReader(printed), options)
	if err == nil {
		co.secrets = append(co.secrets, made.Secrets()...)
	}
	return made, err
}

// sealAndShow reads the saved plan's bytes for the bundle, and then returns the same plan as JSON.
func (co *Checkout) sealAndShow(ctx context.Context) (printed []byte, err error) {
	if co.savedPlan, err = os.ReadFile(co.planPath()); err != nil {
		return nil, fmt.Errorf("find the saved plan: %w", err)
	}
	if runsRemotely(nil, co.savedPlan) {
		return nil, errRunsRemotely
	}
	if printed, err = co.engine.Show(ctx, co.planPath()); err != nil {
		return nil, err
	}
	// Only without a sandbox can anything still write the file.
	if now, err := os.ReadFile(co.planPath()); err != nil || !bytes.Equal(now, co.savedPlan) {
		return nil, errors.New("the saved plan changed while it was read. " +
			"Find and stop the process that the plan left running")
	}
	return printed, nil
}

// Redactor returns a redactor for all of the root's secrets that are known so far.
func (co *Checkout) Redactor() *redact.Redactor { return redact.New(co.secrets...) }

// NewSecrets says where the apply of the staged plan creates secrets.
func (co *Checkout) NewSecrets() plan.NewSecrets { return co.newSecrets }

// Hide adds to the root's known secrets.
func (co *Checkout) Hide(secrets ...string) {
	co.secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(co.secrets, secrets))))
}

// keepWarm releases the checkout and keeps it for the next plan. It keeps the commit's files and what init installed,
// and removes everything that the plan wrote.
func (co *Checkout) keepWarm() (err error) {
	s := co.slot
	if co.engine == nil || co.planner.opts.Warm == 0 {
		return co.Close()
	}
	err = s.removeStrays()
	if err == nil {
		s.kept.initCache, err = co.engine.Finish()
	}
	if err != nil || s.kept.files.Clean(co.from.tree) != nil {
		return co.Close()
	}
	co.release()
	return co.planner.slots.trim()
}

// Close releases the checkout and removes its tree, which holds unencrypted secrets. It leaves the tree if
// an apply is running in it.
func (co *Checkout) Close() error {
	if co.slot == nil {
		return nil
	}
	defer co.release()
	return co.slot.wipe()
}

// Leave releases a staged checkout in which an apply may be running. In that case the tree stays until Discard.
func (co *Checkout) Leave() {
	_ = co.Close() // Discard and RemoveOldCheckouts try again to remove what is left.
}

func (co *Checkout) release() {
	co.state.endpoint.Close()
	co.planner.slots.release(co.slot)
	co.slot = nil
}
