// Package planner turns commits into reviewed plans: it finds the roots that a
// source touches, plans one of them, and stages a saved plan for its apply.
// It needs a git mirror and engines, but no store and no forge.
package planner

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/rules"
)

// Options configure a Planner.
type Options struct {
	// Dir holds the checkouts. A saved plan can contain paths in Dir, so Dir must be the same wherever that plan is
	// applied. No other Planner may use it.
	Dir     string
	Engines *engine.Engines
	// Warm is how many checkouts are kept for their next plan.
	Warm int
	// Limits apply to each plan. If zero, they are config.DefaultLimits.
	Limits config.Limits
	// Secrets are redacted in every review and error, in addition to the job's variables and the secrets in a plan.
	Secrets []string
	// Client fetches LFS objects and states from the Git host. If nil, it is http.DefaultClient.
	Client *http.Client
}

// Planner plans root modules in checkouts that it manages. It is safe for concurrent use.
type Planner struct {
	opts    Options
	slots   *pool
	sources sources
	parses  *roots.Cache
}

// New returns a Planner. It does not access the disk or the network.
func New(opts Options) *Planner {
	opts.Limits = cmp.Or(opts.Limits, config.DefaultLimits)
	opts.Client = cmp.Or(opts.Client, http.DefaultClient)
	return &Planner{
		opts: opts, parses: roots.NewCache(keptParses),
		slots: &pool{dir: opts.Dir, limit: opts.Warm, slots: map[string]*slot{}},
	}
}

// With returns a Planner with other options, which must have the same Dir. It shares p's checkouts, so both Planners
// can be used at the same time.
func (p *Planner) With(opts Options) *Planner {
	next := New(opts)
	next.slots, next.parses = p.slots, p.parses
	p.slots.mu.Lock()
	defer p.slots.mu.Unlock()
	p.slots.limit = opts.Warm
	return next
}

// Repo is a repository, with its settings.
type Repo struct {
	// Mirror must hold the commits of every source that is asked about.
	Mirror *git.Repo
	Config config.Repo
	// Forge is the repository's Git host, which also keeps the states of the roots that have the setting `state`.
	Forge forgestate.Site
	// Path is the repository's name on its forge.
	Path string
	// FirstPath, if set, is the name under which planwarden first knew the repository.
	FirstPath string
	// Remote returns how to reach the repository's LFS objects.
	Remote func(context.Context) (forge.Remote, error)
	// Sites are where submodules may come from, in addition to the sites in Config.
	Sites []git.Site
	// Relay, if set, is what submodules and LFS objects are fetched through.
	Relay *git.Relay
}

// sharedHash hashes the configuration that discovery and every root's plan depend on.
func (r Repo) sharedHash() string {
	c := r.Config
	settings := fmt.Sprintf("%q %q %q %q %q %t %d",
		c.AllowProviders, c.Env, c.Files, r.placedContents(), c.Hooks, c.StateToken != "", len(c.ModuleTokens))
	settings += strings.Join(c.ApplyVariables(), " ") + c.PolicyHash()
	// Only GitLab's address counts, so that the plans of an earlier release stay valid.
	site := ""
	if r.Forge.Kind == config.GitLab {
		site = r.Forge.URL
	}
	return hashing.Sum(settings, site, r.Path)
}

// Job is one root of a source.
type Job struct {
	Repo Repo
	// Owner identifies what the checkout is for, such as a merge request. Two owners never share a checkout.
	Owner  string
	Source record.Source
	// Root is the root's name.
	Root string
	// Destroy plans to destroy every resource in the root. If the source removes the root, the plan uses the
	// code of the target branch.
	Destroy bool
	// PlanOptions are the options that the user asked for. For a rollback, the caller also sets Source and Destroy.
	record.PlanOptions
	// Commands is true where people can answer the review with a comment command.
	Commands bool
	// SkipChecks leaves out the operator's checks, for a plan that nobody can apply.
	SkipChecks bool
	// PendingHooks lists the hooks that need an apply although the source does not show it: hooks that a merged merge
	// request changed, and hooks that an apply left unfinished.
	PendingHooks []rules.Hook
	// Applied lists the hooks in the review of the merge request's last applied plan for this root.
	Applied []rules.Hook
	// MaybeMissing are the addresses of the resources that may be gone.
	MaybeMissing []string

	// keysFrom, if set, is an earlier plan of the job, which resolves the redacted keys in the job's options.
	keysFrom *plan.Plan
}
