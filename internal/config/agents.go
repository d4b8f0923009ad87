package config

import (
	"maps"
	"regexp"
	"slices"
)

// AgentAccess lets the agents of one name connect.
type AgentAccess struct {
	Token string `yaml:"token"`
}

var agentName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Customer identifies the entry's customer: its included file, or else its forge and match. Plans are scheduled so that
// one customer does not wait for another's.
func (r Repo) Customer() string {
	if r.File != "" {
		return r.File
	}
	return r.Forge + ":" + r.Match
}

// CustomersOf counts the customers whose plans run on an agent, or on the server if agent is "".
func (s *Server) CustomersOf(agent string) int {
	customers := map[string]bool{}
	for _, repo := range s.Repos {
		if repo.Agent == agent {
			customers[repo.Customer()] = true
		}
	}
	return len(customers)
}

func (l loader) agents(agents map[string]AgentAccess) {
	byToken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		key := child("agents", keyName(name))
		token := l.agentToken(key+".token", agents[name].Token)
		if !agentName.MatchString(name) {
			l.add(key, "expected a name of up to 64 letters, digits, dots, dashes and underscores")
		}
		if other, taken := byToken[token]; taken && token != "" {
			l.add(key+".token", "is also the token of %s: give each agent its own, because the token identifies it",
				other)
		}
		byToken[token] = name
		agents[name] = AgentAccess{Token: token}
	}
}

func (l loader) agentToken(key, token string) string {
	token = l.longToken(key, token)
	l.require(key, token, "make one with `openssl rand -hex 32`, and give it to both the server and the agent")
	return token
}

// agentEntry checks an entry's `agent` key, and refuses the settings that belong in that agent's configuration file.
func (l loader) agentEntry(key string, r *Repo, agents map[string]AgentAccess) {
	if r.Agent == "" {
		if l.given(key + ".agent") {
			l.add(key+".agent", "is empty: name the agent, or remove this key to have the server plan and apply")
		}
		return
	}
	if _, known := agents[r.Agent]; !known && !l.unreadable["agents"] {
		l.add(key+".agent", "is not listed under `agents` in this file or in the main configuration file: "+
			"add %q there, with a token", r.Agent)
	}
	given := map[string]bool{
		key + ".env": len(r.Env) > 0, key + ".apply_env": len(r.ApplyEnv) > 0, key + ".files": len(r.Files) > 0,
		key + ".hooks": len(r.Hooks) > 0, key + ".proxmox": r.Proxmox != nil,
	}
	for i, root := range r.Roots {
		at := item(key+".roots", i)
		given[at+".env"] = len(root.Env) > 0
		given[at+".apply_env"] = len(root.ApplyEnv) > 0
		given[at+".hooks"] = root.Hooks != nil
		given[at+".proxmox"] = root.Proxmox != nil
	}
	for at, isGiven := range given {
		if isGiven {
			l.add(at, "cannot be used together with `agent`: move it to the agent's configuration file, "+
				"so that the server never has it")
		}
	}
}
