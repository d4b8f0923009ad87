package engine

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/paths"
	"github.com/planwarden/planwarden/internal/support/scratch"
	"github.com/planwarden/planwarden/internal/support/shell"
)

// UnitCache is the folder in which Terragrunt runs a copy of a unit.
const UnitCache = ".terragrunt-cache"

//go:embed shim.sh
var shim string

var (
	errNotRun = errors.New("OpenTofu or Terraform was not run by Terragrunt. " +
		"Remove the unit's skip, exclude or download_dir, or list the unit under `ignore`")
	// lacksOutputs matches Terragrunt's error about a dependency that was never applied.
	lacksOutputs = regexp.MustCompile(`detected no outputs|has no outputs`)
)

func (s *Session) isUnit() bool { return s.job.Engine == terragrunt }

// note returns the path of a file that the shim writes or reads.
func (s *Session) note(name string) string { return filepath.Join(s.job.Scratch, "unit", name) }

// The shim and its record of variables are directly in the scratch folder, where the job cannot replace them.
func (s *Session) shimPath() string      { return filepath.Join(s.job.Scratch, s.program.Name) }
func (s *Session) variablesPath() string { return filepath.Join(s.job.Scratch, "variables") }

// workDir returns the folder in which the engine runs. For a unit, it is known only after init.
func (s *Session) workDir() string { return cmp.Or(s.unitDir, s.rootDir()) }

// notedDir returns the folder in which the shim ran init, or "". The unit's code can write the shim's files too, so the
// folder is accepted only if it is in the checkout and has no link in its path.
func (s *Session) notedDir() string {
	noted := s.job.Alias.Reveal(string(s.read(s.note("dir"))))
	tree, err := filepath.EvalSymlinks(s.job.Tree)
	if err != nil || !paths.Within(tree, noted) {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(noted); err != nil || resolved != noted {
		return ""
	}
	return s.job.Tree + noted[len(tree):]
}

func (s *Session) unitEnv() environment {
	return environment{
		"TG_TF_PATH":           s.shimPath(),
		"TG_NON_INTERACTIVE":   "true",
		"TG_TF_FORWARD_STDOUT": "true",
		"TG_NO_COLOR":          "true",
		"TG_NO_TIPS":           "true",
		"TG_LOG_LEVEL":         "error",
		"TG_LOG_CUSTOM_FORMAT": "%msg(path=relative,color=disable)",
		"TG_NO_AUTO_RETRY":     "true",
		// By default, Terragrunt 0.x creates or changes the state's bucket during a plan.
		"TG_BACKEND_BOOTSTRAP":             "false",
		"TG_BACKEND_REQUIRE_BOOTSTRAP":     "true",
		"TG_DISABLE_BUCKET_UPDATE":         "true",
		"TG_NO_AUTO_PROVIDER_CACHE_DIR":    "true",
		"TG_NO_DESTROY_DEPENDENCIES_CHECK": "true",
	}
}

// writeShim writes the script that Terragrunt runs instead of the engine. The script runs an
// apply only if applyDir is set.
func (s *Session) writeShim(applyDir string) error {
	unit, err := filepath.EvalSymlinks(s.rootDir())
	if err != nil {
		return err
	}
	variables := map[string]string{
		"engine": s.program.Path, "unit": s.aliasPath(unit), "notes": s.note(""), "variables": s.variablesPath(),
		"workspace": s.workspace, "apply_exit": "", "unit_only": "",
	}
	if s.job.Managed != nil {
		variables["unit_only"] = "TF_HTTP_ADDRESS TF_HTTP_LOCK_ADDRESS TF_HTTP_UNLOCK_ADDRESS"
	}
	if applyDir != "" {
		variables["apply_exit"], variables["apply_log"] = filepath.Join(applyDir, wrappedExit), LogPath(applyDir)
	}
	script := []byte("#!/bin/sh\n")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		script = fmt.Appendf(script, "%s=%s\n", name, shell.Quote(variables[name]))
	}
	script = fmt.Appendf(script, "initialize() { \"$engine\" \"$@\" %s; }\n", shell.Quote(s.initFlags()...))
	var known []string
	for _, name := range slices.Sorted(maps.Keys(s.variables(nil))) {
		known = append(known, "-u", name)
	}
	script = fmt.Appendf(script, "added_variables() { env -0 %s; }\n", shell.Quote(known...))
	runner := slices.Concat(s.engines.opts.Runner, []string{execStage, filepath.Join(applyDir, wrappedLock), "."})
	script = fmt.Appendf(script, "with_lock() { %s \"$@\"; }\n", shell.Quote(runner...))
	script = fmt.Appendf(script, "decrypt_errored_state() { %s; }\n", shell.Quote(s.decryptCommand()...))
	return withoutForks(func() error { return s.replace(s.shimPath(), append(script, shim...), 0o700) })
}

