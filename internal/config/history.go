package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// mainFile is the name of the server's own file in a history, and in Repo.File.
const mainFile = ""

// history says which repositories and agents each file had when the configuration was last put in force.
// With it, a file that breaks or disappears keeps them, also over a restart. It holds no secret.
type history map[string]fileHistory

type fileHistory struct {
	Claims []claim  `json:"claims,omitempty"`
	Agents []string `json:"agents,omitempty"`
	// NeverKnown is true for a file that has not shown its claims since the first start with this data_dir.
	NeverKnown bool `json:"never_known,omitempty"`
}

func historyFile(dataDir string) string { return filepath.Join(dataDir, "customers.json") }

// readHistory returns nil if there is none that can be read. All is then as at a first start.
func readHistory(dataDir string) (h history) {
	data, err := os.ReadFile(historyFile(dataDir))
	if err != nil || json.Unmarshal(data, &h) != nil {
		return nil
	}
	return h
}

// SaveHistory notes in data_dir which repositories each file has. The service calls it for the configuration in force.
func (s *Server) SaveHistory() error {
	data, err := json.MarshalIndent(s.origin.history, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(historyFile(s.DataDir), data, 0o600)
}

// past is what a load knows of the configuration before it.
type past struct {
	history history
	// agents are those in force, with their tokens. They are not known at a start.
	agents map[string]AgentAccess
	// forget lets go of the claims that no file has any more.
	forget bool
}

func (p *past) had(file string, c claim) bool {
	return slices.ContainsFunc(p.history[file].Claims, c.contests)
}

// complete gives a broken file the repositories and the agents that it had.
func (p *past) complete(c *customer) {
	if c.fault == nil || c.completed {
		return
	}
	c.completed = true
	earlier := p.history[c.name]
	c.unknown = c.unknown && (len(earlier.Claims) == 0 || earlier.NeverKnown)
	found := slices.DeleteFunc(c.claims, func(found claim) bool {
		return slices.ContainsFunc(earlier.Claims, func(had claim) bool {
			return had.Match == found.Match && had.Forge == found.Forge
		})
	})
	for i := range found {
		found[i].Agent = "" // It may be another customer's, which would then get this one's code.
	}
	c.claims = slices.Concat(earlier.Claims, found)

	agents := map[string]AgentAccess{}
	for _, name := range earlier.Agents {
		agents[name] = p.agents[name]
	}
	for name, access := range c.Agents {
		if agentName.MatchString(name) && len(access.Token) >= minAdminToken {
			agents[name] = access
		}
	}
	c.Agents = agents
}

// whileBroken returns what is noted of a broken file. What its text claims beside its earlier claims may be a typo.
func (p *past) whileBroken(c *customer) fileHistory {
	earlier := p.history[c.name]
	if c.unknown {
		return fileHistory{NeverKnown: p.history == nil || earlier.NeverKnown}
	}
	if len(earlier.Claims) > 0 {
		return fileHistory{Claims: earlier.Claims}
	}
	return fileHistory{Claims: c.claims}
}

// settleWithMain stops a file that has the name or the token of one of the main file's agents.
func settleWithMain(c *customer, agents map[string]AgentAccess) {
	for _, pair := range agentClashes(c.Agents, agents) {
		c.fail("agents.%s: the main file has an agent with this name or this token: give each its own", pair[0])
		delete(c.Agents, pair[0])
	}
}

// agentClashes lists the pairs of agents that have one name or one token.
func agentClashes(some, others map[string]AgentAccess) (pairs [][2]string) {
	for _, name := range slices.Sorted(maps.Keys(some)) {
		for _, other := range slices.Sorted(maps.Keys(others)) {
			if token := some[name].Token; name == other || token != "" && token == others[other].Token {
				pairs = append(pairs, [2]string{name, other})
			}
		}
	}
	return pairs
}

// settle decides between two files that claim the same repositories, or the same agent.
// The one that had them before keeps them, and the other is stopped. If that does not decide it, both are.
func (p *past) settle(a, b *customer) {
	for _, pair := range agentClashes(a.Agents, b.Agents) {
		aHad, bHad := p.hadAgent(a, pair[0]), p.hadAgent(b, pair[1])
		const clash = "agents.%s: %s has an agent with this name or this token: give each its own"
		if !aHad || bHad {
			a.fail(clash, pair[0], b.name)
			delete(a.Agents, pair[0])
		}
		if !bHad || aHad {
			b.fail(clash, pair[1], a.name)
			delete(b.Agents, pair[1])
		}
	}
	for _, ofA := range slices.Clone(a.claims) {
		if i := slices.IndexFunc(b.claims, ofA.contests); i >= 0 {
			ofB := b.claims[i]
			aHad, bHad := p.had(a.name, ofA), p.had(b.name, ofB)
			a.contest(ofA, aHad, b, bHad)
			b.contest(ofB, bHad, a, aHad)
		}
	}
}

// hadAgent reports whether a file had an agent before, with the same token as far as that is known.
func (p *past) hadAgent(c *customer, name string) bool {
	return slices.Contains(p.history[c.name].Agents, name) && (p.agents == nil || p.agents[name] == c.Agents[name])
}

func (c *customer) contest(contested claim, had bool, other *customer, otherHad bool) {
	if had && !otherHad {
		return
	}
	c.fail("match %s: %s has these repositories too: keep them in one file", contested.Match, other.name)
	if otherHad && !had {
		c.claims = slices.DeleteFunc(c.claims, contested.contests)
	}
}

// holdFormerClaims keeps the repositories that have left a file from going to a wider entry of another.
// That is what a mistyped `match`, or a file that has disappeared, would do.
func (s *Server) holdFormerClaims(before *past) {
	if before.forget {
		return
	}
	entries := slices.Clone(s.Repos)
	for _, file := range slices.Sorted(maps.Keys(before.history)) {
		if file == mainFile || slices.ContainsFunc(s.Faults, func(f Fault) bool { return f.File == file }) {
			continue
		}
		var held []claim
		var reasons []string
		for _, former := range before.history[file].Claims {
			if heir, falls := before.heir(file, former, entries); falls {
				if !slices.Contains(s.origin.history[file].Agents, former.Agent) {
					former.Agent = "" // The name may be another customer's by now.
				}
				held = append(held, former)
				reasons = append(reasons, fmt.Sprintf("%s: had %s, which would now go to the entry %s: put it back, "+
					"or run `planwarden reload --forget` if that is meant", file, former.Match, heir.Match))
			}
		}
		if len(held) > 0 {
			s.hold(file, strings.Join(reasons, "\n"), held)
			s.origin.history[file] = fileHistory{Claims: before.history[file].Claims, Agents: s.origin.history[file].Agents}
		}
	}
}

// heir returns an entry of another file that a former claim's repositories would fall to.
// There is none if the file still has them, or if they were moved to an entry made for them.
func (p *past) heir(file string, former claim, entries []Repo) (heir Repo, falls bool) {
	for _, entry := range entries {
		c := claimOf(entry)
		stays := entry.File == file && c.covers(former)
		moved := entry.File != file && c.contests(former) && !p.had(entry.File, c)
		if stays || moved {
			return Repo{}, false
		}
		wasNarrower := former.covers(c) && !former.contests(c)
		if entry.File != file && !falls && c.mayOverlap(former) && !wasNarrower {
			heir, falls = entry, true
		}
	}
	return heir, falls
}
