package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// ownProgram is this process's binary, even after an upgrade has replaced the file.
	ownProgram = "/proc/self/exe"
	// monitorDelay is how long a monitor gets to end its processes before it is killed itself.
	monitorDelay = 10 * time.Second
)

// Run runs a command with only the access that its rules give, and returns how it ended. Unless the error
// is ErrUnmonitored, every process that the command started has ended too. If the calling process dies,
// they are killed after Linger.
func (h *Host) Run(ctx context.Context, c Command) (syscall.WaitStatus, error) {
	return runMonitored(ctx, c, h.usesNamespaces(), h.hidden)
}

func runMonitored(ctx context.Context, c Command, namespaces bool, hidden []string) (syscall.WaitStatus, error) {
	job := monitorJob{
		Path: c.Args[0], Args: slices.Clone(c.Args), Env: c.Env, Dir: c.Dir, Rules: c.Rules, Linger: c.Linger,
		Namespaces: namespaces, Hidden: hidden, Alias: c.Alias, UID: os.Geteuid(), GID: os.Getegid(),
	}
	job.Args[0] = cmp.Or(c.name, job.Path)
	job.ABI = c.abi

	cmd := exec.CommandContext(ctx, ownProgram)
	cmd.Args = []string{monitorName}
	cmd.Env = []string{"GOMAXPROCS=2"}
	cmd.Dir = "/"
	cmd.Stdout, cmd.Stderr = c.Stdout, c.Stderr
	cmd.SysProcAttr = monitorAttributes(job)
	if c.PrivateStdout {
		socket, finish, err := socketTo(c.Stdout)
		if err != nil {
			return 0, err
		}
		defer finish()
		cmd.Stdout = socket
	}

	control, err := startMonitor(cmd, c.Grace)
	if err != nil {
		return 0, fmt.Errorf("start the sandbox: %w", err)
	}
	defer func() { _ = control.Close() }()
	lowerPriority(cmd.Process.Pid)
	// If any of these three fails, there is no result.
	_ = json.NewEncoder(control).Encode(job)
	_ = cmd.Wait()
	_ = control.SetReadDeadline(time.Now().Add(monitorDelay))

	var result monitorResult
	if json.NewDecoder(control).Decode(&result) != nil {
		return 0, ErrUnmonitored
	}
	if result.Failure != nil {
		return 0, result.Failure
	}
	return result.Status, nil
}

// startMonitor starts cmd, and returns the socket that controls it.
func startMonitor(cmd *exec.Cmd, grace time.Duration) (*os.File, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	cmd.Stdin = theirs
	cmd.WaitDelay = grace + monitorDelay
	cmd.Cancel = func() error {
		time.AfterFunc(grace, func() { _ = json.NewEncoder(control).Encode(syscall.SIGKILL) }) // It may have ended.
		return json.NewEncoder(control).Encode(syscall.SIGINT)
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, control.Close())
	}
	return control, nil
}

func monitorAttributes(job monitorJob) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if job.Namespaces {
		attributes.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID
	}
	if job.needsUserNamespace() {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	return attributes
}

// socketPair returns two connected sockets: one for this process, which supports deadlines, and one for a child.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.SetNonblock(fds[0], true); err != nil {
		return nil, nil, errors.Join(err, unix.Close(fds[0]), unix.Close(fds[1]))
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// socketTo returns a socket whose data is copied to w. Call finish once its writers have ended.
func socketTo(w io.Writer) (socket *os.File, finish func(), err error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(w, ours) // When w refuses more, the writer finds the socket closed.
		_ = ours.Close()
	}()
	return theirs, func() {
		_ = theirs.Close()
		_ = ours.SetReadDeadline(time.Now().Add(monitorDelay))
		<-copied
	}, nil
}
