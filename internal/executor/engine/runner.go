package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
)

// The runner has two stages. The first stays alive to record the outcome. It starts one child at a time in the second
// stage, which replaces itself with a hook or the engine.
const (
	superviseStage = "supervise"
	execStage      = "become"
)

const (
	// runnerLockFD is where both stages inherit the runner's lock.
	runnerLockFD = 3
	// killed stands for the exit code of a program that a signal ended.
	killed = -1
	// notStarted is the shell's exit code after an interrupt. It is recorded for a step that was not started.
	notStarted = 130
	// watchInterval is how often the runner checks the apply's limits.
	watchInterval = 50 * time.Millisecond
)

// RunnerMain is the main function of the runner that StartApply starts, and returns its exit code. args are the
// arguments after Options.Runner. The caller must not parse any flags in them.
func RunnerMain(args []string) int {
	err := errors.New("this command is internal: only the service may start it")
	switch {
	case len(args) == 3 && args[0] == superviseStage:
		err = supervise(args[1], args[2])
	case len(args) > 3 && args[0] == execStage:
		err = execStep(args[1], args[2], args[3:])
	case len(args) > 1 && args[0] == decryptStage:
		err = decryptErroredState(args[1], args[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error: planwarden runner:", err)
		return exitNotRunnable
	}
	return 0
}

// supervisor is the runner's first stage, for the apply in dir.
type supervisor struct {
	dir     string
	lock    *os.File
	signals chan os.Signal
}

// supervise runs the steps that it reads from standard input. workDir is where the engine will run.
func supervise(dir, workDir string) error {
	s := supervisor{dir: dir, lock: os.NewFile(runnerLockFD, runnerLock), signals: make(chan os.Signal, 1)}
	defer func() { _ = s.lock.Close() }()
	// A service manager signals every process at once. The engine then shuts down, and the runner must stay to record
	// that. The signals are caught and not ignored, because children would inherit an ignored signal.
	signal.Notify(s.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)

	if err := syscall.Flock(runnerLockFD, syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("hold the lock: %w", err)
	}
	if exists(filepath.Join(dir, startedFile)) {
		return ErrAlreadyStarted
	}
	if err := sandbox.EnterAlias(); err != nil {
		return err
	}
	if err := sandbox.Conceal(); err != nil { // The steps hold secrets.
		return err
	}
	var steps []step
	if err := json.NewDecoder(os.Stdin).Decode(&steps); err != nil {
		return fmt.Errorf("read what to run: %w", err)
	}
	if stopped(dir) != "" {
		return nil
	}
	if err := markStarted(dir, workDir); err != nil {
		return fmt.Errorf("record the start of the apply: %w", err)
	}
	code, err := s.runAll(steps)
	releaseReserve(dir)
	return errors.Join(err, keepErroredState(dir), os.Stdout.Sync(), writeCode(filepath.Join(dir, exitFile), code))
}

// markStarted records that steps may run from now on. It returns only when a power cut can no longer
// lose the record. The apply's folder may be new too, so the folders above it are synced first.
func markStarted(dir, workDir string) error {
	if err := syncParents(dir); err != nil {
		return err
	}
	return writeDurably(filepath.Join(dir, startedFile), []byte(workDir))
}

// runAll runs the steps in order. It stops at the first that fails, and starts no step after a request to stop.
func (s supervisor) runAll(steps []step) (code int, err error) {
	for _, next := range steps {
		if next.Hook != "" {
			markHook := func() error { return writeDurably(filepath.Join(s.dir, hookFile), []byte(next.Hook)) }
			if err := retryIfDiskFull(s.dir, markHook); err != nil {
				return exitNotRunnable, err
			}
		}
		if len(s.signals) > 0 || stopped(s.dir) != "" {
			return notStarted, nil
		}
		err = next.withHome(func() (err error) {
			code, err = s.run(next)
			return err
		})
		if err != nil {
			return exitNotRunnable, err
		}
		if code != 0 {
			decryptAfter(next)
			return code, nil
		}
		if next.Hook == "" {
			continue
		}
		// If a power cut brought this file back, it would say that the run stopped before the engine.
		if err := removeDurably(filepath.Join(s.dir, hookFile)); err != nil {
			return exitNotRunnable, err
		}
	}
	return 0, nil
}

func (s supervisor) run(next step) (code int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	log, logPath := os.Stdout, LogPath(s.dir)
	if next.Hook != "" {
		logPath = HookLogPath(s.dir, next.Hook)
		if log, err = os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return 0, err
		}
		defer func() { _ = log.Close() }()
	}
	reenter := os.Args[1:max(1, len(os.Args)-3)]
	args := slices.Concat(reenter, []string{execStage, filepath.Join(s.dir, engineLock), next.Dir}, next.Args)
	cmd := exec.CommandContext(context.Background(), self, args...)
	cmd.Env = next.Env
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{s.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cleanUp, err := next.Confinement.start(cmd)
	if err != nil {
		return 0, err
	}
	defer cleanUp()
	s.wait(cmd)
	code = cmd.ProcessState.ExitCode()
	if code > 0 {
		_, _ = log.Write(next.Confinement.denial(logEnd(logPath))) // The exit code matters more than this hint.
	}
	if next.Wrapped {
		return wrappedOutcome(s.dir, code)
	}
	return code, nil
}

// wait enforces the limits until a step has ended, and any engine that Terragrunt started for it too.
func (s supervisor) wait(cmd *exec.Cmd) {
	ended := make(chan error, 1)
	watch := newWatchdog(s.dir)
	watch.step = cmd.Process.Pid
	go func() { ended <- cmd.Wait() }() // The caller reads the exit code from cmd.
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for ended != nil || holder(filepath.Join(s.dir, wrappedLock)) != 0 {
		select {
		case <-ended:
			ended = nil
			watch.step = 0
		case <-ticker.C:
			_ = watch.enforce() // What fails is tried again on the next round.
			sandbox.ReapOrphans(cmd.Process.Pid)
		}
	}
	if stopped(s.dir) != "" {
		watch.groups[cmd.Process.Pid] = true
	}
	watch.killLeftovers()
}

// wrappedOutcome returns the exit code of an apply under Terragrunt. A failure of the engine counts even if Terragrunt
// reports success, because Terragrunt can be told to skip a unit or to ignore its errors.
func wrappedOutcome(dir string, wrapper int) (int, error) {
	code, written, err := readCode(filepath.Join(dir, wrappedExit))
	switch {
	case err != nil:
		return 0, err
	case !written && wrapper == 0:
		return 0, errNotRun
	case !written || code == 0:
		return wrapper, nil
	case code > exitSignalled: // This is how the shell reports a signal.
		return killed, nil
	}
	return code, nil
}

// execStep takes the lock at lockPath, drops the runner's lock, and replaces this process with a program.
//
// The new lock is a POSIX record lock, which survives exec but does not pass to children. So it lasts exactly as long
// as the program, even if that leaves providers or daemons behind.
func execStep(lockPath, dir string, program []string) error {
	// The holder of the lock must lead a process group, even under Terragrunt.
	if syscall.Getpgrp() != os.Getpid() {
		if err := syscall.Setpgid(0, 0); err != nil {
			return fmt.Errorf("lead a process group: %w", err)
		}
	}
	fd, err := syscall.Open(lockPath, syscall.O_RDWR|syscall.O_CREAT, 0o600)
	if err != nil {
		return fmt.Errorf("open the engine's lock: %w", err)
	}
	if err := syscall.FcntlFlock(uintptr(fd), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		return fmt.Errorf("take the engine's lock: %w", err)
	}
	if fd != runnerLockFD { // Under Terragrunt, the runner's lock was not inherited.
		syscall.CloseOnExec(runnerLockFD)
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	return fmt.Errorf("start %s: %w", program[0], syscall.Exec(program[0], program, os.Environ()))
}
