package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// checkGrace is the time between interrupting a check and killing it. It is short, since a check saves nothing.
const checkGrace = time.Second

// The exit codes with which a shell says that it could not start a program, or that a signal ended it.
const (
	exitNotRunnable = 126
	exitNotFound    = 127
	exitSignalled   = 128
)

// CheckJob is one of the operator's checks, and the plan that it judges.
type CheckJob struct {
	config.Check
	PlanJSON []byte
	// Dir is created for the check's files, and removed afterwards.
	Dir string
	// CACerts is the same as Job.CACerts.
	CACerts string
}

// Verdict is the result of one of the operator's checks.
type Verdict struct {
	ExitCode int
	// Failure, if set, says why the check gave no verdict. It completes a sentence that starts with "it".
	Failure string
	// Output is the end of what the check printed. Output and Trouble may hold secrets.
	Output string
}

// Passed reports whether the check ran to its end, and accepts the plan.
func (v Verdict) Passed() bool { return v.Failure == "" && v.ExitCode == 0 }

// RunCheck runs a check, which sees no checkout and none of a repository's variables. A check that fails is reported in
// the Verdict, and never as an error.
func (e *Engines) RunCheck(ctx context.Context, check CheckJob) (_ Verdict, err error) {
	dir, err := filepath.Abs(check.Dir)
	if err != nil {
		return Verdict{}, err
	}
	defer func() { err = errors.Join(err, scratch.Remove(dir)) }()
	cmd, err := e.prepareCheck(check, dir)
	if err != nil {
		return Verdict{}, fmt.Errorf("prepare the check %s: %w", check.Name, err)
	}
	log := &tail{}
	cmd.Stdout, cmd.Stderr = log, log
	run := runUnconfined
	if host := e.opts.Sandbox; host != nil {
		run = host.Run
	}
	limit := cmp.Or(check.Timeout, min(config.DefaultCheckTimeout, e.opts.Limits.PlanTime))
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	status, failure := run(limited, cmd)

	verdict := verdictOf(status)
	switch {
	case ctx.Err() != nil:
		return Verdict{}, ctx.Err()
	case limited.Err() != nil:
		verdict.Failure = fmt.Sprintf("timed out after %s", limit)
	case failure != nil:
		verdict.Failure = fmt.Sprintf("could not be run (%v)", failure)
	case verdict.ExitCode != 0 && cmd.Rules != nil:
		if path := sandbox.Denied(log.bytes(), cmd.Rules); path != "" {
			verdict.Failure = "was denied access to " + path + ", which is not in `sandbox.read`"
		}
	}
	output := string(log.bytes())
	if limited.Err() != nil || status.Signaled() || verdict.ExitCode > exitSignalled {
		// The output may end in the middle of a line, and half of a secret would not be redacted.
		output = output[:strings.LastIndexByte(output, '\n')+1]
	}
	// The folder's path differs between hosts and merge requests, and is of no use to a reader.
	verdict.Output = strings.ReplaceAll(output, dir+"/", "")
	return verdict, nil
}

func verdictOf(status syscall.WaitStatus) Verdict {
	const lastSignal = 31
	switch code := status.ExitStatus(); {
	case status.Signaled():
		return Verdict{Failure: fmt.Sprintf("crashed (signal: %s)", status.Signal())}
	case code == exitNotFound || code == exitNotRunnable:
		return Verdict{ExitCode: code, Failure: fmt.Sprintf("could not start a program (exit code %d)", code)}
	case code > exitSignalled && code <= exitSignalled+lastSignal:
		return Verdict{ExitCode: code, Failure: fmt.Sprintf("crashed (signal: %s)", syscall.Signal(code-exitSignalled))}
	default:
		return Verdict{ExitCode: code}
	}
}

// prepareCheck fills dir, and returns the check's command. The plan is outside the folders that the check may write, so
// the check can only read it.
func (e *Engines) prepareCheck(check CheckJob, dir string) (sandbox.Command, error) {
	planFile := filepath.Join(dir, "plan.json")
	work, home, tmp := filepath.Join(dir, "work"), filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	err := errors.Join(
		scratch.Empty(dir),
		os.Mkdir(work, 0o700), os.Mkdir(home, 0o700), os.Mkdir(tmp, 0o700),
		os.WriteFile(planFile, check.PlanJSON, 0o600),
	)
	if err != nil {
		return sandbox.Command{}, err
	}
	env := inheritedEnvironment()
	delete(env, "TF_CLI_CONFIG_FILE")
	maps.Copy(env, environment{"PLANWARDEN_PLAN": planFile, "HOME": home, "TMPDIR": tmp, "NO_COLOR": "1"})
	bundle := filepath.Join(dir, "ca.pem")
	if err := env.trust(bundle, e.opts.CAFile, check.CACerts); err != nil {
		return sandbox.Command{}, err
	}
	cmd := sandbox.Command{
		Args: []string{"/bin/sh", "-ec", check.Command}, Env: env.list(), Dir: work, Grace: checkGrace,
	}
	if host := e.opts.Sandbox; host != nil {
		cmd.Rules = slices.Concat(
			host.Base(), host.OnPath(env["PATH"]), host.Programs(cmd.Args[0]), namedRules(host, cmd.Env),
			sandbox.Allow(sandbox.Read, planFile, bundle), sandbox.Allow(sandbox.Write, work, home, tmp),
		)
	}
	return cmd, nil
}
