package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/rules"
)

// A merge request can change a root's name and its folder, so the code in this file identifies a root by its state.

func idOf(root roots.Root) config.RootID { return config.RootID{Folder: root.Path, Name: root.Name} }

// configHash hashes all of the configuration that an opened source depends on.
func (r Repo) configHash() string {
	parts := []string{r.sharedHash()}
	for _, settings := range r.Config.Variants() {
		parts = append(parts, fmt.Sprint(settings.BackupSettings()))
	}
	for _, entry := range r.Config.Roots {
		parts = append(parts, entry.Path, entry.Name, environmentHash(r.Config.With(entry)))
	}
	return hashing.Sum(parts...)
}

// environmentHash hashes what an entry of the server's `roots` can change of a plan.
func environmentHash(settings config.Repo) string {
	return hashing.Sum(fmt.Sprintf("%q %q", settings.Env, settings.ApplyVariables()))
}

// environmentOf returns a key that is equal for two roots if their folders and names give them the same `env`.
func (r Repo) environmentOf(root roots.Root) string {
	if !r.Config.HasRootSettings() {
		return ""
	}
	return fmt.Sprintf("%q", r.Config.ForRoot(config.Ownership{Root: idOf(root)}).Env)
}

// passedAfterMerge returns what `env` may pass to a root of the merged side. A root with a new name or folder gets the
// `env` of its state's owner, which is not known until discovery ends.
func (c *code) passedAfterMerge(id config.RootID) config.Passed {
	if idOf(c.base.roots[id.Name]) == id {
		return c.repo.Config.PassedTo(id)
	}
	return c.repo.Config.PassedToAny()
}

// onTarget returns the root as it is on the target branch. That is the root with the same state and name, or else a
// root with the same state whose name no longer belongs to that state after the merge.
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

// likeness scores how likely it is that other is an earlier form of root. The same `env` counts
// more than the same folder.
func (c *code) likeness(root, other roots.Root) (score int) {
	if c.repo.environmentOf(root) == c.repo.environmentOf(other) {
		score += 2
	}
	if root.Path == other.Path {
		score++
	}
	return score
}

// before returns the target branch's root with the same name, or else the root's earlier form in the same folder.
func (c *code) before(root roots.Root) (was roots.Root, found bool) {
	if was, found := c.base.roots[root.Name]; found {
		return was, true
	}
	if was, found := c.onTarget(root); found && was.Path == root.Path {
		return was, true
	}
	return roots.Root{}, false
}

// earlier returns the root as it is on the target branch, wherever it was moved, or else the root with its name.
func (c *code) earlier(root roots.Root) (was roots.Root, found bool) {
	if was, found := c.onTarget(root); found {
		return was, true
	}
	was, found = c.base.roots[root.Name]
	return was, found
}

// reviewedAs returns the name and folder by which the policy knows a root: those that its state has on the target
// branch. Otherwise a merge request could choose its own exceptions, by renaming, moving or copying the root.
func (c *code) reviewedAs(root roots.Root) rules.RootID {
	id := idOf(root)
	if owners := c.ownership(root).Owners; len(owners) > 0 {
		id = owners[0]
	}
	return rules.RootID{Name: id.Name, Folder: id.Folder}
}

// sharing returns the roots of a side that use the same state as root, including root itself if it is on that side. Two
// roots with the same backend code use different states if a part of the address comes from an `env` that differs.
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

// ownership returns which roots' entries in the server's configuration apply to a root.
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

// twins returns why a root is declined if another root in its folder uses the same state, or else "". The text is part
// of the root's inputs hash, so rewording it makes stored plans stale.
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

// stateChange describes how the merge request points a root at a different state, or returns "". The text is part of
// the root's inputs hash, so rewording it makes stored plans stale.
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
		return fmt.Sprintf("the state's name changes from `%s` to `%s`",
			was.Settings.StateName, root.Settings.StateName)
	case workspace(was) != workspace(root):
		return fmt.Sprintf("the workspace changes from `%s` to `%s`", workspace(was), workspace(root))
	}
	return fmt.Sprintf("the settings of the `%s` backend change", backend(root))
}

// stateLeftBehind is stateChange for a root that was renamed, and got a different state with its new name.
func (c *code) stateLeftBehind(root roots.Root) string {
	if len(c.base.byState[root.StateID]) > 0 {
		return ""
	}
	for _, was := range c.base.byFolder[root.Path] {
		if _, kept := c.merged.roots[was.Name]; !kept && len(c.merged.byState[was.StateID]) == 0 {
			return fmt.Sprintf("its folder was the root `%s`, "+
				"and no root has that one's workspace and backend any more", was.Name)
		}
	}
	return ""
}

// group returns the lock group that the target branch gives a root. A new root joins the group of its folder.
func (c *code) group(root roots.Root) (lock string) {
	if was, found := c.earlier(root); found {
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
