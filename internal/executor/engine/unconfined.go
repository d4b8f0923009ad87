package engine

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
)

// runUnconfined runs a command without a sandbox, and then kills its process group. A process that has left
// that group keeps running.
func runUnconfined(ctx context.Context, c sandbox.Command) (syscall.WaitStatus, error) {
	group, err := newGroup(ctx, c.Linger)
	if err != nil {
		return 0, err
	}
	defer group.end()

	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, c.Env
	cmd.Stdout, cmd.Stderr = c.Stdout, c.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()}
	cmd.Cancel = func() error { return syscall.Kill(-group.id(), syscall.SIGINT) }
	cmd.WaitDelay = c.Grace
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.Sys().(syscall.WaitStatus), nil
}

// group is a process group that outlives the service only by a set time. Its leader waits until a pipe that only
// the service holds is closed, and then kills the group. A parent-death signal would reach only the engine, and
// leave its providers running.
type group struct{ leader *exec.Cmd }

func newGroup(ctx context.Context, linger time.Duration) (group, error) {
	script := fmt.Sprintf("trap '' INT; read -r _; sleep %.0f; kill -s KILL 0", linger.Seconds())
	leader := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", script)
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return group{}, err
	}
	return group{leader}, leader.Start()
}

func (g group) id() int { return g.leader.Process.Pid }

func (g group) end() {
	_ = syscall.Kill(-g.id(), syscall.SIGKILL)
	_ = g.leader.Wait()
}
