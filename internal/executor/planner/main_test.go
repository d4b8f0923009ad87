package planner

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// TestMain lets the test binary stand in for the runner.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "runner" {
		os.Exit(engine.RunnerMain(os.Args[2:]))
	}
	tools := filepath.Join(testbed.Top(), ".tools", "bin")
	if err := errors.Join(os.Setenv("PATH", tools+":"+os.Getenv("PATH")),
		os.Unsetenv("TF_CLI_CONFIG_FILE")); err != nil {
		panic(err)
	}
	m.Run()
}

// bench is a repository with one branch off main, a planner and a server of states.
type bench struct {
	*Planner
	t        *testing.T
	origin   string
	data     string
	repo     Repo
	source   record.Source
	states   *httpstate.Server
	stateURL string
}

func newBench(t *testing.T) *bench {
	t.Helper()
	testbed.Tool(t, "tofu")
	t.Parallel()
	b := &bench{t: t, origin: t.TempDir(), data: t.TempDir(), states: httpstate.New()}
	server := httptest.NewServer(b.states)
	t.Cleanup(server.Close)
	b.stateURL = server.URL
	b.repo = Repo{Mirror: git.New(filepath.Join(b.data, "mirrors"), "").Repo("r"), Path: "infra/live"}
	b.restart()
	runGit(t, b.origin, "git init -qb main")
	b.merge(nil)
	return b
}

// restart replaces the planner, as a new process would.
func (b *bench) restart() {
	engines := engine.New(engine.Options{CacheDir: filepath.Join(b.data, "cache"), Runner: runner(b.t)})
	b.Planner = New(Options{Dir: filepath.Join(b.data, "work"), Engines: engines, Warm: 2})
	must(b.t, b.RemoveOldCheckouts())
}

func runner(t *testing.T) []string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	return []string{self, "runner"}
}

func runGit(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// push commits files to the branch. A content that starts with "-> " makes a link.
func (b *bench) push(files testbed.Files) {
	b.t.Helper()
	for name, content := range files {
		path := filepath.Join(b.origin, name)
		must(b.t, errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o700)))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(b.t, os.Symlink(target, path))
		} else if content != testbed.Deleted {
			write(b.t, path, content)
		}
	}
	b.source.Head = runGit(b.t, b.origin, "git add -A; git commit -qm change --allow-empty; git rev-parse HEAD")
	_, err := b.repo.Mirror.Fetch(b.t.Context(), forge.Remote{URL: b.origin}, "main", "")
	must(b.t, err)
}

// merge commits files, and makes all that is committed the target's tip.
func (b *bench) merge(files testbed.Files) {
	b.t.Helper()
	b.push(files)
	b.source.Tip = b.source.Head
}

func (b *bench) backend(name string) string { return httpstate.Backend(b.stateURL, name) }

func (b *bench) job(root string) Job {
	return Job{Repo: b.repo, Owner: "request", Source: b.source, Root: root}
}

func (b *bench) survey() *survey.Survey {
	b.t.Helper()
	v, err := b.Survey(b.t.Context(), b.repo, b.source)
	must(b.t, err)
	return v
}

func (b *bench) plan(root string) Result {
	b.t.Helper()
	return b.planJob(b.job(root))
}

func (b *bench) planJob(job Job) Result {
	b.t.Helper()
	result, err := b.Plan(b.t.Context(), job)
	must(b.t, err)
	if result.Plan.Review == nil {
		b.t.Fatalf("the plan of %s failed: %+v", job.Root, result.Plan.Errors)
	}
	return result
}

// fails wants a plan to fail with all the words, and returns its errors.
func (b *bench) fails(root string, words ...string) string {
	b.t.Helper()
	result, err := b.Plan(b.t.Context(), b.job(root))
	must(b.t, err)
	text := fmt.Sprint(result.Plan.Errors)
	wantAll(b.t, text, words...)
	return text
}

// stage fails the test unless the plan is staged, and as stale as wanted.
func (b *bench) stage(job Job, saved *Bundle, wantStale bool) *Checkout {
	b.t.Helper()
	co, err := b.Stage(b.t.Context(), job, saved)
	stale := false
	if err == nil {
		stale, err = co.Stale(b.t.Context())
	}
	if err != nil && co != nil {
		b.t.Fatal(co.Diagnose(err))
	}
	if err != nil || stale != wantStale {
		b.t.Fatalf("stale = %t, %v", stale, err)
	}
	return co
}

// run applies a plan and, if that succeeds, wants nothing to remain. It returns the apply's folder.
func (b *bench) run(job Job, saved *Bundle) (exit engine.Exit, dir string) {
	b.t.Helper()
	co, dir := b.stage(job, saved, false), b.t.TempDir()
	defer func() { must(b.t, co.Close()) }()
	must(b.t, co.StartApply(dir))
	exit, err := engine.Await(b.t.Context(), dir)
	must(b.t, err)
	if exit == succeeded {
		if after, err := co.Check(b.t.Context()); err != nil {
			b.t.Fatal(co.Diagnose(err))
		} else if len(after.Changes) > 0 {
			b.t.Fatalf("after the apply, %+v remains", after.Changes)
		}
	}
	return exit, dir
}

var succeeded = engine.Exit{Started: true, Known: true}

func (b *bench) apply(job Job, saved *Bundle) {
	b.t.Helper()
	if exit, dir := b.run(job, saved); exit != succeeded {
		b.t.Fatalf("the apply ended as %+v:\n%s%s", exit, read(engine.LogPath(dir)), engine.HookLog(dir, exit.Hook))
	}
}

func (b *bench) deploy(root string) {
	b.t.Helper()
	b.apply(b.job(root), b.plan(root).Bundle)
}

func (b *bench) wantLive(state, address, input string) {
	b.t.Helper()
	if inputs, err := b.states.Inputs(state); err != nil || inputs[address] != input {
		b.t.Fatalf("the state %s holds %v, %v; want %s = %q", state, inputs, err, address, input)
	}
}

// wantNowhere fails if a file of the checkouts holds the text, in its name or its content.
func (b *bench) wantNowhere(text string) {
	b.t.Helper()
	must(b.t, filepath.WalkDir(b.opts.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(entry.Name()+read(path), text) {
			b.t.Errorf("%s is left in %s", text, path)
		}
		return err
	}))
}

func (b *bench) slotDir(root string) string {
	return filepath.Join(b.opts.Dir, hashing.Sum("request", root)[:16])
}

func resource(input string) string {
	return "resource \"terraform_data\" \"a\" {\n input = " + input + "\n}\n"
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return path
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAll(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}
