// Package agents keeps track of which agents are online, and of what each has told of its repositories.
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
	// Since is when it last told of its Repos.
	Since time.Time
	Repos []config.Profile
}

// Report commits which hosts are connected here, and returns those that are connected anywhere.
// With judge, an agent that has none is declared offline. A replica that has only just started,
// or has not reached the store of late, cannot tell.
func Report(ctx context.Context, s *lifecycle.Service, here []Connection, judge bool) (record.Presence, error) {
	var present record.Presence
	var untold []string
	err := s.Update(ctx, func(tx *record.Tx) error {
		present, untold = notePresence(tx, s, here, judge), nil
		for _, name := range slices.Sorted(maps.Keys(s.Config.Agents)) {
			told := noteProfiles(tx.Agent(name), name, here, present[name])
			turned := noteOnline(tx, s, name, len(present[name]) > 0, judge)
			if agent := tx.Agent(name); told || turned || agent.Untold {
				agent.Untold = true
				untold = append(untold, name)
			}
		}
		for _, c := range here {
			wakeOrphans(tx, c)
		}
		return nil
	})
	if err != nil || len(untold) == 0 {
		return present, err
	}
	return present, tellRequests(ctx, s, untold)
}

// tellRequests wakes the open requests of some agents.
func tellRequests(ctx context.Context, s *lifecycle.Service, names []string) error {
	repos, err := hints.Served(ctx, s, func(repo config.Repo) bool { return slices.Contains(names, repo.Agent) })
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

func notePresence(tx *record.Tx, s *lifecycle.Service, here []Connection, judge bool) record.Presence {
	now, present := s.Now(), record.Presence{}
	note := func(agent, host string, seen time.Time) {
		if present[agent] == nil {
			present[agent] = map[string]time.Time{}
		}
		present[agent][host] = seen
	}
	stored := tx.Presence()
	for agent, hosts := range *stored {
		for host, seen := range hosts {
			if !judge || now.Sub(seen) < s.Config.Lease {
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

// noteProfiles takes the word of the host that has told last, among those that are online. It reports whether that is news.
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

// noteOnline tells chat when an agent has gone offline or is back, and reports whether it has.
func noteOnline(tx *record.Tx, s *lifecycle.Service, name string, online, judge bool) bool {
	agent := tx.Agent(name)
	news := record.AgentNews{Name: name, Since: agent.Offline, Back: online}
	switch {
	case online && !agent.Offline.IsZero():
		agent.Offline = time.Time{}
	case !online && agent.Offline.IsZero() && judge:
		agent.Offline = s.Now()
		news.Since = agent.Offline
	default:
		return false
	}
	// Every effect belongs to a forge, and any will do.
	scope := s.ForgeScope(slices.Min(slices.Collect(maps.Keys(s.Config.Forges))))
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

// AwaitHost has a run whose outcome is unknown woken once its host is connected again.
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
