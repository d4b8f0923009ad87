package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func writeIn(t testing.TB, dir, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// wantExit runs a command, and fails unless it ends with a code and prints all the words.
func wantExit(t testing.TB, cmd *exec.Cmd, code int, words ...string) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if _, ended := errors.AsType[*exec.ExitError](err); !ended {
		must(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%q ended with %d, want %d:\n%s", cmd.Args[1:], got, code, out)
	}
	wantAll(t, string(out), words...)
	return string(out)
}

// mountSecrets replaces the files under dir/secrets all at once, as Kubernetes does: by swapping one link.
func mountSecrets(t testing.TB, dir string, secrets map[string]string) {
	t.Helper()
	dir = filepath.Join(dir, "secrets")
	must(t, os.MkdirAll(dir, 0o700))
	version, err := os.MkdirTemp(dir, "..")
	must(t, err)
	for name, value := range secrets {
		writeIn(t, version, name, value)
		if err := os.Symlink("..data/"+name, filepath.Join(dir, name)); !errors.Is(err, os.ErrExist) {
			must(t, err)
		}
	}
	must(t, os.Symlink(filepath.Base(version), filepath.Join(dir, "..data_tmp")))
	must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
}

// withAnotherRepo returns the world as a second repository of its forge sees it.
func (w *world) withAnotherRepo(state string) *world {
	other := *w
	other.repo = w.forge.NewRepo(w.t, testbed.Files{"web/backend.tf": w.backend(state)})
	other.listen()
	return &other
}

// withRotatingToken returns the address of a proxy before the fake GitLab that takes only the token in valid.
func (w *world) withRotatingToken(valid *atomic.Value) string {
	target, err := url.Parse(w.forge.URL())
	must(w.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		_, password, isGit := r.BasicAuth()
		if r.Header.Get("Private-Token") != valid.Load() && password != valid.Load() {
			answer.WriteHeader(http.StatusUnauthorized)
			return
		}
		if isGit {
			r.SetBasicAuth("oauth2", w.forge.Token(testbed.Bot))
		} else {
			r.Header.Set("Private-Token", w.forge.Token(testbed.Bot))
		}
		proxy.ServeHTTP(answer, r)
	}))
	w.t.Cleanup(server.Close)
	return server.URL
}

func TestSecretsAreRotatedDuringAnApply(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	l, notes := newLatch(t), newDiary(t)
	w := quietWorld(t, setup{
		roots: []string{"a", "b"}, embedded: true, repo: "apply_env: {DEPLOY_KEY: '${file:secrets/deploy}'}",
	})
	var valid atomic.Value
	valid.Store("CANARY-forge-1")
	config := strings.NewReplacer(
		fmt.Sprintf("%q", w.forge.URL()), w.withRotatingToken(&valid),
		fmt.Sprintf("%q", w.forge.Token(testbed.Bot)), "'${file:secrets/forge}'",
	).Replace(w.config())
	w.service.configure(config)
	mountSecrets(t, w.service.dir, map[string]string{"forge": "CANARY-forge-1", "deploy": "CANARY-deploy-1"})
	w.service.start()

	note := notes.script("echo $DEPLOY_KEY")
	r := w.open(testbed.Files{
		"a/main.tf": vm("a", "1", "debian-12", l.script(), note), "b/main.tf": vm("b", "1", "debian-12", note),
	})
	r.planned("terraform_data.a", "terraform_data.b")
	apply := r.say(testbed.Operator, "/apply")
	l.reached()

	// An edit that nobody has reloaded does not come in with the secrets.
	w.service.configure(strings.Replace(config, "approvals: 0", "approvals: 3", 1))
	writeIn(t, w.service.dir, "secrets/deploy", "")
	eventually(t, "the empty file to be noticed",
		func() bool { return holds(w.service.log(), "previous value is kept") })
	valid.Store("CANARY-forge-2")
	mountSecrets(t, w.service.dir, map[string]string{"forge": "CANARY-forge-2", "deploy": "CANARY-deploy-2"})
	eventually(t, "the secrets to be read", func() bool { return holds(w.service.log(), "read the changed secrets") })
	l.open()
	r.outcome(apply, "Applied")
	w.wantLive("b", "b=1")

	r.push(testbed.Files{"b/main.tf": vm("b", "1", "debian-12") + vm("c", "1", "debian-12", note)})
	r.planned("terraform_data.c")
	r.applied("/apply")
	if got, want := notes.text(), "CANARY-deploy-1\nCANARY-deploy-1\nCANARY-deploy-2\n"; got != want {
		t.Errorf("the applies had the keys %q, want %q", got, want)
	}
	wantNone(t, w.service.log(), "CANARY")
}

func TestCustomersComeAndBreakWithoutARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	acme := w.withAnotherRepo("acme")
	s := w.service
	config := strings.Replace(w.config(), "match: "+w.repo.Path(), "match: '**'", 1) + "include: [customers/*.yaml]\n"
	brokenFiles := func(want int) {
		t.Helper()
		_, metrics := s.call(http.MethodGet, "/metrics", nil, nil)
		wantAll(t, metrics, fmt.Sprint("\nplanwarden_broken_customer_files ", want))
	}

	s.configure(config + "poll: soon\n")
	wantExit(t, s.command("reload"), 1, "nothing has changed", "poll: expected a duration")
	s.configure(strings.Replace(config, "lease: 4s", "lease: 5s", 1))
	wantExit(t, s.command("reload"), 1, "lease needs a restart")

	s.configure(config)
	entry := "repos:\n  - match: " + acme.repo.Path() + "\n    env: {TF_VAR_site: '${file:acme.site}'}\n"
	writeIn(t, s.dir, "customers/acme.yaml", entry)
	wantExit(t, s.command("reload"), 0, "now uses", "STOPPED", "customers/acme.yaml:3: repos[0].env.TF_VAR_site")
	r := acme.open(testbed.Files{"web/main.tf": "variable \"site\" {}\n" + vm("web01", "${var.site}", "debian-12")})
	r.summary("settings on the server have a mistake")
	r.status("apply", "pending")
	w.open(testbed.Files{"web/main.tf": vm("own", "1", "debian-12")}).planned("terraform_data.own")
	brokenFiles(1)
	wantExit(t, s.command("status"), 0, "Stopped customers (1)", "customers/acme.yaml")
	w.heard("customers/acme.yaml has a mistake", "TF_VAR_site")
	wantExit(t, s.command("doctor", "--repo", acme.repo.Path()), 1, "FAIL", "acme.site")
	wantExit(t, s.command("doctor", "--repo", w.repo.Path()), 0, "does not stop "+w.repo.Path())

	writeIn(t, s.dir, "customers/acme.site", "lab\n")
	r.planned("terraform_data.web01")
	brokenFiles(0)
	w.heard("customers/acme.yaml no longer blocks")

	// What the file had is known after a restart, though the file no longer tells.
	s.stop()
	wantExit(t, s.command("reload"), 1, "no server or agent is running")
	writeIn(t, s.dir, "customers/acme.yaml", "}{")
	s.start()
	r.summary("settings on the server have a mistake")
	r.refused("/apply")
	wantAll(t, s.log(), "a customer's file cannot be used", "not valid YAML")

	writeIn(t, s.dir, "customers/acme.yaml", entry+"    approvals: 0\n")
	wantNone(t, wantExit(t, s.command("reload"), 0, "now uses"), "STOPPED")
	r.planned("terraform_data.web01")
	r.applied("/apply")
	w.wantLive("acme", "web01=lab")
}

func TestAReloadLeavesARunningApplyItsConfiguration(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	l, notes := newLatch(t), newDiary(t)
	w := newWorld(t, setup{roots: []string{"a", "b"}, embedded: true, repo: "apply_env: {DEPLOY_KEY: before}"})
	note := notes.script("echo $DEPLOY_KEY")
	r := w.open(testbed.Files{
		"a/main.tf": vm("a", "1", "debian-12", l.script(), note), "b/main.tf": vm("b", "1", "debian-12", note),
	})
	r.planned("terraform_data.a", "terraform_data.b")
	apply := r.say(testbed.Operator, "/apply")
	l.reached()
	w.service.configure(strings.Replace(w.config(), "DEPLOY_KEY: before", "DEPLOY_KEY: after", 1))
	wantExit(t, w.service.command("reload"), 0, "now uses")
	l.open()
	r.outcome(apply, "Applied")
	if got, want := notes.text(), "before\nbefore\n"; got != want {
		t.Errorf("the roots had the keys %q, want %q", got, want)
	}
}

func TestAnAgentIsReloaded(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	notes := newDiary(t)
	w := agentWorld(t, setup{roots: []string{"web"}, embedded: true})
	a := w.newAgent("apply_env: {DEPLOY_KEY: '${file:deploy}'}\nenv: {TF_VAR_site: one}")
	writeIn(t, a.dir, "deploy", "CANARY-deploy-1")
	a.start()
	reload := func() *exec.Cmd { return planwarden(t, "reload", "--config", a.file()) }
	text, err := os.ReadFile(a.file())
	must(t, err)

	writeIn(t, a.dir, "agent.yaml", strings.Replace(string(text), "secret_key: ", "secret_key: new-", 1))
	wantExit(t, reload(), 1, "secret_key needs a restart")
	writeIn(t, a.dir, "agent.yaml", strings.Replace(string(text), "TF_VAR_site: one", "TF_VAR_site: two", 1))
	wantExit(t, reload(), 0, "now uses")
	writeIn(t, a.dir, "deploy", "CANARY-deploy-2")
	eventually(t, "the secret to be read", func() bool { return holds(a.log(), "read the changed secrets") })

	code := "variable \"site\" {}\n" + vm("web01", "${var.site}", "debian-12", notes.script("echo $DEPLOY_KEY"))
	r := w.open(testbed.Files{"web/main.tf": code})
	r.planned("terraform_data.web01")
	r.applied("/apply")
	w.wantLive("web", "web01=two")
	wantAll(t, notes.text(), "CANARY-deploy-2")
}
