// Package agents keeps track of which agents are online, and of the repositories that each has reported.
package agents

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Connection is one host of an agent that is connected to this replica.
type Connection struct {
	Agent, Host, Version string
	// Since is when the host last reported its Repos.
	Since time.Time
	Repos []config.Profile
}

// Report commits which hosts are connected to this replica, and returns the hosts that are connected to any
// replica. If detectOffline is true, an agent without a host is declared offline. It must be false for a replica
// that has just started, or has not reached the store recently, because that replica cannot know.
func Report(ctx context.Context, s *lifecycle.Service, here []Connection, detectOffline bool) (record.Presence, error) {
	var present record.Presence
	var toWake []string
	err := s.Update(ctx, func(tx *record.Tx) error {
		present = notePresence(tx, s, here, detectOffline)
		toWake = nil
		for _, name := range slices.Sorted(maps.Keys(s.Config.Agents)) {
			told := noteProfiles(tx.Agent(name), name, here, present[name])
			turned := noteOnline(tx, s, name, len(present[name]) > 0, detectOffline)
			if agent := tx.Agent(name); told || turned || agent.Untold {
				agent.Untold = true
				toWake = append(toWake, name)
			}
		}
		for _, c := range here {
			wakeOrphans(tx, c)
		}
		return nil
	})
	if err != nil || len(toWake) == 0 {
		return present, err
	}
	return present, wakeRequests(ctx, s, toWake)
}

// wakeRequests wakes the open requests of some agents.
func wakeRequests(ctx context.Context, s *lifecycle.Service, names []string) error {
	usesAgent := func(repo config.Repo) bool { return slices.Contains(names, repo.Agent) }
	repos, err := hints.ReposWithOpenRequests(ctx, s, usesAgent)
	if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *record.Tx) error {
		hints.WakeOpen(tx, repos)
		for _, name := range names {
			tx.Agent(name).Untold = false
		}
		return nil
	})
}

func notePresence(tx *record.Tx, s *lifecycle.Service, here []Connection, detectOffline bool) record.Presence {
	now := s.Now()
	present := record.Presence{}
	note := func(agent, host string, seen time.Time) {
		if present[agent] == nil {
			present[agent] = map[string]time.Time{}
		}
		present[agent][host] = seen
	}
	stored := tx.Presence()
	for agent, hosts := range *stored {
		for host, seen := range hosts {
			if !detectOffline || now.Sub(seen) < s.Config.Lease {
				note(agent, host, seen)
			}
		}
	}
	for _, c := range here {
		note(c.Agent, c.Host, now)
	}
	if len(present)+len(*stored) > 0 {
		*stored = present
	}
	return present
}

// noteProfiles stores the profiles of the online host that reported last. It reports whether they have changed.
func noteProfiles(agent *record.Agent, name string, here []Connection, present map[string]time.Time) (changed bool) {
	for _, c := range here {
		_, tellerOnline := present[agent.Teller]
		if c.Agent != name || tellerOnline && !c.Since.After(agent.Told) {
			continue
		}
		changed = changed || agent.Told.IsZero() || !reflect.DeepEqual(agent.Repos, c.Repos)
		agent.Repos = c.Repos
		agent.Teller = c.Host
		agent.Told = c.Since
		agent.Version = c.Version
	}
	return changed
}

// noteOnline tells chat when an agent has gone offline or is online again, and reports whether either happened.
func noteOnline(tx *record.Tx, s *lifecycle.Service, name string, online, detectOffline bool) bool {
	agent := tx.Agent(name)
	news := record.AgentNews{Name: name, Since: agent.Offline, Back: online}
	switch {
	case online && !agent.Offline.IsZero():
		agent.Offline = time.Time{}
	case !online && agent.Offline.IsZero() && detectOffline:
		agent.Offline = s.Now()
		news.Since = agent.Offline
	default:
		return false
	}
	scope := s.OperatorScope()
	scope.Repo.Chat = s.Config.ChatsOf(func(repo config.Repo) bool { return repo.Agent == name })
	effect := fmt.Sprintf("agent:%s:%d:%t", name, news.Since.UnixMilli(), news.Back)
	outbox.Announce(scope.Within(tx), effect, record.News{Event: record.ChatAgent, Agent: &news})
	return true
}

func wakeOrphans(tx *record.Tx, c Connection) {
	agent := tx.Agent(c.Agent)
	for _, key := range agent.Orphans[c.Host] {
		tx.Wake(lifecycle.RunQueue, key)
	}
	delete(agent.Orphans, c.Host)
}

// AwaitHost arranges that a run whose outcome is unknown is woken once its host is connected again.
func AwaitHost(ctx context.Context, s *lifecycle.Scope, run *record.Run) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		agent := tx.Records.Agent(tx.Repo.Agent)
		if agent.Orphans == nil {
			agent.Orphans = map[string][]string{}
		}
		agent.Orphans[run.Host] = sets.Add(agent.Orphans[run.Host], run.Key())
		return nil
	})
}
