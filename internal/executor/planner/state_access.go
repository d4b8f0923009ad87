package planner

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/plan"
)

// stateAccess is how a checkout reaches a state that the forge keeps. It is zero for any other state.
type stateAccess struct {
	// reader has the token for plans, and writer has the token for applies.
	reader, writer *forgestate.State
	// endpoint, if set, is a read-only proxy for plans. It is used when the only token can write too.
	endpoint *forgestate.Endpoint
}

// openState returns what the engine needs for a state in the forge, or nil for a root that keeps it elsewhere.
func (co *Checkout) openState() (_ *engine.ManagedState, err error) {
	if co.root.Settings.State == "" {
		return nil, nil
	}
	if err := co.checkStateSettings(); err != nil {
		return nil, err
	}
	repo := co.job.Repo
	writer := forgestate.State{
		Site: repo.Forge, Path: repo.Path, FirstPath: repo.FirstPath,
		Name: co.root.Settings.StateName, Client: co.planner.opts.Client,
		Token: forgestate.Token{Value: repo.Config.StateToken},
	}
	reader := writer
	co.state = stateAccess{reader: &reader, writer: &writer}
	login := engine.StateLogin{Address: writer.Address(), Username: forgestate.Username, Password: writer.Token.Value}
	managed := &engine.ManagedState{Plan: login, Apply: login, Unlock: writer.Unlock}

	if token := repo.Config.StateReadToken; token != "" {
		reader.Token = forgestate.Token{Value: token, ForReading: true}
		managed.Plan.Password = token
		return managed, nil
	}
	if co.state.endpoint, err = reader.ServeReadOnly(); err != nil {
		return nil, err
	}
	managed.Plan.Address, managed.Plan.Password = co.state.endpoint.Address, co.state.endpoint.Password
	return managed, nil
}

func (co *Checkout) checkStateSettings() error {
	repo, settings := co.job.Repo, co.root.Settings
	kind, brand := settings.State, forgestate.Brand(settings.State)
	switch {
	case repo.Forge.Kind != kind:
		return fmt.Errorf("`state: %s` needs the repository to be on %s. "+
			"Remove that setting, and declare a backend in the root", kind, brand)
	case settings.StateName == "":
		return fmt.Errorf("`state: %s` needs a state_name for this root in .planwarden.yaml, "+
			"because with a wrongly guessed name the plan would create every resource again", kind)
	case repo.Config.StateToken == "":
		return fmt.Errorf("`state: %s` needs a state_token for this repository in the server's configuration: %s",
			kind, forgestate.Token{}.Advice(kind))
	case cmp.Or(settings.Workspace, "default") != "default":
		return fmt.Errorf("a state in %s has no workspaces. "+
			"Remove `workspace`, and give each state its own state_name", brand)
	}
	return nil
}

// check fails if a plan would mistake the state for an empty one, or would read the state of another repository.
func (a stateAccess) check(ctx context.Context) error {
	if a.reader == nil {
		return nil
	}
	return a.reader.Check(ctx)
}

// claim makes sure that no other repository uses the state. Call it before an apply.
func (a stateAccess) claim(ctx context.Context) error {
	if a.writer == nil {
		return nil
	}
	return a.writer.Claim(ctx)
}

// loginRefused matches the http backend's error for HTTP 401. The endpoint never answers so for the root's own state.
var loginRefused = regexp.MustCompile(`HTTP remote state endpoint requires auth`)

// explain gives the remedy for code that tries to read another state with the login for its own state.
func (a stateAccess) explain(log []byte) []plan.Diagnostic {
	if a.endpoint == nil || !loginRefused.Match(log) {
		return nil
	}
	return []plan.Diagnostic{{
		Summary: "This plan's credentials can read only the root's own state",
		Detail: "To let `terraform_remote_state` or a Terragrunt dependency read other states in " +
			forgestate.Brand(a.reader.Kind) + ", add a state_read_token for this repository to the server's " +
			"configuration. The state_token can write, so it is never passed to a plan.",
	}}
}

// stateChangeOf is stateChange, but ignores a move away from a local file once a plan without changes shows
// that the state was migrated.
func (co *Checkout) stateChangeOf(made *plan.Plan) string {
	was, existed := co.code.before(co.root)
	if existed && cmp.Or(was.Backend, "local") == "local" && len(made.Changes) == 0 {
		return ""
	}
	return co.code.stateChange(co.root)
}
