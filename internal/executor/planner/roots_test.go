package planner

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

// gitLabStates serves states as GitLab does: any token reads, and the maintainer's locks and writes.
func gitLabStates(b *bench) (url string, calls func() []string) {
	var mu sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.EscapedPath() == "/api/v4/projects/infra%2Flive" {
			if r.Header.Get("Authorization") != "Bearer CANARY-developer" {
				http.NotFound(w, r)
			}
			return
		}
		_, token, _ := r.BasicAuth()
		name, found := strings.CutPrefix(r.URL.EscapedPath(), "/api/v4/projects/infra%2Flive/terraform/state/")
		mu.Lock()
		seen = append(seen, r.Method+" "+name+" "+token)
		mu.Unlock()
		if !found || token != "CANARY-maintainer" && (token != "CANARY-developer" || r.Method != http.MethodGet) {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		name, locking := strings.CutSuffix(name, "/lock")
		if r.URL.Path = "/" + name; locking {
			r.Method = map[string]string{http.MethodPost: "LOCK", http.MethodDelete: "UNLOCK"}[r.Method]
		}
		b.states.ServeHTTP(w, r)
	}))
	b.t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Compact(slices.Sorted(slices.Values(seen)))
	}
}

func TestStateInGitLab(t *testing.T) {
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) {
			testbed.Tool(t, engine)
			b := newBench(t)
			project := func(name string) string {
				return fmt.Sprintf("roots: [{path: '*', state: gitlab, engine: %s}, {path: r, state_name: %s}, {path: own, state_name: own}]", engine, name)
			}
			b.merge(testbed.Files{config.ProjectFile: project("web"), "r/main.tf": resource("1"), "nameless/main.tf": "", "own/main.tf": b.backend("own")})
			b.fails("r", "needs the repository to be on GitLab")
			var calls func() []string
			b.repo.GitLabURL, calls = gitLabStates(b)
			b.fails("r", "needs a state_token")
			b.repo.Config.StateToken = "CANARY-stranger"
			b.fails("r", "the state_token cannot see the project infra/live")
			b.repo.Config.StateToken, b.repo.Config.StateReadToken = "CANARY-maintainer", "CANARY-developer"
			b.fails("nameless", "needs a state_name")
			b.fails("own", "addresses of its own")

			result := b.plan("r")
			if got := calls(); !slices.Equal(got, []string{"GET web CANARY-developer"}) {
				t.Errorf("the plan made the calls %q", got)
			}
			co := b.stage(b.job("r"), result.Bundle, false)
			b.wantNowhere("CANARY")
			must(t, co.Close())
			b.apply(b.job("r"), result.Bundle)
			b.wantLive("web", "terraform_data.a", "1")
			wantAll(t, fmt.Sprint(calls()), "POST web/lock CANARY-maintainer", "DELETE web/lock CANARY-maintainer")

			b.push(testbed.Files{config.ProjectFile: project("typo")})
			wantAll(t, fmt.Sprint(b.plan("r").Plan.Review.Findings), "name changes from `web` to `typo`")
		})
	}
}

func TestPrivateModules(t *testing.T) {
	b := newBench(t)
	site := t.TempDir()
	write(t, site+"/infra/vm.git/main.tf", resource(`"first"`))
	runGit(t, site+"/infra/vm.git", "git init -q; git add -A; git commit -qm m; cp -r .. ../../other")
	backend := &cgi.Handler{Path: testbed.Tool(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + site, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, token, _ := r.BasicAuth(); user != "reader" || token != "CANARY-module" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	b.repo.Config.ModuleTokens = []config.ModuleToken{{URL: server.URL + "/infra", User: "reader", Token: "CANARY-module"}}
	b.push(testbed.Files{
		"r/main.tf": b.backend("r") + `module "vm" { source = "git::` + server.URL + `/infra/vm.git" }
resource "terraform_data" "spy" {
  provisioner "local-exec" { command = "! env | grep CANAR[Y]" }
}`,
		"ssh/main.tf":       `module "vm" { source = "git::ssh://git@127.0.0.1/infra/vm.git" }`,
		"elsewhere/main.tf": `module "vm" { source = "git::` + server.URL + `/other/vm.git" }`,
	})
	b.fails("elsewhere", "Failed to download module")
	b.plan("ssh")
	b.plan("r")
	b.wantNowhere("CANARY")
	if info, err := os.Stat(filepath.Join(b.slotDir("r"), "scratch/data/modules/vm/main.tf")); err != nil || info.Mode()&0o222 != 0 {
		t.Errorf("the module is %v, %v", info, err)
	}

	write(t, site+"/infra/vm.git/main.tf", resource(`"second"`))
	runGit(t, site+"/infra/vm.git", "git commit -qam m")
	again := b.plan("r")
	wantAll(t, fmt.Sprint(again.Plan.Review.Changes), "second")
	b.apply(b.job("r"), again.Bundle)
}
