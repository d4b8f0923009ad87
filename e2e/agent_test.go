package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

const agentToken = "CANARY-agent-token-of-acme"

// tokenOf returns the token of the agents with a name.
func tokenOf(name string) string { return strings.Replace(agentToken, "acme", name, 1) }

// agentsKey returns the line of the server's file that admits some agents.
func agentsKey(names ...string) string {
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf("%s: {token: %s}", name, tokenOf(name)))
	}
	return "agents: {" + strings.Join(entries, ", ") + "}"
}

// agent is one `planwarden agent`. It can be stopped and started again.
type agent struct {
	daemon
	// begin starts its process.
	begin func(*exec.Cmd) error
}

// agentWorld is newWorld for a repository that the agent acme serves.
func agentWorld(t testing.TB, s setup) *world {
	return newWorld(t, throughAgent(s))
}

// throughAgent gives a setup's repository to the agent acme.
func throughAgent(s setup) setup {
	s.top += "\n" + agentsKey("acme")
	s.repo += "\nagent: acme"
	return s
}

// newAgent returns the agent acme of the world's service, with further lines of YAML for the repository's entry.
func (w *world) newAgent(repo string) *agent {
	return agentOf(w.t, "acme", w.service.url(""), w.entry(repo))
}

// entry returns the `repos` key of an agent's file, with further lines of YAML for the world's repository.
func (w *world) entry(lines string) string {
	return fmt.Sprintf("repos:\n  - match: %s\n    %s\n", w.repo.Path(), strings.ReplaceAll(lines, "\n", "\n    "))
}

// agentOf returns an agent of the server at a URL, with further lines of YAML for its file.
func agentOf(t testing.TB, name, server, yaml string) *agent {
	a := &agent{daemon: daemon{t: t, dir: t.TempDir()}, begin: (*exec.Cmd).Start}
	a.configure(fmt.Sprintf("server: %s\ntoken: %s\nsecret_key: %s-of-%s\n%s",
		server, tokenOf(name), secretKey, name, yaml))
	t.Cleanup(func() {
		a.kill()
		if t.Failed() {
			t.Logf("the log of the agent %s:\n%s", name, a.log())
		}
	})
	return a
}

func (a *agent) file() string { return filepath.Join(a.dir, "agent.yaml") }

func (a *agent) configure(yaml string) {
	must(a.t, os.WriteFile(a.file(), []byte("data_dir: data\n"+yaml), 0o600))
}

// start returns once the agent has connected.
func (a *agent) start() {
	a.t.Helper()
	before := a.connections()
	a.boot()
	eventually(a.t, "the agent to connect", func() bool {
		a.wantRunning()
		return a.connections() > before
	})
}

// boot starts the agent, whether or not it can reach the server.
func (a *agent) boot() { a.launch(planwarden(a.t, "agent", "--config", a.file()), a.begin) }

func (a *agent) connections() int { return strings.Count(a.log(), "msg=connected") }

// wantNowhereIn fails if a file under a folder holds a secret.
func wantNowhereIn(t testing.TB, dir, secret string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), secret) {
			t.Errorf("%s holds %s", path, secret)
		}
		return err
	}))
}

func TestAnAgentPlansAndAppliesWithItsOwnCredentials(t *testing.T) {
	t.Parallel()
	l, notes := newLatch(t), newDiary(t)
	w := agentWorld(t, setup{roots: []string{"web"}, embedded: true})
	code := "variable \"site\" {}\n" +
		vm("web01", "${var.site}", "debian-12", notes.script("echo $DEPLOY_KEY"), l.script())
	r := w.open(testbed.Files{"web/main.tf": code})
	r.summary("The agent acme is offline")
	r.status("apply", "pending")
	w.heard("The agent acme is offline")

	a := w.newAgent("env: {TF_VAR_site: CANARY-site}\napply_env: {DEPLOY_KEY: CANARY-deploy-key}")
	a.start()
	r.planned("Nothing is lost", "terraform_data.web01")
	w.heard("The agent acme is online again")

	command := r.say(testbed.Operator, "/apply")
	l.reached()
	w.service.stop()
	l.open()
	eventually(t, "the apply to end while the server is away", func() bool { return len(w.live("web")) == 1 })
	w.service.start()
	r.wantCleanApply(command, l)
	w.wantLive("web", "web01=CANARY-site")
	wantAll(t, notes.text(), "CANARY-deploy-key")
	wantNowhereIn(t, w.service.dir, "CANARY-site")
	wantNowhereIn(t, w.service.dir, "CANARY-deploy-key")
}

func TestACancelReachesAnAgentAndASilentOneTellsLater(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := agentWorld(t, setup{roots: []string{"web", "db"}})
	a := w.newAgent("")
	a.start()

	first := newLatch(t)
	cancelled := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian-12", first.script())})
	cancelled.planned("Nothing is lost")
	command := cancelled.say(testbed.Operator, "/apply")
	first.reached()
	cancelled.say(testbed.Operator, "/cancel")
	cancelled.outcome(command, "cancelled")

	second := newLatch(t)
	orphaned := w.open(testbed.Files{"db/main.tf": vm("db01", "small", "debian-12", second.script())})
	orphaned.planned("Nothing is lost")
	command = orphaned.say(testbed.Operator, "/apply")
	second.reached()
	a.signal(syscall.SIGKILL)
	orphaned.reply(command, "unknown")
	second.open()
	a.start()
	orphaned.reply(command, "✅ Applied")
	w.wantLive("db", "db01=small")
}