func (s *Session) initUnit(ctx context.Context, env environment) error {
	if err := errors.Join(scratch.Empty(s.note("")), s.writeShim("")); err != nil {
		return err
	}
	err := s.runUnit(ctx, s.command(env, "init"))
	if logMatches(err, lacksOutputs) {
		// Mock outputs are often allowed for plan and not for init. Terragrunt runs init before a plan, and the shim
		// then skips the plan itself.
		err = s.runUnit(ctx, s.command(env, "plan"))
	}
	s.unitDir = s.notedDir()
	if err == nil && s.unitDir == "" {
		return errNotRun
	}
	return err
}

func (s *Session) planUnit(ctx context.Context, file string, plan call) error {
	if err := os.RemoveAll(s.note("planned")); err != nil {
		return err
	}
	checkWrites, err := s.writeOnce(&plan, s.variablesPath(), "the record of the unit's variables")
	if err != nil {
		return err
	}
	failure := s.runUnit(ctx, plan)
	flags, err := s.takeVariables()
	if err := errors.Join(checkWrites(), err); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	switch string(s.read(s.note("planned"))) {
	case "":
		return errNotRun
	case "0":
		if s.encryptedPlan(file) {
			return s.planAlone(ctx, file, flags)
		}
		return s.checkSavedCode(file)
	}
	return errors.New("the plan failed, and the unit's `errors` block made Terragrunt ignore the failure. " +
		"Remove that block to see the cause")
}

// takeVariables reads and removes the shim's record of the variables that Terragrunt added for the plan. It keeps them
// for Show, because an input may be the key of an encrypted plan. It returns the TF_CLI_ARGS variables separately,
// because only a plan may get them.
func (s *Session) takeVariables() (flags environment, err error) {
	s.unitVariables, flags = environment{}, environment{}
	for variable := range strings.SplitSeq(string(s.read(s.variablesPath())), "\x00") {
		switch name, value, found := strings.Cut(variable, "="); {
		case !found, strings.HasPrefix(name, "LD_"): // These would change what the engine does.
		case strings.HasPrefix(name, "TF_CLI_ARGS"):
			flags[name] = value
		default:
			s.unitVariables[name] = value
		}
	}
	return flags, os.Remove(s.variablesPath())
}

// runUnit runs Terragrunt, and keeps the outputs that Terragrunt read from the unit's dependencies.
func (s *Session) runUnit(ctx context.Context, c call) error {
	if err := scratch.Empty(s.note("outputs")); err != nil {
		return err
	}
	if err := s.execute(ctx, c); err != nil {
		return err
	}
	return s.readOutputs()
}

// RanInCopy reports whether Terragrunt made a copy of the unit to run in, as 1.x always does.
func (s *Session) RanInCopy() bool {
	copies, _ := filepath.Glob(filepath.Join(s.rootDir(), UnitCache, "*", "*"))
	return len(copies) > 0
}
