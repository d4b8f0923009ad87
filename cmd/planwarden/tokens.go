package main

import (
	"maps"
	"slices"

	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// expiringTokens lists the forges' tokens, and those that reach GitLab-managed state.
func (s *service) expiringTokens() (tokens []upkeep.Token, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.forges)) {
		own := record.TokenExpiry{Forge: name, Setting: "forges." + name + ".token"}
		tokens = append(tokens, upkeep.Token{TokenExpiry: own, Ask: s.forges[name].TokenExpiry})
	}
	for _, repo := range s.config.Repos {
		name, found := s.gitLabOf(repo)
		for _, setting := range [][2]string{{"state_token", repo.StateToken}, {"state_read_token", repo.StateReadToken}} {
			key, token := setting[0], setting[1]
			if !found || token == "" {
				continue
			}
			adapter, err := newForge(config.Forge{Kind: config.GitLab, URL: s.config.Forges[name].URL, Token: token}, s.client)
			if err != nil {
				return nil, err
			}
			state := record.TokenExpiry{Forge: name, Setting: key, Customer: repo.Match}
			tokens = append(tokens, upkeep.Token{TokenExpiry: state, Ask: adapter.TokenExpiry})
		}
	}
	return tokens, nil
}

// gitLabOf names the GitLab of an entry, unless it may be on several forges that keep states:
// a token goes only to its own forge. Gitea's tokens do not expire.
func (s *service) gitLabOf(repo config.Repo) (name string, found bool) {
	var names []string
	for name, f := range s.config.Forges {
		if forgestate.Brand(f.Kind) != "" && (repo.Forge == "" || repo.Forge == name) {
			names = append(names, name)
		}
	}
	if len(names) != 1 || s.config.Forges[names[0]].Kind != config.GitLab {
		return "", false
	}
	return names[0], true
}
