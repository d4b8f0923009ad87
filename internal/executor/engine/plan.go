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

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/paths"
)

// PlanOptions says what to plan.
type PlanOptions struct {
	// File is where the plan is saved, in the checkout or the scratch folder. Like
	// every plan file here, it is an absolute path or one from the root.
	File string
	// Replace lists the addresses to replace.
	Replace []string
	// Destroy plans the end of every resource.
	Destroy bool
}

// Plan saves a plan. It takes no state lock, so it never waits for an apply.
func (s *Session) Plan(ctx context.Context, opts PlanOptions) error {
	if opts.File == "" {
		return errors.New("plan: no file to save it in")
	}
	file := s.fromRoot(opts.File)
	args := append([]string{"plan", "-json", "-input=false", "-lock=false", "-out=" + file}, s.varFileFlags()...)
	if opts.Destroy {
		args = append(args, "-destroy")
	}
	for _, address := range opts.Replace {
		args = append(args, "-replace="+address)
	}
	err := s.planInto(ctx, file, args)
	if s.reused && logMatches(err, wantsInit) {
		if err = s.initAfresh(ctx); err == nil {
			err = s.planInto(ctx, file, args)
		}
	}
	return err
}

// planInto leaves no file unless the engine saved a plan.
func (s *Session) planInto(ctx context.Context, file string, args []string) (err error) {
	run, c := s.execute, s.command(nil, args...)
	if s.isUnit() {
		run, c = s.planUnit, s.command(environment{"PLANWARDEN_PLAN": file}, args...)
	}
	if paths.Within(s.job.Tree, file) {
		// The engine would write through a link that the checkout has there.
		err = s.inside(file, (*os.Root).RemoveAll)
	} else {
		// A rule needs a file that exists, and lets nothing be put in its place.
		err, c.rules = s.replace(file, nil, 0o600), sandbox.Allow(sandbox.Write, file)
	}
	if err != nil {
		return fmt.Errorf("make room for the plan: %w", err)
	}
	err, s.planned = run(ctx, c), true
	if info, missing := os.Lstat(file); missing == nil && info.Size() == 0 {
		return cmp.Or(err, s.inside(file, (*os.Root).Remove))
	} else if missing == nil && info.Size() > int64(s.engines.opts.Limits.PlanSize) {
		return errors.Join(s.tooLarge("plan"), s.inside(file, (*os.Root).Remove))
	}
	return err
}

// Show returns a saved plan as JSON, with its secrets in clear.
func (s *Session) Show(ctx context.Context, planFile string) ([]byte, error) {
	if _, err := os.Stat(s.fromRoot(planFile)); err != nil {
		return nil, fmt.Errorf("find the saved plan: %w", err)
	}
	if s.isUnit() {
		return s.shownOfUnit()
	}
	return s.output(ctx, slices.Concat([]string{"show", "-json", "-no-color"}, s.readingFlags(ctx), []string{s.fromRoot(planFile)})...)
}

// snapshot identifies one version of a state. It is zero before the first write.
type snapshot struct {
	Lineage string `json:"lineage"`
	Serial  uint64 `json:"serial"`
}

// Stale reports whether the engine would refuse the plan because its state has
// moved. A plan that cannot be read, such as an encrypted one, is left for the
// engine to judge.
func (s *Session) Stale(ctx context.Context, planFile string) (bool, error) {
	planned, ok := plannedSnapshot(s.fromRoot(planFile), int64(s.engines.opts.Limits.PlanSize))
	if !ok {
		return false, nil
	}
	state, err := s.output(ctx, append([]string{"state", "pull"}, s.readingFlags(ctx)...)...)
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

func plannedSnapshot(planFile string, limit int64) (planned snapshot, ok bool) {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return planned, false
	}
	defer func() { _ = archive.Close() }()
	state, err := archive.Open("tfstate")
	if err != nil {
		return planned, false
	}
	defer func() { _ = state.Close() }()
	ok = json.NewDecoder(io.LimitReader(state, limit)).Decode(&planned) == nil
	return planned, ok
}
