package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/capped"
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
	// log, if set, gets the end of the output even when the program succeeds.
	log *tail
	// stdout, if nil, goes to the log.
	stdout io.Writer
	// privateStdout keeps the program's children from writing to stdout.
	privateStdout bool
	// writable lists the job's folders that the program may write. If nil, it may write them all.
	writable []string
	// rules are added to the rules of the job's sandbox.
	rules []sandbox.Rule
	// locksState lets the program finish if the service dies, so that it releases the state lock.
	locksState bool
}

// command returns a call of the engine, or of Terragrunt, in the root. env is added to the job's variables.
func (s *Session) command(env environment, args ...string) call {
	program := cmp.Or(s.wrapper.Path, s.program.Path)
	return call{step: args[0], dir: s.rootDir(), args: append([]string{program}, args...), env: s.environ(env)}
}

// execute runs a call. In a sandbox, every process that the call started has ended when execute returns. If that is not
// certain, the session is marked as unmonitored, and runs nothing more.
func (s *Session) execute(ctx context.Context, c call) error {
	if s.unmonitored {
		return sandbox.ErrUnmonitored
	}
	confined, err := s.confine(c.env, c.args[0], c.writable, c.rules...)
	if err != nil {
		return fmt.Errorf("%s: %w", c.step, err)
	}
	log := cmp.Or(c.log, &tail{})
	if c.stdout == nil {
		c.stdout = log
	}
	run := s.run
	if c.locksState {
		run = s.runLingering
	}
	status, err := run(ctx, confined, sandbox.Command{
		Args: c.args, Env: c.env, Dir: s.aliasPath(c.dir), Alias: s.job.Alias, Stdout: c.stdout, Stderr: log,
		PrivateStdout: c.privateStdout, Grace: s.engines.opts.Grace,
	})
	s.unmonitored = errors.Is(err, sandbox.ErrUnmonitored)

	program := filepath.Base(c.args[0])
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", c.step, ctx.Err())
	case err != nil:
		return fmt.Errorf("run %s %s: %w", program, c.step, confined.explain(err))
	case status.Signaled():
		_, _ = fmt.Fprintf(log, "Error: %s ended early (signal: %s)\n", program, status.Signal())
	case status.ExitStatus() == 0:
		return nil
	}
	_, _ = log.Write(confined.denial(log.bytes()))
	return &Error{Step: c.step, Log: log.bytes()}
}

func (s *Session) run(ctx context.Context, confined confinement, cmd sandbox.Command) (syscall.WaitStatus, error) {
	env, rules, cleanUp, err := confined.prepare(cmd.Env)
	if err != nil {
		return 0, err
	}
	defer cleanUp()
	cmd.Env, cmd.Rules = env, rules
	if host := s.engines.opts.Sandbox; host != nil {
		return host.Run(ctx, cmd)
	}
	return runUnconfined(ctx, cmd)
}

// runLingering is like run, for a command that may outlive the service by LockLinger. The output goes through an
// unlinked file, because a write to the pipe of a dead service would kill the command.
func (s *Session) runLingering(
	ctx context.Context, confined confinement, cmd sandbox.Command,
) (syscall.WaitStatus, error) {
	output, err := os.CreateTemp(s.job.Scratch, "output")
	if err != nil {
		return 0, err
	}
	defer func() { _ = output.Close() }()
	if err := os.Remove(output.Name()); err != nil {
		return 0, err
	}
	log := cmd.Stderr
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Linger = LockLinger
	status, err := s.run(ctx, confined, cmd)
	_, unread := io.Copy(log, io.NewSectionReader(output, 0, math.MaxInt64))
	return status, cmp.Or(err, unread)
}

// output runs a command that prints one JSON object or nothing, and returns the object.
func (s *Session) output(ctx context.Context, c call) ([]byte, error) {
	out := capped.Buffer{Limit: int64(s.engines.opts.Limits.PlanSize)}
	c.stdout = &out
	err := s.execute(ctx, c)
	if out.Overflowed() {
		return nil, s.tooLarge(c.step)
	}
	if failure, ok := errors.AsType[*Error](err); ok && len(failure.Log) == 0 {
		failure.Log = lastLines(out.Bytes())
	}
	if err != nil {
		return nil, err
	}
	return firstObject(out.Bytes()), nil
}

func (s *Session) tooLarge(step string) error {
	return fmt.Errorf("the output of %s is larger than %s. "+
		"Split the root, or raise limits.plan_size in the server's or agent's configuration file",
		step, s.engines.opts.Limits.PlanSize)
}

// firstObject removes the text around a JSON object: warnings about the CLI configuration, or the
// output of Terragrunt's hooks.
func firstObject(data []byte) []byte {
	for len(data) > 0 && data[0] != '{' {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	if end := bytes.LastIndex(data, []byte("}\n")); end >= 0 {
		return data[:end+2]
	}
	return data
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

// lastLines returns at most the last maxLog bytes. It cuts between lines, because half of a
// secret would not be redacted.
func lastLines(data []byte) []byte {
	if len(data) > maxLog {
		_, data, _ = bytes.Cut(data[len(data)-maxLog-1:], []byte("\n"))
	}
	return data
}
