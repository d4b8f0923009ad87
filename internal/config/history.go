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

// history records which repositories and agents each file had when the configuration last took effect. It lets a file
// that breaks or disappears keep them, even after a restart. It contains no secret.
type history map[string]fileHistory

type fileHistory struct {
	Claims []claim  `json:"claims,omitempty"`
	Agents []string `json:"agents,omitempty"`
	// NeverKnown is true if the file's claims could never be read since the first start with this data_dir.
	NeverKnown bool `json:"never_known,omitempty"`
}

func historyFile(dataDir string) string { return filepath.Join(dataDir, "customers.json") }

// readHistory returns nil if the history is missing or unreadable. The load then behaves like a first start.
func readHistory(dataDir string) (h history) {
	data, err := os.ReadFile(historyFile(dataDir))
	if err != nil || json.Unmarshal(data, &h) != nil {
		return nil
	}
	return h
}

// SaveHistory records in data_dir which repositories each file has. The service calls it for the active configuration.
func (s *Server) SaveHistory() error {
	data, err := json.MarshalIndent(s.origin.history, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(historyFile(s.DataDir), data, 0o600)
}

// previous is what a load knows about the previous configuration.
type previous struct {
	history history
	// agents are the active agents, with their tokens. It is nil when the service starts.
	agents map[string]AgentAccess
	// forget drops the earlier claims that are no longer in any file.
	forget bool
}

func (p *previous) had(file string, c claim) bool {
	return slices.ContainsFunc(p.history[file].Claims, c.conflictsWith)
}

// complete gives a broken file the repositories and the agents that it had.
func (p *previous) complete(c *customer) {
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

// whileBroken returns the history to record for a broken file. It prefers the file's earlier claims, because a new
// claim in broken text may be a typo.
func (p *previous) whileBroken(c *customer) fileHistory {
	earlier := p.history[c.name]
	if c.unknown {
		return fileHistory{NeverKnown: p.history == nil || earlier.NeverKnown}
	}
	if len(earlier.Claims) > 0 {
		return fileHistory{Claims: earlier.Claims}
	}
	return fileHistory{Claims: c.claims}
}

// checkAgainstMain stops a file that has the name or the token of one of the main file's agents.
func checkAgainstMain(c *customer, agents map[string]AgentAccess) {
	for _, pair := range agentClashes(c.Agents, agents) {
		c.fail("agents.%s: the main file has an agent with this name or this token: give each agent its own",
			pair[0])
		delete(c.Agents, pair[0])
	}
}

// agentClashes lists the pairs of agents that have the same name or the same token.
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

// resolveConflicts decides between two files that claim the same repositories, or the same agent. The file that had
// them before keeps them, and the other file is stopped. If both or neither had them, both files are stopped.
func (p *previous) resolveConflicts(a, b *customer) {
	for _, pair := range agentClashes(a.Agents, b.Agents) {
		aHad, bHad := p.hadAgent(a, pair[0]), p.hadAgent(b, pair[1])
		const clash = "agents.%s: %s has an agent with this name or this token: give each agent its own"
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
		if i := slices.IndexFunc(b.claims, ofA.conflictsWith); i >= 0 {
			ofB := b.claims[i]
			aHad, bHad := p.had(a.name, ofA), p.had(b.name, ofB)
			a.handleConflict(ofA, aHad, b, bHad)
			b.handleConflict(ofB, bHad, a, aHad)
		}
	}
}

// hadAgent reports whether a file had an agent before, with the same token as far as that is known.
func (p *previous) hadAgent(c *customer, name string) bool {
	return slices.Contains(p.history[c.name].Agents, name) && (p.agents == nil || p.agents[name] == c.Agents[name])
}

func (c *customer) handleConflict(disputed claim, had bool, other *customer, otherHad bool) {
	if had && !otherHad {
		return
	}
	c.fail("match %s: %s has these repositories too: keep them in one file", disputed.Match, other.name)
	if otherHad && !had {
		c.claims = slices.DeleteFunc(c.claims, disputed.conflictsWith)
	}
}

// stopFormerClaims stops the repositories that a file no longer lists, if a wider entry of another file would now match
// them. Otherwise a mistyped `match` or a deleted file would give them another customer's settings.
func (s *Server) stopFormerClaims(before *previous) {
	if before.forget {
		return
	}
	entries := slices.Clone(s.Repos)
	for _, file := range slices.Sorted(maps.Keys(before.history)) {
		if file == mainFile || slices.ContainsFunc(s.Faults, func(f Fault) bool { return f.File == file }) {
			continue
		}
		var stopped []claim
		var reasons []string
		for _, former := range before.history[file].Claims {
			if entry, taken := before.widerEntry(file, former, entries); taken {
				if !slices.Contains(s.origin.history[file].Agents, former.Agent) {
					former.Agent = "" // The name may be another customer's by now.
				}
				stopped = append(stopped, former)
				reasons = append(reasons, fmt.Sprintf("%s: had %s, which would now go to the entry %s: put it back, "+
					"or run `planwarden reload --forget` if that is intended", file, former.Match, entry.Match))
			}
		}
		if len(stopped) > 0 {
			s.stopFile(file, strings.Join(reasons, "\n"), stopped)
			agents := s.origin.history[file].Agents
			s.origin.history[file] = fileHistory{Claims: before.history[file].Claims, Agents: agents}
		}
	}
}

// widerEntry returns an entry of another file that would now match the repositories of a former claim. It returns false
// if the file still lists them, or if they were moved to a new entry that was written for them.
func (p *previous) widerEntry(file string, former claim, entries []Repo) (wider Repo, found bool) {
	for _, entry := range entries {
		c := claimOf(entry)
		stays := entry.File == file && c.covers(former)
		moved := entry.File != file && c.conflictsWith(former) && !p.had(entry.File, c)
		if stays || moved {
			return Repo{}, false
		}
		wasNarrower := former.covers(c) && !former.conflictsWith(c)
		if entry.File != file && !found && c.mayOverlap(former) && !wasNarrower {
			wider, found = entry, true
		}
	}
	return wider, found
}
