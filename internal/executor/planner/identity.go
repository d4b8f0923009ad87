package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// A request can change a root's name and its folder, so this file follows a root by its state.

func idOf(root roots.Root) config.RootID { return config.RootID{Folder: root.Path, Name: root.Name} }

// configHash hashes all of the configuration that an opened source depends on.
func (r Repo) configHash() string {
	parts := []string{r.sharedHash()}
	for _, entry := range r.Config.Roots {
		parts = append(parts, entry.Path, entry.Name, environmentHash(r.Config.With(entry)))
	}
	return hashing.Sum(parts...)
}

// environmentHash hashes what an entry of the server's `roots` can change of a plan.
func environmentHash(settings config.Repo) string {
	return hashing.Sum(fmt.Sprintf("%q %q", settings.Env, settings.ApplyVariables()))
}

// environmentOf is equal for the roots whose own folders and names give them the same `env`.
func (r Repo) environmentOf(root roots.Root) string {
	if !r.Config.HasRootSettings() {
		return ""
	}
	return fmt.Sprintf("%q", r.Config.ForRoot(config.Ownership{Root: idOf(root)}).Env)
}

// onTarget returns the root as the target has it: the one with its state and its name, or else
// one with its state whose name the request takes off that state.
func (c *code) onTarget(root roots.Root) (was roots.Root, found bool) {
	if was, found := c.base.roots[root.Name]; found && was.StateID == root.StateID {
		return was, true
	}
	var former []roots.Root
	for _, other := range c.base.byState[root.StateID] {
		if c.merged.roots[other.Name].StateID != other.StateID {
			former = append(former, other)
		}
	}
	if len(former) == 0 {
		return roots.Root{}, false
	}
	return slices.MaxFunc(former, func(a, b roots.Root) int { return c.likeness(root, a) - c.likeness(root, b) }), true
}

// likeness ranks the roots that a root may have been: by their `env`, and then by their folder.
func (c *code) likeness(root, other roots.Root) (score int) {
	if c.repo.environmentOf(root) == c.repo.environmentOf(other) {
		score += 2
	}
	if root.Path == other.Path {
		score++
	}
	return score
}

// before returns the root that the target has under a root's name, or under a former name in the same folder.
func (c *code) before(root roots.Root) (was roots.Root, found bool) {
	if was, found := c.base.roots[root.Name]; found {
		return was, true
	}
	if was, found := c.onTarget(root); found && was.Path == root.Path {
		return was, true
	}
	return roots.Root{}, false
}

// reviewedName is the name by which the target's rules know a root. A new name would let a request pick its exceptions.
func (c *code) reviewedName(root roots.Root) string {
	if was, found := c.onTarget(root); found && root.Name != root.Path {
		return was.Name
	}
	return root.Name
}

// sharing returns the roots of a side that have a root's state, itself too if it is one of them.
// Equal code names different states when it leaves a part of the address to an `env` that differs.
func (c *code) sharing(in *side, root roots.Root) []roots.Root {
	all := in.byState[root.StateID]
	if !root.StateFromEnv || !c.repo.Config.HasRootSettings() {
		return all
	}
	environment := func(r roots.Root) string {
		if was, found := c.onTarget(r); found {
			r = was
		}
		return c.repo.environmentOf(r)
	}
	own := environment(root)
	return slices.DeleteFunc(slices.Clone(all), func(other roots.Root) bool { return environment(other) != own })
}

// sameState lists the other roots of a side that use a root's state.
func (c *code) sameState(in *side, root roots.Root) (names []string) {
	for _, other := range c.sharing(in, root) {
		if other.Name != root.Name {
			names = append(names, other.Name)
		}
	}
	slices.Sort(names)
	return names
}

// ownership says whose settings in the server's configuration a root has.
func (c *code) ownership(root roots.Root) config.Ownership {
	o := config.Ownership{Root: idOf(root)}
	was, found := c.onTarget(root)
	if found {
		o.Owners = []config.RootID{idOf(was)}
	}
	for _, owner := range c.sharing(c.base, root) {
		if owner.Name != was.Name {
			o.Owners = append(o.Owners, idOf(owner))
		}
	}
	o.New = len(o.Owners) == 0
	return o
}

// twins says why a root is declined if its folder has another root with the same state.
func (c *code) twins(in *side, root roots.Root) string {
	var names []string
	for _, other := range c.sharing(in, root) {
		if other.Name != root.Name && other.Path == root.Path {
			names = append(names, other.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has the same state as %s, in the same folder, so each apply would undo the other's. "+
		"Give each its own `workspace`, `backend_config` or `state_name`, or keep only one of them.",
		root.Name, strings.Join(names, ", "))
}

// stateChange says how the request points a root at another state, if it does.
func (c *code) stateChange(root roots.Root) string {
	was, existed := c.before(root)
	if !existed {
		return c.stateLeftBehind(root)
	}
	if was.State == root.State && (was.Path == root.Path || was.StateID == root.StateID) {
		return ""
	}
	backend := func(r roots.Root) string { return cmp.Or(r.Settings.State, r.Backend, "local") }
	workspace := func(r roots.Root) string { return cmp.Or(r.Settings.Workspace, "default") }
	switch {
	case backend(was) != backend(root):
		return fmt.Sprintf("the backend changes from `%s` to `%s`", backend(was), backend(root))
	case was.Settings.StateName != root.Settings.StateName:
		return fmt.Sprintf("the state's name changes from `%s` to `%s`", was.Settings.StateName, root.Settings.StateName)
	case workspace(was) != workspace(root):
		return fmt.Sprintf("the workspace changes from `%s` to `%s`", workspace(was), workspace(root))
	}
	return fmt.Sprintf("the settings of the `%s` backend change", backend(root))
}

// stateLeftBehind catches a root that was meant to get a name, and got another state with it.
func (c *code) stateLeftBehind(root roots.Root) string {
	if len(c.base.byState[root.StateID]) > 0 {
		return ""
	}
	for _, was := range c.base.byFolder[root.Path] {
		if _, kept := c.merged.roots[was.Name]; !kept && len(c.merged.byState[was.StateID]) == 0 {
			return fmt.Sprintf("its folder was the root `%s`, and no root has that one's workspace and backend any more",
				was.Name)
		}
	}
	return ""
}

// group is the lock that the target gives a root. One that the target lacks joins the others of its folder.
func (c *code) group(root roots.Root) (lock string) {
	if was, found := c.before(root); found {
		root = was
	}
	for _, settings := range c.target.RootsIn(root.Path) {
		if cmp.Or(settings.Name, settings.Path) == root.Name {
			return settings.Lock
		}
		lock = cmp.Or(lock, settings.Lock)
	}
	return lock
}
