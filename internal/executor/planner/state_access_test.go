package planner

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// stateSite is a forge that keeps states, with a token that writes them and one that reads them.
type stateSite struct {
	testbed.Forge
	writer, reader string
}

func gitLabSite(t *testing.T) stateSite {
	site := gitlab.New(t).WithStates(t)
	return stateSite{site, site.Token(testbed.Admin), site.Token(testbed.Author)}
}

// keepStatesIn makes the bench's repository one of a forge, with a state_token and no state_read_token.
func (b *bench) keepStatesIn(site stateSite) {
	b.repo.Forge = forgestate.Site{Kind: site.Kind(), URL: site.URL()}
	b.repo.Path = site.NewRepo(b.t, nil).Path()
	b.repo.Config.StateToken = site.writer
}

func (b *bench) stateAddress(name string) string {
	return forgestate.State{Site: b.repo.Forge, Path: b.repo.Path, Name: name}.Address()
}

func TestStateInGitLab(t *testing.T) {
	t.Parallel()
	site := gitLabSite(t)
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) { planAndApplyWithState(t, site, engine) })
	}
}

func planAndApplyWithState(t *testing.T, site stateSite, engine string) *bench {
	testbed.Tool(t, engine)
	b := newBench(t)
	b.keepStatesIn(site)
	// A hook gets the variables that a plan's own code gets.
	b.repo.Config.Hooks = []config.Hook{{
		Name: "spy", When: config.BeforePlan, Command: "! env | grep -q " + site.writer,
	}}
	project := func(name string) string {
		return fmt.Sprintf("roots: [{path: r, state: %s, state_name: %s, engine: %s, hooks: [spy]}]",
			site.Kind(), name, engine)
	}
	b.merge(testbed.Files{config.ProjectFile: project("web"), "r/main.tf": resource("1")})
	first := b.plan("r")
	co := b.stage(b.job("r"), first.Bundle, false)
	b.wantNowhere(site.writer)
	endpoint := co.state.endpoint.Address
	must(t, co.Close())
	if response, err := http.Get(endpoint); err == nil { //nolint:noctx // It is refused at once.
		_ = response.Body.Close()
		t.Error("the endpoint outlives its checkout")
	}
	b.apply(b.job("r"), first.Bundle)

	b.repo.Config.StateReadToken = site.writer
	b.fails("r", "The hook spy failed")
	b.repo.Config.StateReadToken = site.reader
	after := b.plan("r")
	if !after.Plan.Review.Empty() || !slices.Equal(after.Plan.Locks, first.Plan.Locks) {
		t.Errorf("after the apply: %v, with the locks %v in place of %v",
			after.Plan.Review.Changes, after.Plan.Locks, first.Plan.Locks)
	}
	b.push(testbed.Files{config.ProjectFile: project("typo")})
	wantAll(t, fmt.Sprint(b.plan("r").Plan.Review.Findings), "name changes from `web` to `typo`")
	return b
}

func TestSettingsOfAStateInTheForge(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{
		config.ProjectFile: "" +
			"roots: [{path: '*', state: gitlab}, {path: r, state_name: r}, {path: own, state_name: own}]",
		"r/main.tf": resource("1"), "nameless/main.tf": "", "own/main.tf": b.backend("own"),
	})
	b.fails("r", "needs the repository to be on GitLab")
	b.keepStatesIn(gitLabSite(t))
	b.fails("nameless", "needs a state_name")
	b.fails("own", "addresses of its own")
	b.plan("r")
	if !b.plan("r").Warm {
		t.Error("a new endpoint needs a new init")
	}
	b.repo.Path = "infra/hidden"
	b.fails("r", "the state_token cannot see the project infra/hidden")
	b.repo.Config.StateToken = ""
	b.fails("r", "needs a state_token")
}

func TestAnotherStateIsReadOnlyWithAReadToken(t *testing.T) {
	b, site := newBench(t), gitLabSite(t)
	b.keepStatesIn(site)
	b.merge(testbed.Files{
		config.ProjectFile: "" +
			"roots: [{path: '*', state: gitlab}, {path: net, state_name: net}, {path: web, state_name: w}]",
		"net/main.tf": `output "vlan" { value = "vlan-30" }`,
		"web/main.tf": fmt.Sprintf(`data "terraform_remote_state" "net" {
  backend = "http"
  config  = { address = %q }
}
`, b.stateAddress("net")) + resource("data.terraform_remote_state.net.outputs.vlan"),
	})
	b.deploy("net")
	b.fails("web", "add a state_read_token")
	b.repo.Config.StateReadToken = site.reader
	wantAll(t, fmt.Sprint(b.plan("web").Plan.Review.Changes), "vlan-30")
}

func TestAUnitKeepsItsStateInTheForge(t *testing.T) {
	testbed.Costly(t)
	testbed.Tool(t, "terragrunt")
	b := newBench(t)
	b.keepStatesIn(gitLabSite(t))
	b.merge(testbed.Files{
		config.ProjectFile: "roots: [{path: r, state: gitlab, state_name: web}]",
		"r/terragrunt.hcl": "", "r/main.tf": resource("1") + "\nterraform {\n  backend \"http\" {}\n}\n",
	})
	b.deploy("r")
	if review := b.plan("r").Plan.Review; !review.Empty() {
		t.Errorf("after the apply: %v", review.Changes)
	}
}

func TestStateInGitea(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	server := gitea.New(t)
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) {
			registry := server.WithStates(t)
			site := stateSite{registry, registry.StateToken, registry.StateReadToken}
			b := planAndApplyWithState(t, site, engine)
			project := fmt.Sprintf("roots: [{path: r, state: gitea, state_name: web, engine: %s}]", engine)
			b.push(testbed.Files{config.ProjectFile: project})
			b.repairState(site)

			b.keepStatesIn(site)
			b.fails("r", "another repository of")
		})
	}
}

// repairState does to the root r what /force-unlock and /restore do.
func (b *bench) repairState(site stateSite) {
	t, ctx := b.t, b.t.Context()
	lock, err := http.NewRequestWithContext(ctx, http.MethodPost, b.stateAddress("web")+"/lock",
		strings.NewReader(`{"ID": "0f9d6a52-7c1e-4b8a-9d3f-5e2a1c6b7d80"}`))
	must(t, err)
	lock.SetBasicAuth("laptop", site.writer)
	response, err := http.DefaultClient.Do(lock)
	must(t, err)
	must(t, response.Body.Close())

	co, _, err := b.Open(ctx, b.job("r"))
	must(t, err)
	held, err := co.StateLock(ctx)
	must(t, err)
	wantAll(t, held, "0f9d6a52")
	must(t, co.ForceUnlock(ctx, held))

	pulled, _, err := co.PullState(ctx)
	must(t, err)
	lost := pulled.Instances()[0]
	pulled.Remove(lost)
	must(t, co.PushState(ctx, pulled))
	if pulled, _, err = co.PullState(ctx); err != nil || len(pulled.Instances()) > 0 {
		t.Fatalf("the pushed state is not there: %v", err)
	}
	pulled.Add(lost)
	must(t, co.PushState(ctx, pulled))
	must(t, co.Close())
	if review := b.plan("r").Plan.Review; len(review.Changes) > 0 {
		t.Errorf("after the entry was put back: %v", review.Changes)
	}
}
