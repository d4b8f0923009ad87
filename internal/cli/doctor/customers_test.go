package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func TestTheServerIsNotAskedForWhatAnAgentHas(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	cfg := &config.Server{
		Forges: map[string]config.Forge{"gitea": {}},
		Repos: []config.Repo{
			{Match: "acme/**", Agent: "acme"}, {Match: "beta/**", Broken: "a mistake"}, {Match: "ours/**"},
		},
	}
	const engine, token, agent = "neither tofu nor terraform", "no token was found", "doctor --agent"
	for repo, want := range map[string][]string{
		"acme/prod": {agent},
		"beta/prod": nil,
		"ours/prod": {engine, token},
		"":          {engine, token, agent},
	} {
		d := doctor{Options{Config: cfg, Repo: repo}}
		said := fmt.Sprint(together(t.Context(), append(d.proxmoxChecks(), d.checkEngines, d.checkDelegated)))
		for _, text := range []string{engine, token, agent} {
			if strings.Contains(said, text) != slices.Contains(want, text) {
				t.Errorf("--repo %q: got %s, want only %q", repo, said, want)
			}
		}
	}
}
