package work

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// AgentRecheck is how soon work looks again for an agent that it cannot reach.
const AgentRecheck = time.Second

// Presence tells which agents were connected to any replica when this replica last checked.
type Presence interface {
	// Elsewhere reports whether a host of the agent is online.
	Elsewhere(agent string) bool
	// Silent reports whether a host is known to have been offline for a whole lease.
	Silent(agent, host string) bool
}

// Site is a host that can work on a scope's repository.
type Site struct {
	executor.Worksite
	Host string
	// Remote is true for an agent. Draining is true for an agent that is shutting down, and starts no further apply.
	Remote, Draining bool
}

// Members lists the processes of an agent that are connected to this replica.
func (e *Env) Members(agent string) []executor.Member {
	if agent == "" {
		return nil
	}
	return sets.Filter(e.Agents.Members(), func(m executor.Member) bool { return m.Agent == agent })
}

// Sites lists the hosts that this replica can reach and that can work on the scope's repository, the least busy first.
func (s *Scope) Sites() (sites []Site) {
	if s.Repo.Agent == "" {
		return []Site{s.localSite()}
	}
	members := s.Env.Members(s.Repo.Agent)
	slices.SortStableFunc(members, func(a, b executor.Member) int {
		return cmp.Compare(a.Plans*b.ParallelPlans, b.Plans*a.ParallelPlans)
	})
	for _, member := range members {
		if config.ProfileOf(member.Repos, s.Ref.Forge, s.Path) != nil {
			sites = append(sites,
				Site{Worksite: member.For(s.target), Host: member.Host, Remote: true, Draining: member.Draining})
		}
	}
	return sites
}

// SiteOf returns the site of a host, if this replica reaches it. The replica's own site is included, for a run that
// started before its repository was moved to an agent.
func (s *Scope) SiteOf(host string) (Site, bool) {
	sites := append(s.Sites(), s.localSite())
	if i := slices.IndexFunc(sites, func(site Site) bool { return site.Host == host }); i >= 0 {
		return sites[i], true
	}
	return Site{}, false
}

func (s *Scope) localSite() Site { return Site{Worksite: s.local, Host: s.Env.Host.ID()} }

// Tidy removes the checkouts of a merge request that has ended. An agent that is not connected to this replica removes
// its own later.
func (s *Scope) Tidy(ctx context.Context) {
	s.local.Tidy(ctx)
	for _, site := range s.Sites() {
		if site.Remote {
			site.Tidy(ctx)
		}
	}
}
