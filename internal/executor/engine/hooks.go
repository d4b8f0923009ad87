package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// HookError is a hook that failed.
type HookError struct {
	Name string
	// Log is the end of the hook's output. It may hold secrets.
	Log []byte
	// Stopped is true if the hook did not end by itself, because the apply was cancelled or reached a limit.
	Stopped bool
}

// Error leaves out the log, which must be redacted before anyone sees it.
func (e *HookError) Error() string { return fmt.Sprintf("the hook %s failed", e.Name) }

// step is a program that runs to its end: a hook, or the apply.
type step struct {
	Dir       string
	Args, Env []string
	// Wrapped is true for an apply through Terragrunt.
	Wrapped bool
	// Decrypt, if set, is the command to run if the step leaves an errored state.
	Decrypt []string
	// Confinement is set for the steps of an apply.
	Confinement confinement

	// Hook is the hook's name, and is empty for the apply. A hook's Home, with Files in it, exists only while the hook
	// runs, so that no plan can find its keys.
	Hook, Home string
	Files      map[string]string
}

// hookSteps returns the steps for the hooks of one stage, such as before_plan. extra is added to the job's variables.
func (s *Session) hookSteps(when string, extra environment) (steps []step) {
	for _, hook := range s.job.Hooks {
		if hook.When != when {
			continue
		}
		own := environment{}
		maps.Copy(own, extra)
		maps.Copy(own, hook.Env)
		home := s.hookHome()
		env := s.variables(own)
		maps.Copy(env, environment{
			"HOME": s.aliasPath(home), "TMPDIR": filepath.Join(home, "tmp"),
			"PLANWARDEN_TOP":  s.aliasPath(s.job.Tree),
			"PLANWARDEN_ROOT": s.job.Root, "PLANWARDEN_ROOT_NAME": s.job.Name,
		})
		if when == config.BeforePlan {
			delete(env, "TG_TF_PATH") // It names the shim, which Init has not written yet.
		}
		files := map[string]string{}
		maps.Copy(files, s.job.Files)
		maps.Copy(files, hook.Files)
		steps = append(steps, step{
			Dir: s.rootDir(), Args: []string{"/bin/sh", "-ec", hook.Command}, Env: env.list(),
			Hook: hook.Name, Home: home, Files: homeFiles(files),
		})
	}
	return steps
}

func (s *Session) hasPlanHooks() bool {
	return slices.ContainsFunc(s.job.Hooks, func(hook config.Hook) bool { return hook.When == config.BeforePlan })
}

// withHome creates the step's home, calls run, and removes the home again.
func (st step) withHome(run func() error) error {
	if st.Home == "" {
		return run()
	}
	err := errors.Join(
		scratch.Empty(st.Home),
		os.Mkdir(filepath.Join(st.Home, "tmp"), 0o700),
		placeAll(st.Files, "", st.Home),
	)
	if err == nil {
		err = run()
	}
	return errors.Join(err, scratch.Remove(st.Home))
}

// BeforePlan runs the before_plan hooks, and stops at the first that fails. Call it before Init, so that the hooks can
// write files that init reads.
func (s *Session) BeforePlan(ctx context.Context) error {
	for _, hook := range s.hookSteps(config.BeforePlan, nil) {
		err := hook.withHome(func() error {
			return s.execute(ctx, call{
				step: "hook " + hook.Hook, dir: hook.Dir, args: hook.Args, env: hook.Env, rules: s.hookRules(),
				// The engine's home is left out, because its settings decide where providers and modules come from.
				writable: []string{s.job.Tree, s.pluginDir(), s.scratchData()},
			})
		})
		if failure, ok := errors.AsType[*Error](err); ok {
			return &HookError{Name: hook.Hook, Log: failure.Log}
		} else if err != nil {
			return fmt.Errorf("the hook %s: %w", hook.Hook, err)
		}
	}
	return nil
}

// HookLog returns the end of what a hook of the apply in dir printed. It may hold secrets.
func HookLog(dir, hook string) []byte { return logEnd(HookLogPath(dir, hook)) }

// logEnd returns the last lines of a log, as far as they can be read.
func logEnd(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	size, _ := file.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-maxLog-1), maxLog+1))
	return lastLines(end)
}
