package local

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// TestMain lets the test binary stand in for the runner.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "runner" {
		os.Exit(engine.RunnerMain(os.Args[2:]))
	}
	m.Run()
}

// bench is a host with one root module, whose state is on a server.
type bench struct {
	t      *testing.T
	opts   Options
	target executor.Target
	origin string
	step   executor.Step
	run    executor.Run

	states   *httpstate.Server
	stateURL string
	// calls counts the requests to the server, which refuses them while down is set.
	calls atomic.Int64
	down  atomic.Bool
	// full makes the server refuse any state with resources.
	full atomic.Bool
}

func newBench(t *testing.T) *bench {
	t.Helper()
	tofu := config.Engine{Name: "tofu", Path: testbed.Tool(t, "tofu")}
	t.Parallel()
	b := &bench{t: t, origin: t.TempDir(), states: httpstate.New()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.calls.Add(1)
		if b.down.Load() || b.full.Load() && r.ContentLength > 500 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		b.states.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b.stateURL = server.URL
	self, err := os.Executable()
	must(t, err)
	box, err := seal.New(strings.Repeat("k", seal.MinSecretLength))
	must(t, err)
	b.opts = Options{
		Config:  &config.Server{DataDir: t.TempDir()},
		Engines: engine.New(engine.Options{Programs: []config.Engine{tofu}, Runner: []string{self, "runner"}}),
		Client:  server.Client(), Box: box, Secrets: redact.New(), Log: slog.New(slog.DiscardHandler),
	}
	b.target = executor.Target{
		Ref: record.Ref{Forge: "f", Repo: "1", Number: 1}, Path: "infra/live", Log: b.opts.Log,
		Remote: func(context.Context) (forge.Remote, error) { return forge.Remote{URL: b.origin}, nil },
	}
	return b
}

// restart replaces the host and the run, as a new process would.
func (b *bench) restart() executor.Executor {
	b.t.Helper()
	if b.run != nil {
		b.run.Leave()
	}
	host, err := New(b.opts)
	must(b.t, err)
	site := host.For(b.target)
	b.run = site.Run(1)
	return site
}

// plan commits a root module that uses all of the target's hooks, and plans it.
func (b *bench) plan(code string) {
	b.t.Helper()
	var hooks []string
	for _, hook := range b.target.Repo.Hooks {
		hooks = append(hooks, hook.Name)
	}
	b.write(filepath.Join(b.origin, ".planwarden.yaml"), "roots: [{path: ., hooks: ["+strings.Join(hooks, ",")+"]}]\n")
	b.write(filepath.Join(b.origin, "main.tf"), httpstate.Backend(b.stateURL, "live")+code)
	git := exec.CommandContext(b.t.Context(), "sh", "-ec",
		"git init -qb main; git add -A; git commit -qm code; git rev-parse HEAD")
	git.Dir = b.origin
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com"}
	commit, err := git.Output()
	must(b.t, err)
	source := record.Source{Tip: strings.TrimSpace(string(commit)), Head: strings.TrimSpace(string(commit))}
	planned, err := b.restart().Plan(b.t.Context(), record.PlanJob{ID: "p", Root: ".", Source: source, Target: "main"})
	must(b.t, err)
	if planned.Plan.Review == nil {
		b.t.Fatalf("the plan failed: %+v", planned.Plan.Errors)
	}
	b.step = executor.Step{Plan: planned.Plan, Source: source, Target: "main"}
	b.step.Sealed = func(context.Context) ([]byte, error) { return planned.Sealed, nil }
}

// apply runs the plan to its end.
func (b *bench) apply() {
	b.t.Helper()
	_, err := b.run.Stage(b.t.Context(), b.step)
	must(b.t, err)
	must(b.t, b.run.Start(b.step))
	must(b.t, b.run.Await(b.t.Context(), b.step))
}

func (b *bench) outcome() record.Outcome {
	b.t.Helper()
	outcome, err := b.run.Outcome(b.t.Context(), b.step)
	must(b.t, err)
	return outcome
}

// logsOnDisk returns the logs of the engine and the hooks.
func (b *bench) logsOnDisk() string {
	b.t.Helper()
	var all []byte
	for _, path := range engine.LogPaths(b.run.(*run).dir(b.step)) {
		log, err := os.ReadFile(path)
		must(b.t, err)
		all = append(all, log...)
	}
	return string(all)
}

func (b *bench) write(path, content string) {
	b.t.Helper()
	must(b.t, os.WriteFile(path, []byte(content), 0o600))
}
