package planner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/git"
)

// Bundle is all that applying a plan needs beside its source. It holds secrets in clear.
type Bundle struct {
	Plan []byte `json:"plan"`
	// Archive has the lock file and whatever else planning wrote. It may be nil.
	Archive []byte   `json:"archive,omitempty"`
	Secrets []string `json:"secrets"`
	// Footing is the engine's account of what the plan was made on.
	Footing string `json:"footing"`
}

// written lists the files that planning wrote, and that staging would not make again.
func (co *Checkout) written() ([]string, error) {
	names, err := co.slot.kept.files.Written(co.from.tree)
	return slices.DeleteFunc(names, func(name string) bool { return !co.bundles(name) }), err
}

// bundles reports whether a written file goes with the plan to its apply.
func (co *Checkout) bundles(name string) bool {
	_, placed := co.job.Repo.Config.Files[name]
	folders := strings.Split(path.Dir(name), "/")
	if placed || slices.Contains(folders, ".terraform") || slices.Contains(folders, ".git") {
		return false
	}
	return !slices.Contains(folders, engine.UnitCache) || strings.HasPrefix(name, path.Join(co.root.Path, engine.UnitCache)+"/")
}

func (co *Checkout) pack() (saved *Bundle, err error) {
	saved = &Bundle{Secrets: co.secrets, Footing: co.footing}
	written, err := co.written()
	if size, most := sizeOf("", []string{co.planPath()})+sizeOf(co.slot.tree(), written), co.planner.opts.Limits.PlanSize; size > int64(most) {
		return nil, fmt.Errorf("%w over %s: have less written while planning, split the root, or raise limits.plan_size", errTooLarge, most)
	}
	if err == nil {
		saved.Plan, err = os.ReadFile(co.planPath())
	}
	if len(written) > 0 && err == nil {
		saved.Archive, err = git.Pack(co.slot.tree(), written)
	}
	return saved, err
}

var errTooLarge = errors.New("the saved plan and the files that planning wrote are")

func sizeOf(dir string, names []string) (size int64) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Stage makes a fresh, initialized tree that holds a saved plan. It returns the
// checkout as soon as there is one, even with an error, and the caller closes or leaves it.
func (p *Planner) Stage(ctx context.Context, job Job, saved *Bundle) (*Checkout, error) {
	co, err := p.fresh(ctx, job)
	if err != nil {
		return nil, err
	}
	co.secrets, co.footing = append(co.secrets, saved.Secrets...), saved.Footing
	if saved.Archive != nil {
		if err := git.Unpack(saved.Archive, co.slot.tree()); err != nil {
			return co, err
		}
	}
	if err := co.start(); err != nil {
		return co, err
	}
	return co, errors.Join(co.inTime(ctx, "preparing the apply", co.engine.Init), os.WriteFile(co.planPath(), saved.Plan, 0o600))
}

// fresh returns a checkout that holds the job's source and nothing else.
func (p *Planner) fresh(ctx context.Context, job Job) (*Checkout, error) {
	co, err := p.reserve(ctx, job)
	if err != nil {
		return nil, err
	}
	co.slot.kept = kept{}
	if err := co.fill(ctx); err != nil {
		co.Leave()
		return nil, err
	}
	return co, nil
}

// Stale reports whether the state, the engine, the providers or a dependency's
// outputs have moved since the staged plan was made.
func (co *Checkout) Stale(ctx context.Context) (stale bool, err error) {
	err = co.inTime(ctx, "preparing the apply", func(ctx context.Context) (err error) {
		if stale = co.engine.Footing(ctx) != co.footing; !stale {
			stale, err = co.engine.Stale(ctx, co.planPath())
		}
		return err
	})
	return stale, err
}

// StartApply starts applying the staged plan, with its hooks. engine.Await then finds it in dir.
func (co *Checkout) StartApply(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.Symlink(dir, filepath.Join(co.slot.dir, applyMarker)); err != nil {
		return err
	}
	return co.engine.StartApply(co.planPath(), dir, co.job.Repo.Config.ApplyEnv)
}

// Check plans again after an apply, to see what remains.
func (co *Checkout) Check(ctx context.Context) (after *plan.Plan, err error) {
	err = co.inTime(ctx, "the plan", func(ctx context.Context) (err error) {
		after, err = co.plan(ctx, nil)
		return err
	})
	return after, err
}
