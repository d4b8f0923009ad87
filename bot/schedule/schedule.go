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

// owner is whose work a repository's is. agent is empty for one that the server plans itself.
type owner struct{ customer, agent string }

// New returns the Scheduler of a configuration.
func New(env *work.Env) *Scheduler { return &Scheduler{env: env} }

// ownerOf returns the owner of a key, and the key's request. What cannot be read or is
// not served has the zero owner, and its turn will say why.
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

// Plan chooses a root of the customer, and then of the request, that has the fewest plans under way.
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
			room[o] = byAgent[o.agent] < s.places(o.agent, byOwner[o] > 0)
		}
		load := []int{byOwner[o], byRequest[request]}
		if room[o] && (chosen == "" || slices.Compare(load, least) < 0) {
			chosen = key
			least = load
		}
	}
	return chosen
}

// places returns how many plans an agent, or with "" the server, may be making when it starts one more.
// Where there are several customers, one that is busy leaves the last place to the others.
func (s *Scheduler) places(agent string, busy bool) (places int) {
	if agent == "" {
		places = s.env.Config.ParallelPlans
	}
	for _, member := range s.env.Members(agent) {
		places += member.ParallelPlans
	}
	if busy && s.env.Config.CustomersOf(agent) > 1 {
		places--
	}
	return places
}

// Run chooses a run whose agent is connected here. One whose agent is connected nowhere
// may be taken by any replica, which then says that it waits, or that its outcome is unknown.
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

// first returns the first key whose work is the server's, that of an agent
// which is connected here, or that of an agent for which without is true.
func (s *Scheduler) first(ctx context.Context, due []string, without func(agent string) bool) string {
	for _, key := range due {
		if o, _ := s.ownerOf(ctx, key); o.agent == "" || len(s.env.Members(o.agent)) > 0 || without(o.agent) {
			return key
		}
	}
	return ""
}
