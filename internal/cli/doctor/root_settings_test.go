package doctor

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/testbed"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func TestServerSettingsThatNoRootGets(t *testing.T) {
	repo := config.Repo{Roots: []config.RootSettings{{Name: "prdo"}, {Path: "dr/**"}, {Path: "dr/db"}, {Name: "dev"}}}
	found := []roots.Root{{Name: "prod", Path: "app"}, {Name: "dev", Path: "app"}, {Name: "dr/db", Path: "dr/db"}}
	var unused []string
	for _, result := range UnusedRootSettings("roots", repo, found) {
		_, entry, _ := strings.Cut(result.Text, "settings for ")
		unused = append(unused, entry)
	}
	if want := []string{"prdo", "dr/db"}; !slices.Equal(unused, want) {
		t.Errorf("got warnings for %q, want %q", unused, want)
	}
}

func TestRootSettingsAreComparedWithTheDefaultBranch(t *testing.T) {
	server := gitlabbed.New(t)
	path := server.NewRepo(t, testbed.Files{"prod/main.tf": `resource "terraform_data" "a" {}`}).Path()
	for match, want := range map[string][]string{path: {"prdo"}, "**": nil} {
		d := doctor{Options{
			Client: http.DefaultClient, Timeout: time.Minute,
			Config: &config.Server{
				Forges: map[string]config.Forge{
					"gitlab": {Kind: config.GitLab, URL: server.URL(), Token: server.Token(testbed.Bot)},
				},
				Repos: []config.Repo{{Match: match, Roots: []config.RootSettings{{Path: "prod"}, {Path: "prdo"}}}},
			},
			NewForge: func(f config.Forge) (forge.Forge, error) {
				return gitlab.New(forge.Options{URL: f.URL, Token: f.Token})
			},
		}}
		results := d.checkForges(t.Context())
		var unused []string
		for _, result := range results {
			if _, entry, found := strings.Cut(result.Text, "settings for "); found {
				unused = append(unused, entry)
			}
		}
		if !slices.Equal(unused, want) {
			t.Errorf("match %s: got warnings for %q, want %q, in %+v", match, unused, want, results)
		}
	}
}
