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

// Options are what a Planner is made from.
type Options struct {
	// Dir holds the checkouts. A saved plan can name paths in it, so it must be
	// the same wherever that plan is applied. No other Planner may use it.
	Dir     string
	Engines *engine.Engines
	// Warm is how many checkouts are kept for their next plan.
	Warm int
	// Limits bound each plan. Left zero, they are the defaults.
	Limits config.Limits
	// Secrets are hidden in every review and error, beside the job's variables and those that a plan reveals.
	Secrets []string
	// Client reaches the forge, for LFS objects and states. It is the default one if left out.
	Client *http.Client
}

// Planner is safe for concurrent use.
type Planner struct {
	opts    Options
	slots   *pool
	sources sources
	parses  *roots.Cache
}

// New makes a Planner. It touches nothing.
func New(opts Options) *Planner {
	opts.Limits = cmp.Or(opts.Limits, config.DefaultLimits)
	opts.Client = cmp.Or(opts.Client, http.DefaultClient)
	return &Planner{
		opts: opts, parses: roots.NewCache(keptParses),
		slots: &pool{dir: opts.Dir, limit: opts.Warm, slots: map[string]*slot{}},
	}
}

// With returns a Planner with other options and the same Dir. It shares p's checkouts, so both may be at work.
func (p *Planner) With(opts Options) *Planner {
	next := New(opts)
	next.slots, next.parses = p.slots, p.parses
	p.slots.mu.Lock()
	defer p.slots.mu.Unlock()
	p.slots.limit = opts.Warm
	return next
}

// Repo is a repository, and how it is served.
type Repo struct {
	// Mirror must hold the commits of every source that is asked about.
	Mirror *git.Repo
	Config config.Repo
	// Forge is where it is, with the states of the roots that have the setting `state`.
	Forge forgestate.Site
	// Path is the repository's name on its forge.
	Path string
	// FirstPath, unless empty, is the name under which planwarden first knew it.
	FirstPath string
	// Remote says how its LFS objects are reached.
	Remote func(context.Context) (forge.Remote, error)
	// Sites are where submodules may come from, beside those of Config.
	Sites []git.Site
	// Relay, unless nil, is the way to submodules and LFS objects.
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
	// Owner names whom the checkout serves, such as a merge request. No two owners share one.
	Owner  string
	Source record.Source
	// Root is the root's name.
	Root string
	// Destroy plans the end of all that the root manages. If the source removes
	// the root, the code is that of the source's tip.
	Destroy bool
	// PlanOptions are what was asked for. The caller of a rollback picks its Source and Destroy.
	record.PlanOptions
	// Commands is true where people can answer the review with a comment command.
	Commands bool
	// SkipChecks leaves out the operator's checks, for a plan that nobody can apply.
	SkipChecks bool
	// Owed are the hooks that need an apply though the source does not show it:
	// those that a merged request changed, and those that an apply left unfinished.
	Owed []rules.Hook
	// Applied are the hooks in the review of the plan that the request last applied to the root.
	Applied []rules.Hook
	// Doubted are the addresses of the resources that may be gone.
	Doubted []string

	// keysFrom, unless nil, is an earlier plan of the job, which knows the hidden keys in its options.
	keysFrom *plan.Plan
}
