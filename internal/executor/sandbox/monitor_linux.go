package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// The monitor is a short-lived copy of this program, and the parent of one sandboxed command. It
// inherits every process that the command orphans, so it can end them all when the command ends.
//
// Its standard input is a socket. The service sends a monitorJob and then any signals for the command,
// all as JSON, and gets a monitorResult back. When the socket closes, the command is killed.

// The names under which this program starts itself.
const (
	monitorName = "planwarden-sandbox"
	probeName   = "planwarden-sandbox-probe"
)

// init turns the process into a monitor or a probe. Doing that here and not in main skips the initialization of most
// other packages, which makes every command start faster.
func init() {
	switch os.Args[0] {
	case monitorName:
		os.Exit(monitorMain())
	case probeName:
		os.Exit(probeMain())
	}
}

type monitorJob struct {
	Path      string
	Args, Env []string
	Dir       string
	Rules     []Rule
	Linger    time.Duration

	// Namespaces is true when the monitor was started in its own mount and PID namespaces.
	Namespaces bool
	// Hidden are the folders to cover in the mount namespace.
	Hidden []string
	// ABI is Command.abi.
	ABI   uintptr
	Alias Alias
	// UID and GID are the IDs of the service's user and group.
	UID, GID int
}

// needsUserNamespace reports whether the right to mount must come from a user namespace.
func (j monitorJob) needsUserNamespace() bool { return j.Namespaces && j.UID != 0 }

type monitorResult struct {
	Status  syscall.WaitStatus
	Failure *monitorError
}

// monitorError is an error that was sent from the monitor.
type monitorError struct {
	Text  string
	Errno syscall.Errno
}

func (e *monitorError) Error() string { return e.Text }
func (e *monitorError) Unwrap() error { return e.Errno }

func monitorMain() (exitCode int) {
	status, err := monitor(json.NewDecoder(os.Stdin))
	result := monitorResult{Status: status}
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		result.Failure = &monitorError{Text: err.Error(), Errno: errno}
	}
	if json.NewEncoder(os.Stdin).Encode(result) != nil {
		return 1
	}
	return 0
}

func monitor(control *json.Decoder) (syscall.WaitStatus, error) {
	// A signal that is sent to all of the service's processes must not end the monitor before the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, syscall.SIGCHLD)

	var job monitorJob
	if err := control.Decode(&job); err != nil {
		return 0, fmt.Errorf("read what to run: %w", err)
	}
	kernel, err := thisKernel()
	if err != nil {
		return 0, err
	}
	if job.ABI != 0 {
		kernel = landlockOf(job.ABI, 0)
	}
	level := superviseAll
	if job.Namespaces {
		level = superviseSockets
		if err := prepareNamespaces(job); err != nil {
			return 0, fmt.Errorf("prepare the sandbox's namespaces: %w", err)
		}
	} else {
		if err := adoptOrphans(); err != nil {
			return 0, err
		}
		// In a PID namespace, the kernel does this when the monitor exits.
		defer killDescendants()
	}

	cmd := &exec.Cmd{Path: job.Path, Args: job.Args, Env: job.Env, Dir: job.Dir}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := kernel.start(cmd, job.Rules, level); err != nil {
		return 0, err
	}
	return awaitCommand(cmd.Process.Pid, childEnded, readSignals(control, job.Linger)), nil
}

// readSignals returns a channel with the signals that the service sends. After the service has ended, it waits for
// linger and then sends SIGKILL.
func readSignals(control *json.Decoder, linger time.Duration) <-chan syscall.Signal {
	signals := make(chan syscall.Signal)
	go func() {
		var next syscall.Signal
		for control.Decode(&next) == nil {
			signals <- next
		}
		time.Sleep(linger)
		signals <- syscall.SIGKILL
	}()
	return signals
}

// awaitCommand reaps children and passes signals on, until the process pid has ended.
func awaitCommand(pid int, childEnded <-chan os.Signal, signals <-chan syscall.Signal) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		switch reaped, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil); {
		case reaped == pid:
			return status
		case reaped > 0:
			continue
		}
		select {
		case <-childEnded:
		case next := <-signals:
			_ = syscall.Kill(-pid, next)
			if next == syscall.SIGKILL {
				_ = syscall.Kill(pid, next) // It may have left its group.
			}
		}
	}
}
