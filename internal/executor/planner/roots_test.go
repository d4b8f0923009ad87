package planner

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

func TestPrivateModules(t *testing.T) {
	b := newBench(t)
	site := t.TempDir()
	write(t, site+"/infra/vm.git/main.tf", resource(`"first"`))
	runGit(t, site+"/infra/vm.git", "git init -q; git add -A; git commit -qm m; cp -r .. ../../other")
	backend := &cgi.Handler{
		Path: testbed.Tool(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + site, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, token, _ := r.BasicAuth(); user != "reader" || token != "CANARY-module" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	b.repo.Config.ModuleTokens = []config.ModuleToken{{
		URL: server.URL + "/infra", User: "reader", Token: "CANARY-module",
	}}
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
	if info, err := os.Stat(filepath.Join(b.slotDir("r"), "scratch/data/modules/vm/main.tf")); err != nil ||
		info.Mode()&0o222 != 0 {
		t.Errorf("the module is %v, %v", info, err)
	}

	write(t, site+"/infra/vm.git/main.tf", resource(`"second"`))
	runGit(t, site+"/infra/vm.git", "git commit -qam m")
	again := b.plan("r")
	wantAll(t, fmt.Sprint(again.Plan.Review.Changes), "second")
	b.apply(b.job("r"), again.Bundle)
}
