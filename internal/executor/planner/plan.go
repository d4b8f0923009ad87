package planner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// Result is the outcome of planning a root.
type Result struct {
	// The caller must fill in Plan's ID, its Inputs and the root's own lock.
	Plan *record.Plan
	// Bundle is nil when there is nothing to apply.
	Bundle *Bundle
	// Read is the plan with its values, or nil if the plan failed. Policy is the policy of its review.
	Read   *plan.Plan
	Policy rules.Policy
	// ReviewedAs identifies the root in Policy.
	ReviewedAs rules.RootID
	// Warm is true when no init was needed.
	Warm bool
}

// Inventory returns the guests of the root's state, or nil when the plan failed.
func (r Result) Inventory() *plan.Inventory {
	if r.Read == nil {
		return nil
	}
	return r.Read.Inventory
}

// Plan plans and reviews one root. A failure of the engine is reported in the plan's Errors. If Plan returns an
// error, another try may succeed.
func (p *Planner) Plan(ctx context.Context, job Job) (Result, error) {
	// Only a plan can resolve a redacted key in an address, because the state lacks what is still to be imported.
	if plain, hidden := withoutHiddenKeys(job.PlanOptions); hidden {
		first := job
		first.PlanOptions = plain
		result, err := p.planWithInit(ctx, first)
		if err != nil || result.Read == nil {
			return result, err
		}
		job.keysFrom = result.Read
	}
	return p.planWithInit(ctx, job)
}

func (p *Planner) planWithInit(ctx context.Context, job Job) (Result, error) {
	result, err := p.planOnce(ctx, job)
	if errors.Is(err, errNeedsInit) {
		return p.planOnce(ctx, job)
	}
	return result, err
}

// errNeedsInit means that the init of a warm checkout was out of date, and that the checkout was removed.
var errNeedsInit = errors.New("the engine asks for init")

func (p *Planner) planOnce(ctx context.Context, job Job) (Result, error) {
	co, err := p.reserve(ctx, job)
	if err != nil {
		return Result{}, err
	}
	// The same inputs are planned again only when someone asks for it, and a module's branch may have moved since.
	kept := &co.slot.kept
	inputs := co.code.inputs(co.from, co.root)
	if kept.inputs == inputs && kept.initCache.Remote() {
		kept.initCache = nil
	}
	if err := co.fill(ctx, nil); err != nil {
		co.Leave()
		return Result{}, err
	}
	kept.inputs = inputs
	result, err := co.result(ctx)
	if co.engine != nil && co.engine.NeedsInit() {
		return Result{}, errors.Join(errNeedsInit, co.Close())
	}
	if err := errors.Join(err, co.keepWarm(), ctx.Err()); err != nil {
		return Result{}, err
	}
	return result, nil
}

// Blank returns the record of the job's plan, without any result.
func (job Job) Blank() *record.Plan {
	p := &record.Plan{Kind: record.Change, Root: job.Root, Source: job.Source, Made: time.Now()}
	switch {
	case job.Rollback != 0:
		p.Kind = record.Rollback
		p.Ends = job.Destroy
	case job.Destroy:
		p.Kind = record.Destroy
	}
	return p
}

// result plans and reviews the root, runs the operator's checks, and packs the bundle.
func (co *Checkout) result(ctx context.Context) (result Result, err error) {
	p := co.job.Blank()
	p.Ownership = co.code.ownership(co.root)
	p.Workspace = cmp.Or(co.root.Settings.Workspace, co.job.Repo.Config.Env["TF_WORKSPACE"])
	if err := co.inTime(ctx, "the plan", func(ctx context.Context) error { return co.review(ctx, p) }); err != nil {
		p.Errors = co.Diagnose(err)
	} else if !p.Review.Empty() {
		if err := co.runChecks(ctx, p.Review); err != nil {
			return Result{}, err
		}
		p.Digest = Digest(p.Digest, co.code.target.Rules.DigestTerms(co.made, p.Review.Findings))
		result.Bundle, err = co.pack(p)
		if errors.Is(err, errTooLarge) || errors.Is(err, fs.ErrPermission) {
			p.Errors = co.Diagnose(err)
			p.Review = nil
			p.Digest = ""
			result.Bundle = nil
			co.made = nil
		} else if err != nil {
			return Result{}, err
		}
	}
	co.code.adviseAtlantis(p)
	p.Made = time.Now()
	result.Plan = p
	result.Read = co.made
	result.Policy = co.code.target.Rules
	result.ReviewedAs = co.code.reviewedAs(co.root)
	result.Warm = co.engine != nil && co.engine.Reused()
	return result, co.code.err()
}

