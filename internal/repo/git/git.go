package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/support/capped"
)

// inherited lists all that git sees of the service's environment.
var inherited = []string{
	"PATH", "TMPDIR", "GIT_EXEC_PATH",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	"http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
}

// setting is a key and value of git's configuration.
type setting struct{ key, value string }

var baseSettings = []setting{
	{"core.hooksPath", os.DevNull},
	{"core.attributesFile", os.DevNull},
	// A pack appears whole. Loose objects would let a cancelled fetch leave a commit without its files.
	{"fetch.unpackLimit", "1"},
	// After a redirect, git would send our credentials to the new host.
	{"http.followRedirects", "false"},
	// A transfer that stalls for a minute is given up.
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", "60"},
}

// command prepares git, cut off from the user's and the system's configuration.
// Settings travel in the environment, so they may hold secrets.
func command(ctx context.Context, settings []setting, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	settings = slices.Concat(baseSettings, settings)
	cmd.Env = []string{
		"LC_ALL=C", "HOME=" + os.DevNull,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1",
		"GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALLOW_PROTOCOL=http:https:file",
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)),
	}
	for i, s := range settings {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	// SIGTERM lets git remove its lock files. The process group includes git's helper processes.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// gitError is git's exit code and error output.
type gitError struct {
	code    int
	message string
}

func (e *gitError) Error() string { return fmt.Sprintf("git (exit %d): %s", e.code, e.message) }

func exitedWith(err error, code int) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.code == code
}

const (
	// niceness lowers git's CPU priority, so that the service answers webhooks at once during many fetches.
	niceness = 10
	// maxStderr stops a git whose server sends messages without end. maxMessage is how much of them an error quotes.
	maxStderr  = 16 << 20
	maxMessage = 32 << 10
)

// output runs cmd, and returns what it printed, even when it fails.
func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout strings.Builder
	stderr := capped.Buffer{Limit: maxStderr}
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Start()
	if err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, niceness) // Git works at any priority.
		err = cmd.Wait()
	}
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case exited:
		message := bytes.TrimSpace(stderr.Bytes())
		err = &gitError{exit.ExitCode(), string(message[max(0, len(message)-maxMessage):])}
	}
	return stdout.String(), err
}

func (r *Repo) command(ctx context.Context, settings []setting, args ...string) *exec.Cmd {
	return command(ctx, settings, append([]string{"--git-dir=" + r.dir}, args...)...)
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return output(ctx, r.command(ctx, nil, args...))
}

// fields splits the output of a command run with -z.
func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// CheckGit returns an error unless a git that can merge without a checkout is installed.
func CheckGit(ctx context.Context) error {
	out, err := output(ctx, command(ctx, nil, "version"))
	if err != nil {
		return fmt.Errorf("git 2.38 or later must be installed: %w", err)
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 ||
		major == 2 && minor < 38 {
		return fmt.Errorf("%s is too old: install 2.38 or later, which has `git merge-tree --write-tree`",
			strings.TrimSpace(out))
	}
	return nil
}
