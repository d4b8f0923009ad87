package doctor

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/testbed"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// unlisting is a forge that lists none of the token's repositories.
type unlisting struct {
	forge.Forge
	err error
}

func (u unlisting) Repos(context.Context) ([]forge.Repo, error) { return nil, u.err }

func TestARepositoryNamedInFullNeedsNoListing(t *testing.T) {
	server := gitlabbed.New(t)
	path := server.NewRepo(t, nil).Path()
	for _, c := range []struct {
		match   string
		listing error
		fails   bool
	}{
		{path, nil, false}, {path, forge.ErrNotFound, false}, {"infra/**", forge.ErrNotFound, true},
		{"infra/typo", forge.ErrNotFound, true},
	} {
		d := doctor{Options{
			Client: http.DefaultClient, Timeout: time.Minute,
			Config: &config.Server{
				Forges: map[string]config.Forge{
					"gitlab": {Kind: config.GitLab, URL: server.URL(), Token: server.Token(testbed.Bot)},
				},
				Repos: []config.Repo{{Match: c.match}},
			},
			NewForge: func(f config.Forge) (forge.Forge, error) {
				adapter, err := gitlab.New(forge.Options{URL: f.URL, Token: f.Token})
				return unlisting{adapter, c.listing}, err
			},
		}}
		results := d.checkForges(t.Context())
		failed := slices.ContainsFunc(results, func(r Result) bool { return r.Status == Failed })
		checked := slices.ContainsFunc(results, func(r Result) bool { return r.Status == OK && r.Subject == path })
		if failed != c.fails || checked == c.fails {
			t.Errorf("%+v: got %+v", c, results)
		}
	}
}

func TestTheBotsTokenIsNoModuleToken(t *testing.T) {
	got := leakedToken("bot", "infra/prod",
		config.Repo{ModuleTokens: []config.ModuleToken{{Token: "other"}, {Token: "bot"}}})
	if len(got) != 1 || got[0].Status != Warning {
		t.Errorf("got %+v", got)
	}
}
