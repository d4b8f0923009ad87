package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/paths"
)

// The files in an apply's folder.
const (
	runnerLock    = "runner.lock"  // held from before the runner starts until it ends
	engineLock    = "engine.lock"  // held by the engine's own process
	startedFile   = "started"      // written before the engine starts; holds the root's path
	exitFile      = "exit"         // the exit code, or -1 after a signal
	hookFile      = "hook"         // the name of the hook that is running, or failed
	wrappedLock   = "wrapped.lock" // held by the engine that Terragrunt runs
	wrappedExit   = "wrapped.exit" // its exit code, which Terragrunt may not pass on
	logFile       = "apply.log"
	erroredFile   = "errored.tfstate"
	limitsFile    = "bounds.json"
	reserveFile   = "reserve"      // disk space for the outcome, should the disk fill up
	stopMark      = "stop"         // why the apply was asked to stop
	interruptMark = "interrupted-" // followed by the ID of a process group that was interrupted
)

// stateLockTimeout is long enough to wait for a short use of the state by someone else.
const stateLockTimeout = "60s"

// ErrAlreadyStarted means that the folder belongs to an earlier apply. Await returns the outcome of that apply.
var ErrAlreadyStarted = errors.New("an apply was already started in this folder")

// StartApply starts the apply of a saved plan, with the job's apply hooks before and after it. It adds env to
// the job's variables, and records the apply in dir. The apply outlives this process. If StartApply returns an
// error, it has started nothing.
//
// A plan file inside the checkout is moved out of it, so that functions such
// as fileset see what they saw when the plan was made.
func (s *Session) StartApply(planFile, dir string, env map[string]string) error {
	if s.unmonitored {
		return sandbox.ErrUnmonitored
	}
	if s.newWorkspace {
		return fmt.Errorf("the workspace %s does not exist: plan again", s.workspace)
	}
	runner := s.engines.opts.Runner
	if len(runner) == 0 {
		return errors.New("no runner is configured for applies")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	lock, err := claim(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if planFile, err = s.tidyForApply(s.fromRoot(planFile)); err != nil {
		return err
	}
	// The log is a file, because an engine dies in the middle of an apply when the reader of its pipe exits.
	log, err := os.OpenFile(LogPath(dir), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	ctx := context.Background() // Only Stop ends an apply.
	steps, err := s.applySteps(ctx, planFile, dir, env)
	if err != nil {
		return err
	}
	workDir, err := filepath.EvalSymlinks(s.workDir())
	if err != nil {
		return err
	}
	if err := s.prepareRunFolder(dir, planFile); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, runner[0], slices.Concat(runner[1:], []string{superviseStage, dir, workDir})...)
	// The steps hold secrets, so they are neither arguments nor a file.
	cmd.Stdin = bytes.NewReader(steps)
	cmd.Env = []string{}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.job.Alias.Prepare(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the runner: %w", err)
	}
	go func() { _ = cmd.Wait() }() // This only reaps the runner. The outcome is in dir.
	return nil
}

// applySteps returns the steps for the runner, as JSON.
func (s *Session) applySteps(ctx context.Context, planFile, dir string, env environment) ([]byte, error) {
	extra := environment{}
	maps.Copy(extra, env)
	maps.Copy(extra, s.job.Managed.applyEnv())
	flags := []string{"-json", "-input=false", "-lock-timeout=" + stateLockTimeout}
	args := slices.Concat(flags, s.applyFlags(ctx), []string{planFile})
	apply := s.operation(extra, "apply", args...)
	// With this setting, Terragrunt 0.x adds -no-color after the plan file. It then fails to see that a saved plan is
	// applied, and passes the var files of extra_arguments, which override env. The shim adds -no-color instead.
	apply.env = slices.DeleteFunc(apply.env, func(variable string) bool { return variable == "TG_NO_COLOR=true" })
	engine := step{Dir: apply.dir, Args: apply.args, Env: apply.env, Wrapped: s.isUnit()}
	if !s.isUnit() {
		engine.Decrypt = s.decryptCommand()
	} else if err := s.writeShim(dir); err != nil {
		return nil, err
	}
	steps := slices.Concat(
		s.hookSteps(config.BeforeApply, extra),
		[]step{engine},
		s.hookSteps(config.AfterApply, extra),
	)
	var err error
	for i, st := range steps {
		steps[i].Dir = s.aliasPath(st.Dir)
		if steps[i].Confinement, err = s.confine(st.Env, st.Args[0], nil, s.applyRules(dir, st)...); err != nil {
			return nil, err
		}
	}
	return json.Marshal(steps)
}

// claim takes the runner's lock before the runner starts. Otherwise Await could find the lock free between the start of
// the runner and its first instruction.
func claim(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, runnerLock), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || exists(filepath.Join(dir, startedFile)) {
		err = ErrAlreadyStarted
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// tidyForApply moves the plan file and any old errored state out of the way, and returns the plan file's path.
func (s *Session) tidyForApply(planFile string) (string, error) {
	if _, err := os.Stat(planFile); err != nil {
		return "", fmt.Errorf("find the saved plan: %w", err)
	}
	// An errored state that came with the checkout must not be mistaken for one from this apply.
	err := s.inside(filepath.Join(s.workDir(), erroredFile), func(root *os.Root, name string) error {
		return root.Rename(name, name+".old")
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if !paths.Within(s.job.Tree, planFile) {
		return planFile, nil
	}
	moved := filepath.Join(s.job.Scratch, "apply.tfplan")
	return moved, move(planFile, moved)
}

// LogPath returns the path of the apply's log: JSON lines, mixed with any text from standard error.
// The log may hold secrets.
func LogPath(dir string) string { return filepath.Join(dir, logFile) }

// HookLogPath returns the path of a hook's log, which may hold secrets.
func HookLogPath(dir, hook string) string { return filepath.Join(dir, "hook-"+hook+".log") }

// LogPaths returns the paths of the logs of the apply and of its hooks.
func LogPaths(dir string) []string {
	paths := []string{LogPath(dir)}
	names, _ := fs.Glob(os.DirFS(dir), HookLogPath("", "*"))
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// ErroredState returns the path of the state that the engine could not save
// to its backend, or "". It is in dir, unless it could not be moved there.
func ErroredState(dir string) string {
	if kept := filepath.Join(dir, erroredFile); exists(kept) {
		return kept
	}
	if exit, err := readExit(dir); err == nil && exit.Known && exit.Code == 0 {
		return ""
	}
	return strandedState(dir)
}

// strandedState returns the path of an errored state that is still in the root, or "".
func strandedState(dir string) string {
	root := string(readRegular(filepath.Join(dir, startedFile)))
	path := filepath.Join(root, erroredFile)
	// The applied code may have left a link to another apply's state, or to a secret.
	if resolved, err := filepath.EvalSymlinks(path); root != "" && err == nil && resolved == path {
		return path
	}
	return ""
}

// keepErroredState moves an errored state from the root module to the apply's folder.
func keepErroredState(dir string) error {
	kept := filepath.Join(dir, erroredFile)
	if stranded := strandedState(dir); stranded != "" && !exists(kept) {
		return move(stranded, kept)
	}
	return nil
}
