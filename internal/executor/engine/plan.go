package engine

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/planwarden/planwarden/internal/support/paths"
)

// PlanOptions says what to plan.
type PlanOptions struct {
	// File is where the plan is saved, in the checkout or the scratch folder. Like every plan file here, it is absolute
	// or relative to the root. It is safe from the plan's own code only if it is directly in the scratch folder.
	File string
	// Replace lists the addresses to replace.
	Replace []string
	// Target, if set, limits the plan to these addresses and what they depend on.
	Target []string
	// Destroy plans to destroy every resource.
	Destroy bool
}

// Plan saves a plan. It takes no state lock, so it never waits for an apply.
func (s *Session) Plan(ctx context.Context, opts PlanOptions) error {
	if opts.File == "" {
		return errors.New("no file was given for the saved plan")
	}
	file := s.fromRoot(opts.File)
	args := append([]string{"-json", "-input=false", "-lock=false", "-out=" + file}, s.varFileFlags()...)
	if opts.Destroy {
		args = append(args, "-destroy")
	}
	for _, address := range opts.Replace {
		args = append(args, "-replace="+address)
	}
	for _, address := range opts.Target {
		args = append(args, "-target="+address)
	}
	var env environment
	if s.isUnit() {
		env = environment{"PLANWARDEN_PLAN": file} // Without this variable, the shim skips the plan.
	}
	c := s.operation(env, "plan", args...)
	c.log = &tail{}
	var err error
	if s.newWorkspace {
		err = s.withoutBackend(func() error { return s.planInto(ctx, file, c) })
	} else {
		err = s.planInto(ctx, file, c)
	}
	s.planLog = c.log.bytes()
	s.needsInit = s.reused && logMatches(err, wantsInit)
	return err
}

// PlanLog returns the end of the last plan's log, where its warnings are. It may hold secrets.
func (s *Session) PlanLog() []byte { return s.planLog }

// NeedsInit reports whether Plan failed because the reused init is out of date. The plan's code has had access to the
// job's folders by then, so try again only in a fresh checkout.
func (s *Session) NeedsInit() bool { return s.needsInit }

// planInto runs a plan. It leaves the file only if the engine saved a plan and nothing tampered with it.
func (s *Session) planInto(ctx context.Context, file string, c call) (err error) {
	if s.installed, err = s.stampInstallation(); err != nil {
		return err
	}
	c.writable = []string{s.job.Tree, s.home(), s.tmpDir(), s.note("")}
	if !s.isUnit() { // A unit's modules are in the checkout.
		c.writable = append(c.writable, s.modulesDir())
	}
	checkWrites := func() error { return nil }
	if paths.Within(s.job.Tree, file) {
		// The engine would write through a link that the checkout has there.
		err = s.inside(file, (*os.Root).RemoveAll)
	} else {
		checkWrites, err = s.writeOnce(&c, file, "the saved plan")
	}
	if err != nil {
		return fmt.Errorf("prepare the file for the plan: %w", err)
	}

	s.planned = true
	if s.isUnit() {
		err = s.planUnit(ctx, file, c)
	} else {
		err = s.execute(ctx, c)
	}

	_, uninstalled := s.AddedToModules()
	rejection := cmp.Or(checkWrites(), uninstalled)
	info, missing := os.Lstat(file)
	switch {
	case missing != nil:
		return cmp.Or(rejection, err)
	case info.Size() > int64(s.engines.opts.Limits.PlanSize):
		rejection = s.tooLarge("plan")
	case rejection == nil && !isTampering(err) && info.Size() > 0:
		return err
	}
	unremoved := s.inside(file, (*os.Root).Remove)
	return cmp.Or(rejection, err, unremoved)
}

// Show returns a saved plan as JSON, with its secrets unredacted. It runs the engine without Terragrunt, and without
// write access to the plan or the checkout.
func (s *Session) Show(ctx context.Context, planFile string) ([]byte, error) {
	planFile = s.fromRoot(planFile)
	if _, err := os.Stat(planFile); err != nil {
		return nil, fmt.Errorf("find the saved plan: %w", err)
	}
	if err := s.resetHome(); err != nil {
		return nil, err
	}
	args := []string{s.program.Path, "show", "-json", "-no-color"}
	return s.output(ctx, call{
		step: "show", dir: s.workDir(), env: s.environ(s.unitVariables),
		args:     slices.Concat(args, s.readingFlags(ctx), []string{planFile}),
		writable: []string{s.home(), s.tmpDir()}, privateStdout: true,
	})
}

// snapshot identifies one version of a state. It is zero before the first write.
type snapshot struct {
	Lineage string `json:"lineage"`
	Serial  uint64 `json:"serial"`
}

// Stale reports whether the engine would refuse the plan because the state has changed since. For a plan that cannot be
// read, such as an encrypted one, it returns false and leaves the decision to the engine.
func (s *Session) Stale(ctx context.Context, planFile string) (bool, error) {
	planned, ok := plannedSnapshot(s.fromRoot(planFile), int64(s.engines.opts.Limits.PlanSize))
	if !ok {
		return false, nil
	}
	state, err := s.output(ctx, s.command(nil, append([]string{"state", "pull"}, s.readingFlags(ctx)...)...))
	if err != nil {
		return false, err
	}
	var current snapshot
	if len(state) > 0 {
		if err := json.Unmarshal(state, &current); err != nil {
			return false, fmt.Errorf("read the state: %w", err)
		}
	}
	return planned.Serial != current.Serial || planned.Lineage != "" && planned.Lineage != current.Lineage, nil
}

// plannedSnapshot returns the version of the state that a saved plan was made from.
func plannedSnapshot(planFile string, limit int64) (planned snapshot, ok bool) {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return planned, false
	}
	defer func() { _ = archive.Close() }()
	state, err := archive.Open(plannedState)
	if err != nil {
		return planned, false
	}
	defer func() { _ = state.Close() }()
	ok = json.NewDecoder(io.LimitReader(state, limit)).Decode(&planned) == nil
	return planned, ok
}
