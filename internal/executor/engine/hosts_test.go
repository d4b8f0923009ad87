package engine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed"
)

// wantDenial wants the engine's own error, and after it the sandbox's.
func wantDenial(t *testing.T, log []byte, path string) {
	t.Helper()
	found := plan.ReadDiagnostics(bytes.NewReader(log), redact.New())
	if n := len(found); n < 2 || !strings.Contains(found[n-1].Summary, "sandbox denies access to "+path+" ") ||
		!strings.Contains(found[n-1].Detail, "sandbox.read") {
		t.Errorf("%s is not explained in %+v", path, found)
	}
}

func logOf(err error) []byte {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Log
	}
	return nil
}

// A wrapper starts the engine, which finds a real provider in an implied mirror, under a path too long for its socket.
func TestAHostAsUsersHaveIt(t *testing.T) {
	needSandbox(t)
	home, outside := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("TF_CLI_CONFIG_FILE", "")
	mirror := filepath.Join(home, impliedMirrors[0], "example.com/acme/local/2.9.0", platform)
	must(t, errors.Join(os.MkdirAll(mirror, 0o700),
		os.Symlink(testbed.Tool(t, "terraform-provider-local"), mirror+"/terraform-provider-local_v2.9.0")))
	write(t, home+"/wrapper", fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"", testbed.Tool(t, tofu)))
	write(t, outside+"/note", "")

	job, engines, dir := newJob(t, tofu, strings.Replace(usesLocal, `filename = "a"`,
		fmt.Sprintf(`filename = "%s/a"`, outside), 1)), newEngines(), t.TempDir()
	job.Scratch, job.Env = job.Scratch+strings.Repeat("-long", 20), map[string]string{"PATH": "/usr/bin:/bin"}
	engines.opts.Programs = []config.Engine{{Name: tofu, Path: home + "/wrapper"}}
	s, err := engines.Open(job)
	must(t, err)
	must(t, s.Init(t.Context()))
	must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))
	must(t, s.StartApply(planFile, dir, nil))
	wantExit(t, dir, Exit{Started: true, Known: true, Code: 1})
	wantDenial(t, logEnd(LogPath(dir)), outside)

	write(t, s.fromRoot("main.tf"), fmt.Sprintf(`output "a" { value = file("%s/note") }`, outside))
	wantDenial(t, logOf(s.Plan(t.Context(), PlanOptions{File: planFile})), outside+"/note")

	must(t, exec.CommandContext(t.Context(), "git", "init", "-q", "--bare", outside+"/m.git").Run())
	write(t, s.fromRoot("main.tf"), fmt.Sprintf(`module "m" { source = "git::file://%s/m.git" }`, outside))
	wantDenial(t, logOf(s.Init(t.Context())), outside+"/m.git")

	s.job.Hooks = []config.Hook{{Name: "h", When: config.BeforePlan, Command: "cat " + outside + "/note"}}
	if failure, ok := errors.AsType[*HookError](s.BeforePlan(t.Context())); !ok ||
		!bytes.Contains(failure.Log, []byte("sandbox.read")) {
		t.Errorf("the hook gave %+v", failure)
	}
}
