package engine

import (
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

const planFile = ".planwarden.tfplan"

// TestMain lets the test binary stand in for the runner, and for a service to kill.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "runner":
		os.Exit(RunnerMain(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == "service":
		if err := serve(os.Args[2], os.Args[3]); err != nil {
			panic(err)
		}
		time.Sleep(time.Minute)
		return
	}
	if err := os.Setenv("PATH", filepath.Join(testbed.Top(), ".tools", "bin")+":"+os.Getenv("PATH")); err != nil {
		panic(err)
	}
	m.Run()
}

func serve(encoded, dir string) error {
	var job Job
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return err
	}
	s, err := newEngines().Open(job)
	if err != nil {
		return err
	}
	ctx := context.Background()
	return errors.Join(s.Init(ctx), s.Plan(ctx, PlanOptions{File: planFile}), s.StartApply(planFile, dir, nil))
}

// startService plans and applies job in another process, and returns what kills that.
func startService(t *testing.T, job Job, dir string) (kill func()) {
	t.Helper()
	encoded, err := json.Marshal(job)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "service", string(encoded), dir)
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	return func() {
		must(t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
}

// host is nil where the kernel has no sandbox.
var host = sync.OnceValue(func() *sandbox.Host {
	if sandbox.Support() != nil {
		return nil
	}
	host, err := NewSandbox(&config.Server{Sandbox: config.Sandbox{Mode: config.SandboxRequired}})
	if err != nil {
		panic(err)
	}
	return host
})

func newEngines() *Engines {
	self, _ := os.Executable()
	return New(Options{Runner: []string{self, "runner"}, Grace: 300 * time.Millisecond, Sandbox: host()})
}

func must(t *testing.T, err error) {
	t.Helper()
	if failure := (*Error)(nil); errors.As(err, &failure) {
		t.Fatalf("%v\n%s", err, failure.Log)
	} else if err != nil {
		t.Fatal(err)
	}
}

func bothEngines(t *testing.T, test func(t *testing.T, engine string)) {
	t.Helper()
	for _, engine := range []string{tofu, terraform} {
		t.Run(engine, func(t *testing.T) {
			testbed.Tool(t, engine)
			t.Parallel()
			test(t, engine)
		})
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)))
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func newJob(t *testing.T, engine, source string) Job {
	t.Helper()
	top := t.TempDir()
	write(t, filepath.Join(top, "tree", "r", "main.tf"), source)
	return Job{Engine: engine, Tree: filepath.Join(top, "tree"), Root: "r", Scratch: filepath.Join(top, "scratch")}
}

func initialized(t *testing.T, job Job) *Session {
	t.Helper()
	s, err := newEngines().Open(job)
	must(t, err)
	must(t, s.Init(t.Context()))
	return s
}

// stateServer returns a backend block, and the servers behind it.
func stateServer(t *testing.T) (string, *httpstate.Server, *httptest.Server) {
	t.Helper()
	states := httpstate.New()
	server := httptest.NewServer(states)
	t.Cleanup(server.Close)
	return httpstate.Backend(server.URL, "s") + "\n", states, server
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitPID waits for a script to write a process id to path.
func awaitPID(t *testing.T, path string) (pid int) {
	t.Helper()
	eventually(t, path, func() bool {
		pid, _ = strconv.Atoi(read(path))
		return pid > 1
	})
	return pid
}

// ps returns one column about a process, or "" if there is none.
func ps(t *testing.T, column string, pid int) string {
	t.Helper()
	out, _ := exec.CommandContext(t.Context(), testbed.Tool(t, "ps"), "-o", column+"=", "-p",
		strconv.Itoa(pid)).Output()
	return strings.TrimSpace(string(out))
}

func awaitDeath(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "a process to end", func() bool {
		state := ps(t, "stat", pid)
		return state == "" || state[0] == 'Z'
	})
}
