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

// agent is one `planwarden agent`. It can be stopped and started again.
type agent struct {
	t testing.TB
	// dir has the configuration, the log, and data_dir as "data".
	dir     string
	process *exec.Cmd
}

// agentWorld is newWorld for a repository that the agent acme serves.
func agentWorld(t testing.TB, s setup) *world {
	s.top += "\nagents: {acme: {token: " + agentToken + "}}"
	s.repo += "\nagent: acme"
	return newWorld(t, s)
}

// newAgent returns an agent of the world's service, with further lines of YAML for the repository's entry.
func (w *world) newAgent(repo string) *agent {
	a := &agent{t: w.t, dir: w.t.TempDir()}
	a.configure(fmt.Sprintf("server: %s\ntoken: %s\nsecret_key: %s-of-acme\nrepos:\n  - match: %s\n    %s\n",
		w.service.url(""), agentToken, secretKey, w.repo.Path(), strings.ReplaceAll(repo, "\n", "\n    ")))
	w.t.Cleanup(func() {
		a.signal(syscall.SIGKILL)
		if w.t.Failed() {
			w.t.Logf("the agent's log:\n%s", a.log())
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
	connections := func() int { return strings.Count(a.log(), "msg=connected") }
	before := connections()
	log, err := os.OpenFile(filepath.Join(a.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(a.t, err)
	a.process = planwarden(a.t, "agent", "--config", a.file())
	a.process.Stdout, a.process.Stderr = log, log
	must(a.t, a.process.Start())
	must(a.t, log.Close())
	eventually(a.t, "the agent to connect", func() bool { return connections() > before })
}

// signal sends one that ends the agent, and waits for that.
func (a *agent) signal(signal syscall.Signal) {
	if a.process != nil {
		_ = a.process.Process.Signal(signal)
		_ = a.process.Wait() // A killed process has an error.
		a.process = nil
	}
}

func (a *agent) log() string {
	data, _ := os.ReadFile(filepath.Join(a.dir, "log"))
	return string(data)
}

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
	code := "variable \"site\" {}\n" + vm("web01", "${var.site}", "debian-12", notes.script("echo $DEPLOY_KEY"), l.script())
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
	costly(t)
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
