// Package schedule chooses which due key a replica takes next. No customer waits for another's
// plans, and the work of an agent goes to the replica that the agent is connected to.
package schedule

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// memoryTime is how long a repository's owner is remembered. A rename can change it.
const memoryTime = 10 * time.Second

// Scheduler chooses keys under one configuration. Each method fits queue.Queue's Choose.
type Scheduler struct {
	env *work.Env

	mu      sync.Mutex
	owners  map[string]owner
	expires time.Time
}

// owner is the customer and the agent of a repository. agent is empty if the server plans the repository itself.
type owner struct{ customer, agent string }

// New returns the Scheduler of a configuration.
func New(env *work.Env) *Scheduler { return &Scheduler{env: env} }

// ownerOf returns the owner and the merge request of a key. If the key cannot be read or is not served, the owner is
// zero, and the key's turn reports the error.
func (s *Scheduler) ownerOf(ctx context.Context, key string) (owner, record.Ref) {
	ref, _, err := record.ParseKey(key)
	if err != nil {
		return owner{}, ref
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().After(s.expires) {
		s.owners = map[string]owner{}
		s.expires = time.Now().Add(memoryTime)
	}
	found, known := s.owners[ref.RepoKey()]
	if !known {
		scope, err := s.env.Scope(ctx, ref)
		if err != nil {
			return owner{}, ref
		}
		found = owner{customer: scope.Repo.Customer(), agent: scope.Repo.Agent}
		s.owners[ref.RepoKey()] = found
	}
	return found, ref
}

// Plan chooses the next root to plan. It prefers the customer, and then the merge request, with the fewest running
// plans.
func (s *Scheduler) Plan(ctx context.Context, due, running []string) (chosen string) {
	byAgent, byOwner, byRequest := map[string]int{}, map[owner]int{}, map[record.Ref]int{}
	for _, key := range running {
		o, request := s.ownerOf(ctx, key)
		byAgent[o.agent]++
		byOwner[o]++
		byRequest[request]++
	}
	room := map[owner]bool{}
	var least []int
	for _, key := range due {
		o, request := s.ownerOf(ctx, key)
		if _, known := room[o]; !known {
			room[o] = byAgent[o.agent] < s.slots(o.agent, byOwner[o] > 0)
		}
		load := []int{byOwner[o], byRequest[request]}
		if room[o] && (chosen == "" || slices.Compare(load, least) < 0) {
			chosen = key
			least = load
		}
	}
	return chosen
}

// slots returns how many plans an agent may run at once, or the server if agent is "". If there are several customers,
// one that is busy must leave the last slot free for the others.
func (s *Scheduler) slots(agent string, busy bool) (slots int) {
	if agent == "" {
		slots = s.env.Config.ParallelPlans
	}
	for _, member := range s.env.Members(agent) {
		slots += member.ParallelPlans
	}
	if busy && s.env.Config.CustomersOf(agent) > 1 {
		slots--
	}
	return slots
}

// Run chooses a run whose agent is connected to this replica. If its agent is connected to no replica, any replica may
// take the run, and reports that it waits or that its outcome is unknown.
func (s *Scheduler) Run(ctx context.Context, due, _ []string) string {
	return s.first(ctx, due, func(agent string) bool { return !s.env.Presence.Elsewhere(agent) })
}

// Drift chooses a repository that can be planned from here. The server, and each agent, checks one at a time.
func (s *Scheduler) Drift(ctx context.Context, due, running []string) string {
	busy := map[string]bool{}
	for _, key := range running {
		o, _ := s.ownerOf(ctx, key)
		busy[o.agent] = true
	}
	free := sets.Filter(due, func(key string) bool {
		o, _ := s.ownerOf(ctx, key)
		return !busy[o.agent]
	})
	return s.first(ctx, free, func(string) bool { return false })
}

// first returns the first key that belongs to the server, to an agent that is connected to this replica, or to an agent
// for which without returns true.
func (s *Scheduler) first(ctx context.Context, due []string, without func(agent string) bool) string {
	for _, key := range due {
		if o, _ := s.ownerOf(ctx, key); o.agent == "" || len(s.env.Members(o.agent)) > 0 || without(o.agent) {
			return key
		}
	}
	return ""
}
