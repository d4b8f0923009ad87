package main

import (
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func TestAStateTokenThatMayBeGiteasIsNotSentToGitLab(t *testing.T) {
	forges := map[string]config.Forge{"lab": {Kind: config.GitLab}, "tea": {Kind: config.Gitea}}
	s := &service{config: &config.Server{Forges: forges}}
	for forge, want := range map[string]string{"": "", "tea": "", "lab": "lab"} {
		if got, _ := s.gitLabOf(config.Repo{Forge: forge}); got != want {
			t.Errorf("an entry with the forge %q has its token sent to %q", forge, got)
		}
	}
}