// review makes the plan, and fills p with its review and its digest.
func (co *Checkout) review(ctx context.Context, p *record.Plan) error {
	state, err := co.prepare(ctx)
	if err != nil {
		return err
	}
	if err := co.checkDownloadedModules(); err != nil {
		return err
	}
	p.Engine = co.engine.Version(ctx)
	co.releases = co.engine.Releases(ctx)
	if !state.Local {
		p.Locks = append(p.Locks, record.StateLock(state.Key))
	}
	if group := co.code.group(co.root); group != "" {
		p.Locks = append(p.Locks, record.GroupLock(group))
	}
	p.Fixed = roots.Fixed(co.from.tree, co.root)

	wishes := co.resolveOptions()
	if err := co.writeRecoveryFile(ctx, wishes); err != nil {
		return err
	}
	if err := co.recordInit(); err != nil {
		return err
	}
	if co.downloads.modules, err = co.engine.ModuleHash(); err != nil {
		return err
	}
	co.targets = wishes.Target
	made, err := co.plan(ctx, wishes)
	if err != nil {
		return err
	}
	if err := checkOptions(made, co.job.PlanOptions); err != nil {
		return err
	}
	workspaces, err := co.reviewWorkspaces(ctx, made)
	if err != nil {
		return err
	}
	engineChange, err := co.engineChange(ctx, made)
	if err != nil {
		return err
	}
	co.dependencyHash = co.engine.DependencyHash(ctx)
	p.Mocked = co.mocked(ctx)
	if co.downloads.source, err = co.engine.DownloadSource(ctx); err != nil {
		return err
	}
	overrides, err := co.overrides()
	if err != nil {
		return err
	}
	altered, alterations, err := co.reviewTraces()
	if err != nil {
		return err
	}
	hooks, terms := co.reviewHooks()
	findings := append(altered, rules.Check(rules.Input{
		Plan: made, Policy: co.code.target.Rules, Root: co.root.Path, Name: co.root.Name,
		ReviewedAs: co.code.reviewedAs(co.root),
		Engine:     co.engine.Engine(), Source: co.from.tree, Base: co.code.base.tree,
		InService: true, Checkout: co.checkoutPaths(), LocalState: state.Local,
		Warnings:  plan.ReadWarnings(bytes.NewReader(co.engine.PlanLog()), co.Redactor()),
		SameState: co.code.sameState(co.from, co.root), StateChange: co.stateChangeOf(made),
		Targets: co.job.Target, FixedVariables: co.job.Repo.Config.ChangedForApply(p.Fixed), Overrides: overrides,
		Workspaces: workspaces, EngineChange: engineChange, LostProjects: co.code.lostProjects(),
	})...)
	rules.SortFindings(findings)
	co.job.advise(findings, made.Changes)
	co.made = made
	p.Interrupts = rules.Interruptions(made)
	p.Programs = rules.Programs(co.from.tree, co.codeFolders(), co.engine.Engine())
	p.Intact = intact(made, co.job.MaybeMissing)
	p.FormerAddresses = co.formerAddresses(made)
	review := rules.NewReview(made, findings)
	review.Hooks = hooks
	terms = append(terms, alterations...)
	p.Review = &review
	p.Digest = Digest(made.Digest(), terms)
	return nil
}

// codeFolders returns the folders from which module blocks lead to all of the root's own code. No such block leads to
// a unit's source.
func (co *Checkout) codeFolders() []string {
	if co.isUnit() {
		return sets.Add(co.root.Modules(), co.root.Path)
	}
	return []string{co.root.Path}
}

// Digest returns a digest that also covers the terms. Without terms, it returns digest unchanged.
func Digest(digest string, terms []string) string {
	if len(terms) == 0 {
		return digest
	}
	return hashing.Sum(append(terms, digest)...)
}

// prepare opens the session, checks access to the state, and runs the before_plan hooks and init.
func (co *Checkout) prepare(ctx context.Context) (engine.State, error) {
	err := co.start()
	if err == nil {
		err = co.state.check(ctx)
	}
	if err == nil {
		err = co.recordHooks(func() error { return co.engine.BeforePlan(ctx) })
	}
	if err == nil {
		err = co.engine.Init(ctx)
	}
	if err != nil {
		return engine.State{}, err
	}
	return co.engine.State()
}
