package planner

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// managedState returns where GitLab keeps a root's state, or nil for a root that keeps it elsewhere.
func (r Repo) managedState(root roots.Root) (*engine.ManagedState, error) {
	settings := root.Settings
	switch {
	case settings.State != config.GitLab:
		return nil, nil
	case r.GitLabURL == "":
		return nil, errors.New("`state: gitlab` needs the repository to be on GitLab: remove it, and declare a backend in the root")
	case settings.StateName == "":
		return nil, errors.New("`state: gitlab` needs a state_name for this root in .planwarden.yaml, since a wrong guess would plan every resource as new")
	case r.Config.StateToken == "":
		return nil, errors.New("`state: gitlab` needs a state_token for this repository in the server's configuration: " +
			"a token with the scope api and the role Maintainer, which locking takes")
	case cmp.Or(settings.Workspace, "default") != "default":
		return nil, errors.New("a state in GitLab has no workspaces: remove `workspace`, and tell the states apart by state_name")
	}
	return &engine.ManagedState{
		Address:    r.GitLabURL + "/api/v4/projects/" + url.PathEscape(r.Path) + "/terraform/state/" + url.PathEscape(settings.StateName),
		PlanToken:  cmp.Or(r.Config.StateReadToken, r.Config.StateToken),
		ApplyToken: r.Config.StateToken,
	}, nil
}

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
