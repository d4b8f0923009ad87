package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/repo/roots"
)

// sameState lists the other roots that use a root's state.
func (s *side) sameState(root roots.Root) (names []string) {
	for name, other := range s.roots {
		if name != root.Name && other.State == root.State && other.StateID() == root.StateID() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// stateChange says how the request points a root at another state, if it does.
func (c *code) stateChange(root roots.Root) string {
	was, existed := c.base.roots[root.Name]
	if !existed || was.State == root.State {
		return ""
	}
	backend := func(r roots.Root) string { return cmp.Or(r.Settings.State, r.Backend, "local") }
	switch {
	case backend(was) != backend(root):
		return fmt.Sprintf("the backend changes from `%s` to `%s`", backend(was), backend(root))
	case was.Settings.StateName != root.Settings.StateName:
		return fmt.Sprintf("the state's name changes from `%s` to `%s`", was.Settings.StateName, root.Settings.StateName)
	case was.Settings.Workspace != root.Settings.Workspace:
		return fmt.Sprintf("the workspace changes from `%s` to `%s`", cmp.Or(was.Settings.Workspace, "default"), cmp.Or(root.Settings.Workspace, "default"))
	}
	return fmt.Sprintf("the settings of the `%s` backend change", backend(root))
}
