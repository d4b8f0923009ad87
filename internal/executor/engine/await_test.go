package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func TestAwaitAfterAPowerCut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wantExit(t, filepath.Join(dir, "lost"), Exit{Started: true})
	wantExit(t, dir, Exit{})

	// Only the start was synced: the log and the exit code have lost their content.
	for _, name := range []string{logFile, exitFile, limitsFile} {
		write(t, filepath.Join(dir, name), "")
	}
	must(t, markStarted(dir, t.TempDir()))
	wantExit(t, dir, Exit{Started: true})
}

// A test cannot cut the power, so this one reads the order of the runner's system calls.
func TestTheStartIsOnDiskBeforeAStepRuns(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("the runner hides its memory from all but root")
	}
	strace, err := exec.LookPath("strace")
	if err != nil || exec.CommandContext(t.Context(), strace, "true").Run() != nil {
		t.Skip("strace is not installed, or may not trace")
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	trace, dir := filepath.Join(top, "trace"), filepath.Join(top, "runs", "1")
	s := scripted(t, "", func(*config.Limits) {})
	s.job.Hooks[0].When = config.BeforeApply
	traced := []string{strace, "-fy", "-o", trace, "-e", "trace=fsync,execve,unlinkat,/^rename"}
	s.engines.opts.Runner = append(traced, s.engines.opts.Runner...)
	s.engines.opts.Sandbox = nil // It would allow strace in place of the runner.
	must(t, s.StartApply(planFile, dir, nil))
	wantExit(t, dir, succeeded)

	calls, err := os.ReadFile(trace)
	must(t, err)
	synced := func(path string) string { return `fsync\(\d+<` + regexp.QuoteMeta(path) }
	order := []string{
		synced(top + "/runs>"), synced(top + ">"), synced(dir + "/."), `rename[^\n]*/started"`, synced(dir + ">"),
		`execve\("/bin/sh"`, `unlinkat[^\n]*/1/hook"`, synced(dir + ">"), `execve\("[^"]*/tofu"`,
	}
	if !regexp.MustCompile(`(?s)` + strings.Join(order, ".*")).Match(calls) {
		t.Errorf("want these calls in order:\n%s\ngot:\n%s", strings.Join(order, "\n"), calls)
	}
}
