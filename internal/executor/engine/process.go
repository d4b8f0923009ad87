package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
)

const maxLog = 1 << 20

// Error is a command that failed.
type Error struct {
	// Step is the command: "init", "plan", "show" or "state".
	Step string
	// Log is the end of its output, as JSON lines or text. It may hold secrets.
	Log []byte
}

// Error leaves out the log, which must be redacted before anyone sees it.
func (e *Error) Error() string { return e.Step + " failed" }

// call is a program to run to its end.
type call struct {
	step, dir string
	args, env []string
	// stdout, if nil, is the log.
	stdout io.Writer
	// rules add to those of the job's sandbox.
	rules []sandbox.Rule
}

// command is a call of the engine in the root, with variables added to the job's.
func (s *Session) command(env environment, args ...string) call {
	program := cmp.Or(s.wrapper.Path, s.program.Path)
	return call{step: args[0], dir: s.rootDir(), args: append([]string{program}, args...), env: s.environ(env)}
}

func (s *Session) execute(ctx context.Context, c call) error {
	confined, err := s.confine(c.env, c.args[0], c.rules...)
	if err != nil {
		return fmt.Errorf("%s: %w", c.step, err)
	}
	group, err := newGroup(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", c.step, err)
	}

	var log tail
	if c.stdout == nil {
		c.stdout = &log
	}
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Env = c.dir, c.env
	cmd.Stdout, cmd.Stderr = c.stdout, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()}
	cmd.Cancel = func() error { return syscall.Kill(-group.id(), syscall.SIGINT) }
	cmd.WaitDelay = s.engines.opts.Grace

	confined.tracked = !s.strays
	tidy, err := confined.start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if group.end(); tidy != nil && tidy() {
		s.strays = true
	}
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // A straggler held the pipe.
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", c.step, ctx.Err())
	case errors.As(err, &exit):
		if !exit.Exited() {
			_, _ = fmt.Fprintf(&log, "Error: %s ended early (%s)\n", filepath.Base(c.args[0]), exit)
		}
		_, _ = log.Write(confined.denial(log.bytes()))
		return &Error{Step: c.step, Log: log.bytes()}
	default:
		return fmt.Errorf("run %s %s: %w", filepath.Base(c.args[0]), c.step, err)
	}
}

// output runs a command that prints one JSON object, or nothing.
func (s *Session) output(ctx context.Context, args ...string) ([]byte, error) {
	out := document{limit: int64(s.engines.opts.Limits.PlanSize)}
	c := s.command(nil, args...)
	c.stdout = &out
	err := s.execute(ctx, c)
	if out.overflowed {
		return nil, s.tooLarge(args[0])
	}
	if failure := (*Error)(nil); errors.As(err, &failure) && len(failure.Log) == 0 {
		failure.Log = lastLines(out.data)
	}
	if err != nil {
		return nil, err
	}
	return firstObject(out.data), nil
}

func (s *Session) tooLarge(step string) error {
	return fmt.Errorf("%s gave more than %s: split the root, or raise limits.plan_size in the server's file", step, s.engines.opts.Limits.PlanSize)
}

// firstObject cuts away what surrounds a JSON object: warnings about the CLI
// configuration, or the words of Terragrunt's hooks.
func firstObject(data []byte) []byte {
	for len(data) > 0 && data[0] != '{' {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	if end := bytes.LastIndex(data, []byte("}\n")); end >= 0 {
		return data[:end+2]
	}
	return data
}

// group is a process group that cannot outlive the service. Its leader waits
// on a pipe that only the service holds, then kills the group. A parent-death
// signal would reach the engine alone, and leave its providers running.
type group struct{ leader *exec.Cmd }

func newGroup(ctx context.Context) (group, error) {
	leader := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", "trap '' INT; read -r _; kill -s KILL 0")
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

// tail keeps the end of what is written to it, where engines put their errors.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*maxLog {
		t.data = slices.Clone(t.data[len(t.data)-maxLog-1:])
	}
	return len(p), nil
}

func (t *tail) bytes() []byte { return lastLines(t.data) }

// lastLines cuts between lines, since half a secret would escape redaction.
func lastLines(data []byte) []byte {
	if len(data) > maxLog {
		_, data, _ = bytes.Cut(data[len(data)-maxLog-1:], []byte("\n"))
	}
	return data
}

// document is a buffer that refuses to grow past its limit.
type document struct {
	data       []byte
	limit      int64
	overflowed bool
}

func (d *document) Write(p []byte) (int, error) {
	if int64(len(d.data)+len(p)) > d.limit {
		d.overflowed = true
		return 0, io.ErrShortWrite
	}
	d.data = append(d.data, p...)
	return len(p), nil
}
