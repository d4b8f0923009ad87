package engine

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/repo/git"
)

// waiting is applied when the file "go" appears. Until then, "pid" names the engine.
const waiting = `resource "terraform_data" "a" {
  input = "done"
  provisioner "local-exec" { command = "echo $PPID >pid; while [ -e pid -a ! -e go ]; do sleep 0.02; done" }
}`

var succeeded = Exit{Started: true, Known: true}

func wantExit(t *testing.T, dir string, want Exit) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if got, err := Await(ctx, dir); err != nil || got != want {
		t.Fatalf("Await = %+v, %v; want %+v\n%s", got, err, want, read(LogPath(dir)))
	}
}

func TestBundledPlanAppliesInAFreshCheckout(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		ctx := t.Context()
		block, states, _ := stateServer(t)
		job := newJob(t, engine, block+`
variable "name" {}
variable "key" { ephemeral = true }
variable "token" { ephemeral = true }
module "m" { source = "../m" }
resource "terraform_data" "a" {
  input = "${var.name} ${length(fileset(".", "*"))}"
  provisioner "local-exec" { command = "test ${var.key}-${var.token} = k-apply && test -f made" }
}`)
		job.VarFiles, job.Env = []string{"p.tfvars"}, map[string]string{"TF_VAR_token": "plan"}
		write(t, filepath.Join(job.Tree, "r", "p.tfvars"), "name = \"web\"\nkey = \"k\"")
		write(t, filepath.Join(job.Tree, "m", "main.tf"), `resource "terraform_data" "b" {}`)
		commit := exec.CommandContext(ctx, "sh", "-ec",
			"git init -qb main; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm m")
		commit.Dir, commit.Env = job.Tree, []string{"PATH=" + os.Getenv("PATH")}
		must(t, commit.Run())
		repo := git.New(t.TempDir(), "").Repo("r")
		tip, err := repo.Fetch(ctx, forge.Remote{URL: job.Tree}, "main", "")
		must(t, err)

		tree, err := repo.Tree(ctx, tip)
		must(t, err)
		files := git.NewCheckout(job.Tree)
		must(t, files.Sync(ctx, tree))
		write(t, filepath.Join(job.Tree, "r", "made"), "as if by a data source")
		s := initialized(t, job)
		must(t, s.Plan(ctx, PlanOptions{File: planFile}))
		if shown, err := s.Show(ctx, planFile); err != nil || !strings.HasPrefix(string(shown), `{"format_version"`) ||
			states.State("s") != nil {
			t.Fatalf("Show = %s, %v; state = %s", shown, err, states.State("s"))
		}
		written, err := files.Written(tree)
		must(t, err)
		bundle, err := git.Pack(job.Tree, written)
		must(t, err)

		must(t, errors.Join(files.Sync(ctx, tree), git.Unpack(bundle, job.Tree)))
		s, dir := initialized(t, job), t.TempDir()
		wantStale(t, s, false)
		wantExit(t, dir, Exit{})
		must(t, s.StartApply(planFile, dir, map[string]string{"TF_VAR_token": "apply"}))
		wantExit(t, dir, succeeded)
		if inputs, _ := states.Inputs("s"); len(inputs) != 2 || inputs["terraform_data.a"] != "web 3" {
			t.Errorf("state = %v", inputs)
		}

		must(t, git.Unpack(bundle, job.Tree))
		if err := s.StartApply(planFile, dir, nil); !errors.Is(err, ErrAlreadyStarted) {
			t.Errorf("a second apply gave %v", err)
		}
		wantStale(t, s, true)
		must(t, s.Plan(ctx, PlanOptions{File: planFile, Replace: []string{"terraform_data.a"}}))
		wantStale(t, s, false)
		if shown, _ := s.Show(ctx, planFile); !strings.Contains(string(shown), "replace_by_request") {
			t.Errorf("nothing is replaced: %s", shown)
		}
	})
}

func wantStale(t *testing.T, s *Session, want bool) {
	t.Helper()
	if got, err := s.Stale(t.Context(), planFile); err != nil || got != want {
		t.Errorf("Stale = %t, %v", got, err)
	}
}

func TestApplyAfterKills(t *testing.T) {
	for name, tt := range map[string]struct {
		runner, engine bool
		want           Exit
	}{
		"the service":            {want: succeeded},
		"and the runner":         {runner: true, want: Exit{Started: true}},
		"and the engine":         {engine: true, want: Exit{Started: true}},
		"and both, but no child": {runner: true, engine: true, want: Exit{Started: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			block, states, _ := stateServer(t)
			job, dir := newJob(t, tofu, block+waiting), t.TempDir()
			initialized(t, job)
			kill := startService(t, job, dir)
			engine := awaitPID(t, filepath.Join(job.Tree, "r", "pid"))
			runner, err := strconv.Atoi(ps(t, "ppid", engine))
			must(t, err)
			kill()
			if tt.runner {
				must(t, syscall.Kill(runner, syscall.SIGKILL))
				awaitDeath(t, runner)
			}
			if tt.engine {
				must(t, syscall.Kill(engine, syscall.SIGKILL))
				wantExit(t, dir, tt.want)
				return
			}
			if alive, err := running(dir); !alive {
				t.Fatalf("the apply is taken for dead: %v", err)
			}
			write(t, filepath.Join(job.Tree, "r", "go"), "")
			wantExit(t, dir, tt.want)
			if inputs, _ := states.Inputs("s"); inputs["terraform_data.a"] != "done" || states.Locked("s") {
				t.Errorf("state = %v", inputs)
			}
		})
	}
}

func TestErroredStateIsKept(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		block, _, server := stateServer(t)
		job, dir := newJob(t, engine, block+waiting), t.TempDir()
		job.Env = map[string]string{"TF_HTTP_RETRY_MAX": "0"}
		write(t, filepath.Join(job.Tree, "r", erroredFile), "committed by mistake")
		s := initialized(t, job)
		must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))
		must(t, s.StartApply(planFile, dir, nil))
		awaitPID(t, s.fromRoot("pid"))
		if path := ErroredState(dir); path != "" {
			t.Errorf("too early, ErroredState = %s", path)
		}
		server.Close()
		write(t, s.fromRoot("go"), "")
		wantExit(t, dir, Exit{Started: true, Known: true, Code: 1})

		path := ErroredState(dir)
		info, err := os.Stat(path)
		if err != nil || filepath.Dir(path) != dir || info.Mode() != 0o600 || !strings.Contains(read(path), `"done"`) {
			t.Errorf("ErroredState = %s, %v, %v", path, info, err)
		}
	})
}
