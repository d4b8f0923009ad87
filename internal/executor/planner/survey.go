package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Survey finds the roots of a source, and which of them it changes or removes. A problem in the source is a
// *git.ConflictError or a *ProjectError. If the survey is complete despite a *ProjectError, Survey returns both.
func (p *Planner) Survey(ctx context.Context, repo Repo, source record.Source) (*survey.Survey, error) {
	c, err := p.open(ctx, repo, source)
	if err != nil {
		return nil, err
	}
	return c.survey()
}

// Folders returns the folder of each root that a source has or removes, by the root's name.
func (p *Planner) Folders(ctx context.Context, repo Repo, source record.Source) (map[string]string, error) {
	c, err := p.open(ctx, repo, source)
	if err != nil {
		return nil, err
	}
	folders := map[string]string{}
	for _, from := range []*side{c.base, c.merged} {
		for name, root := range from.roots {
			folders[name] = root.Path
		}
	}
	return folders, nil
}

// compare makes the survey, by comparing the merged side with the base side.
func (c *code) compare() (*survey.Survey, error) {
	if c.merged.nameErr != nil {
		return nil, &ProjectError{error: c.merged.nameErr}
	}
	v := &survey.Survey{Roots: map[string]survey.Root{}, Removed: map[string]survey.Root{}}
	changed := changedFiles(c.base.blobs, c.merged.blobs)
	for name, root := range c.merged.roots {
		found := c.identify(root)
		found.Inputs = c.inputs(c.merged, root)
		found.DependsOn = root.DependsOn
		found.Why = c.why(root, changed)
		if was, existed := c.base.roots[name]; existed {
			found.OnTarget = c.inputs(c.base, was)
		}
		if len(found.Why) > 0 {
			found.Hooks = c.compareHooks(root, changed)
			was, existed := c.before(root)
			found.Manual = existed && was.WaitsForCommand(changed, root)
		} else if len(root.OrderOnly) > 0 {
			// Otherwise the root would be planned in the merge request whenever the outputs of one of these change.
			found.DependsOn = sets.Filter(root.DependsOn, func(name string) bool {
				_, isOrderOnly := slices.BinarySearch(root.OrderOnly, name)
				return !isOrderOnly
			})
		}
		v.Roots[name] = found
	}
	for name, root := range c.base.roots {
		if _, kept := c.merged.roots[name]; !kept {
			v.Removed[name] = c.removed(root)
		}
	}
	v.UnreadVarFiles = c.unreadVarFiles(changed)
	dependsOn := func(name string) []string { return v.Roots[name].DependsOn }
	ordered, err := roots.Order(slices.Sorted(maps.Keys(v.Roots)), dependsOn)
	if err != nil {
		return nil, &ProjectError{error: err}
	}
	v.Touched = slices.DeleteFunc(ordered, func(name string) bool { return len(v.Roots[name].Why) == 0 })
	// Without the target branch's rules nothing can be reviewed, but a merge request that only fixes them must pass.
	if c.policyErr != nil && len(v.Touched) > 0 {
		return nil, &ProjectError{error: c.policyErr, OnTarget: true}
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	return v, cmp.Or(c.checkEntries(), c.checkDependencies(v))
}

func (c *code) identify(root roots.Root) survey.Root {
	return survey.Root{Folder: root.Path, Workspace: root.Settings.Workspace, Ownership: c.ownership(root)}
}

// removed describes a root that exists on the target branch, but not after the merge.
func (c *code) removed(root roots.Root) survey.Root {
	found := c.identify(root)
	found.Heirs = c.sameState(c.merged, root)
	found.OnTarget = c.inputs(c.base, root)
	found.Inputs = hashing.Sum(append([]string{found.OnTarget}, found.Heirs...)...)
	found.DependsOn = root.DependsOn
	found.Resources = roots.Resources(c.base.tree, root)
	sharedBefore := func(name string) bool { return c.base.roots[name].StateID == root.StateID }
	found.Moved = len(found.Heirs) > 0 && !slices.ContainsFunc(found.Heirs, sharedBefore)
	return found
}

// checkEntries catches a new entry in the project file with a mistyped path, which would never be planned. An entry
// that the target branch already has may stay after its folder is removed.
func (c *code) checkEntries() error {
	for _, missing := range c.merged.missing {
		if !slices.Contains(c.base.missing, missing) && c.base.roots[missing.Name].Path != missing.Folder {
			return &ProjectError{error: missing}
		}
	}
	return nil
}

// checkDependencies catches a mistyped depends_on, which would order nothing.
func (c *code) checkDependencies(v *survey.Survey) error {
	for _, name := range v.Touched {
		root := c.merged.roots[name]
		for _, needed := range root.Settings.DependsOn {
			if !c.merged.has(needed) && !c.base.has(needed) && !c.target.Ignores(needed) {
				return &ProjectError{error: fmt.Errorf("%s: the depends_on of %s names %s, which is not a root. "+
					"Give a root's name, or its path from the top of the repository, as `planwarden roots` lists them",
					c.projectFile, name, needed)}
			}
		}
	}
	return nil
}

// has reports whether the side has a root with this name, or in this folder.
func (s *side) has(nameOrFolder string) bool {
	_, exists := s.roots[nameOrFolder]
	return exists || len(s.byFolder[nameOrFolder]) > 0
}

// unreadVarFiles returns the changed var files that no plan reads.
func (c *code) unreadVarFiles(changed []string) []string {
	present := sets.Filter(changed, func(name string) bool {
		return c.merged.blobs[name] != "" && !c.target.Ignores(name)
	})
	return roots.UnreadVarFiles(slices.Collect(maps.Values(c.merged.roots)), present)
}

// why lists the reasons for which the merge affects a root.
func (c *code) why(root roots.Root, changed []string) (reasons []survey.Reason) {
	was, existed := c.base.roots[root.Name]
	if existed && c.base.inputs[root.Name] == c.merged.inputs[root.Name] {
		return nil
	}
	hooks, _ := c.repo.hooksOf(root.Settings) // The plan reports an unknown hook.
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
	case !existed && root.Name == root.Path:
		return []survey.Reason{{File: root.Path, Text: "a folder that becomes a root"}}
	}
	return []survey.Reason{{File: c.projectFile, Text: "its settings"}}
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
