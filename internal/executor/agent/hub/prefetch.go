package hub

import (
	"context"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
)

// WithPrefetch wraps the server's own host, so that agents fetch a merge request at the same time as the server.
// Otherwise the plan after a push would wait for two fetches in sequence.
//
// Only an agent that has planned the merge request before is told to fetch. So no agent receives code that nobody has
// allowed to be planned.
func (h *Hub) WithPrefetch(host executor.Host) executor.Host { return prefetchHost{Host: host, hub: h} }

type prefetchHost struct {
	executor.Host
	hub *Hub
}

func (h prefetchHost) For(target executor.Target) executor.Executor {
	return prefetcher{Executor: h.Host.For(target), hub: h.hub, target: target}
}

type prefetcher struct {
	executor.Executor
	hub    *Hub
	target executor.Target
}

func (p prefetcher) Fetch(ctx context.Context, branch, head string) (tip string, err error) {
	for _, s := range p.hub.list() {
		_, planned := s.planned.Load(p.target.Ref)
		// A reload may have given the repository to another agent.
		if planned && s.agent == p.target.Repo.Agent && head == executor.AnyHead {
			notify(ctx, &worksite{session: s, target: p.target}, protocol.Prefetch, branch)
		}
	}
	return p.Executor.Fetch(ctx, branch, head)
}
