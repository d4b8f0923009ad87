package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// Survey finds the roots of a source, and those that it touches or removes. A
// fault of the source is a *git.ConflictError or a *ProjectError. The survey
// comes with the latter when the fault leaves it whole.
func (p *Planner) Survey(ctx context.Context, repo Repo, source record.Source) (*survey.Survey, error) {
	c, err := p.open(ctx, repo, source)
	if err != nil {
		return nil, err
	}
	return c.survey()
}

func (c *code) compare() (*survey.Survey, error) {
	v := &survey.Survey{Roots: map[string]survey.Root{}, Removed: map[string]survey.Root{}}
	changed := changedFiles(c.base.blobs, c.merged.blobs)
	for path, root := range c.merged.roots {
		found := survey.Root{Inputs: c.inputs(c.merged, root), DependsOn: root.DependsOn, Why: c.why(root, changed)}
		if was, existed := c.base.roots[path]; existed {
			found.OnTarget = c.inputs(c.base, was)
		}
		if len(found.Why) > 0 {
			found.Hooks = c.compareHooks(root, changed)
		}
		v.Roots[path] = found
	}
	for path, root := range c.base.roots {
		if _, kept := c.merged.roots[path]; !kept {
			v.Removed[path] = c.removed(root)
		}
	}
	ordered, err := roots.Order(slices.Sorted(maps.Keys(v.Roots)), func(path string) []string { return v.Roots[path].DependsOn })
	if err != nil {
		return nil, &ProjectError{error: err}
	}
	v.Touched = slices.DeleteFunc(ordered, func(path string) bool { return len(v.Roots[path].Why) == 0 })
	// Without the target's rules nothing can be reviewed, but the request that fixes them must pass.
	if c.policyErr != nil && len(v.Touched) > 0 {
		return nil, &ProjectError{error: c.policyErr, OnTarget: true}
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	return v, c.checkDependencies(v)
}

// removed describes a root that the tip has and the source lacks.
func (c *code) removed(root roots.Root) survey.Root {
	heirs := c.merged.sameState(root)
	return survey.Root{
		Inputs: hashing.Sum(append([]string{c.inputs(c.base, root)}, heirs...)...), OnTarget: c.inputs(c.base, root),
		DependsOn: root.DependsOn, Resources: roots.Resources(c.base.tree, root),
		Heirs: heirs, Moved: len(heirs) > 0 && !slices.ContainsFunc(heirs, func(path string) bool { return c.base.roots[path].State == root.State }),
	}
}

// checkDependencies catches a mistyped depends_on, which would order nothing.
func (c *code) checkDependencies(v *survey.Survey) error {
	for _, path := range v.Touched {
		for _, needed := range c.merged.roots[path].Settings.DependsOn {
			_, exists := v.Roots[needed]
			if _, removed := v.Removed[needed]; !exists && !removed && !c.target.Ignores(needed) {
				return &ProjectError{error: fmt.Errorf("%s: the depends_on of %s names %s, which is no root: "+
					"give a root's path from the repository's top, as `planwarden roots` lists it", config.ProjectFile, path, needed)}
			}
		}
	}
	return nil
}

// why lists the reasons for which a root of the merge is touched.
func (c *code) why(root roots.Root, changed []string) (reasons []survey.Reason) {
	was, existed := c.base.roots[root.Path]
	if existed && c.base.inputs[root.Path] == c.merged.inputs[root.Path] {
		return nil
	}
	hooks, _ := c.repo.hooksOf(root.Settings) // An unknown one is the plan's error.
	readers := map[string]string{}
	for _, hook := range hooks {
		for _, file := range c.changedFor(hook, root.Path, changed) {
			readers[file] = "read by the hook " + hook.Name
		}
	}
	for _, file := range changed {
		text, reads := root.Why(file)
		if !reads && existed {
			text, reads = was.Why(file)
		}
		if reads {
			reasons = append(reasons, survey.Reason{File: file, Text: cmp.Or(readers[file], text)})
		}
	}
	switch {
	case len(reasons) > 0:
		return reasons
	case !existed:
		return []survey.Reason{{File: root.Path, Text: "a folder that becomes a root"}}
	}
	return []survey.Reason{{File: config.ProjectFile, Text: "its settings"}}
}

func changedFiles(before, after map[string]string) (changed []string) {
	for name, blob := range after {
		if before[name] != blob {
			changed = append(changed, name)
		}
	}
	for name := range before {
		if _, kept := after[name]; !kept {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}
