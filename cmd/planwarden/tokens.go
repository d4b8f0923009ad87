package main

import (
	"maps"
	"slices"

	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// expiringTokens lists the tokens whose expiry is watched: those of the forges, and those for GitLab-managed state.
func (s *service) expiringTokens() (tokens []upkeep.Token, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.forges)) {
		own := record.TokenExpiry{Forge: name, Setting: "forges." + name + ".token"}
		tokens = append(tokens, upkeep.Token{TokenExpiry: own, Ask: s.forges[name].TokenExpiry})
	}
	for _, repo := range s.config.Repos {
		name, found := s.gitLabOf(repo)
		stateTokens := []struct{ key, token string }{
			{"state_token", repo.StateToken}, {"state_read_token", repo.StateReadToken},
		}
		for _, setting := range stateTokens {
			if !found || setting.token == "" {
				continue
			}
			account := config.Forge{Kind: config.GitLab, URL: s.config.Forges[name].URL, Token: setting.token}
			adapter, err := newForge(account, s.client)
			if err != nil {
				return nil, err
			}
			state := record.TokenExpiry{Forge: name, Setting: setting.key, Customer: repo.Match}
			tokens = append(tokens, upkeep.Token{TokenExpiry: state, Ask: adapter.TokenExpiry})
		}
	}
	return tokens, nil
}

// gitLabOf returns the name of the GitLab that an entry is on. found is false if the entry could be on several forges
// that store state, because a token must be sent only to its own forge. Gitea's tokens do not expire.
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
