package planner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// code is an opened source: the tip of the target branch, and the result of merging into it. It is shared
// between jobs, and never changes.
type code struct {
	repo         Repo
	base, merged *side
	// target is the project file of the target branch. The settings rules, ignore and lock come from there, so that a
	// merge request cannot relax its own review. If the file cannot be read, policyErr says why.
	target    config.Project
	policyErr error
	// projectFile names the file that the merge's settings come from.
	projectFile string
	// terms hashes the settings that affect the plan and the review of every root.
	terms  string
	survey func() (*survey.Survey, error)
}

// side is one of the two trees of a source, with its roots.
type side struct {
	tree *git.Tree
	// commit is the HEAD of a checkout: the target's tip or, for the merged side, the merge request's head.
	commit string
	blobs  map[string]string
	// roots has the roots by name. nameErr is set if two roots have the same name.
	roots   map[string]roots.Root
	nameErr error
	// missing describes the project file's entries whose folders contain no root.
	missing []roots.MissingError
	// byState and byFolder have the roots by their StateID and their Path.
	byState, byFolder map[string][]roots.Root
	// inputs hashes each root's settings and files.
	inputs map[string]string
}

// ProjectError is a mistake in the project file, or in how roots depend on each other.
type ProjectError struct {
	error
	// OnTarget is true when the mistake is in the target branch's file, and not in the merged one.
	OnTarget bool
}

// openCode opens a source and discovers its roots. If sibling is not nil, its base side is reused.
func (p *Planner) openCode(ctx context.Context, repo Repo, source record.Source, sibling *code) (_ *code, err error) {
	c := &code{repo: repo}
	if sibling != nil {
		c.base, c.target = sibling.base, sibling.target
	} else if c.base, err = p.openSide(ctx, repo, source.Tip, source.Tip); err != nil {
		return nil, err
	} else {
		c.target, c.policyErr = repo.Config.ReadProject(c.base.tree)
	}
	if c.merged, err = p.merge(ctx, c, source); err != nil {
		return nil, err
	}
	project, err := repo.Config.ReadProject(c.merged.tree)
	if err != nil {
		return nil, cmp.Or(c.err(), error(&ProjectError{error: err}))
	}
	if c.policyErr != nil {
		c.target = config.Project{Roots: project.Roots, Undiscovered: project.Undiscovered}
	}
	c.projectFile = project.File()
	project = project.Under(c.target)
	options := roots.Options{
		Watch: repo.readByHooks, Cache: p.parses, Repository: repo.Path, Environment: repo.environmentOf,
		Passed: repo.Config.PassedTo, PlacedVariables: repo.Config.PlacedVariables(),
	}
	c.base.discover(options, c.target)
	options.Passed = c.passedAfterMerge
	c.merged.discover(options, project)
	policy, _ := json.Marshal(c.target.Rules) // Plain data cannot fail.
	c.terms = hashing.Sum(string(policy), repo.sharedHash())
	c.survey = sync.OnceValues(c.compare)
	return c, c.err()
}

func (p *Planner) merge(ctx context.Context, c *code, source record.Source) (*side, error) {
	if source.Head == "" {
		return c.base, nil
	}
	merge, err := c.repo.Mirror.Merge(ctx, source.Tip, source.Head)
	if err != nil {
		return nil, err
	}
	return p.openSide(ctx, c.repo, merge, source.Head)
}

func (p *Planner) openSide(ctx context.Context, repo Repo, treeish, commit string) (*side, error) {
	tree, err := repo.Clone(ctx, treeish, p.opts.Client, p.opts.Limits)
	if err != nil {
		return nil, err
	}
	return &side{tree: tree, commit: commit, blobs: tree.Blobs()}, nil
}

// err returns any failure of git to read a file. Discovery alone would take such a file for absent.
func (c *code) err() error { return cmp.Or(c.base.tree.Err(), c.merged.tree.Err()) }

// incomplete reports whether a submodule or an LFS file is missing only because its fetch failed.
func (c *code) incomplete() bool { return c.base.tree.Incomplete() || c.merged.tree.Incomplete() }

// discover finds the side's roots, unless it has them already.
func (s *side) discover(options roots.Options, project config.Project) {
	if s.roots != nil {
		return
	}
	s.roots = map[string]roots.Root{}
	s.inputs = map[string]string{}
	options.Blobs = s.blobs
	found := options.Discover(s.tree, project)
	s.nameErr = roots.CheckNames(found)
	s.missing = roots.Missing(found, project)
	s.byState, s.byFolder = map[string][]roots.Root{}, map[string][]roots.Root{}
	for _, root := range found {
		s.byState[root.StateID] = append(s.byState[root.StateID], root)
		s.byFolder[root.Path] = append(s.byFolder[root.Path], root)
		s.roots[root.Name] = root
		s.inputs[root.Name] = root.Inputs(s.blobs)
	}
}

// inputs hashes everything that a root's plan and review are made from, except the state.
func (c *code) inputs(from *side, root roots.Root) string {
	parts := []string{from.inputs[root.Name], c.terms, c.group(root), c.stateChange(root)}
	// The parts below are added only where they apply, so that stored plans without them stay valid.
	if reason := c.twins(from, root); reason != "" {
		parts = append(parts, reason)
	}
	settings := c.repo.Config
	if settings.HasRootSettings() {
		o := c.ownership(root)
		settings = settings.ForRoot(o)
		parts = append(parts, fmt.Sprint(o), environmentHash(settings))
	}
	parts = append(parts, settings.BackupSettings()...)
	return hashing.Sum(parts...)
}
