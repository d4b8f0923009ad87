package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// fileState identifies a file or a link as an apply would get it.
type fileState struct {
	hash       string
	executable bool
}

// fileStates has the state of each file, by its path relative to the tree.
type fileStates map[string]fileState

// writes records the written files in the tree after each step of planning. Comparing the steps shows which step wrote
// a file, and finds a file that the engine read and the plan then removed.
type writes struct {
	afterHooks, afterInit, afterPlan fileStates
}

// written lists the files that planning wrote, and that staging would not make again.
func (co *Checkout) written() ([]string, error) {
	names, err := co.slot.kept.files.Written(co.from.tree)
	return slices.DeleteFunc(names, func(name string) bool {
		// Terragrunt copies a large file again for the apply.
		return !co.mayBundle(name) || co.inUnitCopy(name) && co.slot.kept.files.IsCopyOfLarge(co.from.tree, name)
	}), err
}

// mayBundle reports whether a written file can go with the plan to its apply.
func (co *Checkout) mayBundle(name string) bool {
	folders := strings.Split(path.Dir(name), "/")
	if co.isPlaced(name) || slices.Contains(folders, ".terraform") || slices.Contains(folders, ".git") {
		return false
	}
	return !slices.Contains(folders, engine.UnitCache) || co.inUnitCopy(name)
}

// isPlaced reports whether a file is one of those that the server's configuration puts in the tree.
func (co *Checkout) isPlaced(name string) bool {
	_, placed := co.job.Repo.Config.Files[name]
	return placed
}

// placedFiles lists the files that the server's configuration puts in the tree.
func (co *Checkout) placedFiles() (names []string) {
	for name := range co.job.Repo.Config.Files {
		if !strings.HasPrefix(name, "~/") {
			names = append(names, name)
		}
	}
	return names
}

// inUnitCopy reports whether a file lies in the copy that Terragrunt made of this root.
func (co *Checkout) inUnitCopy(name string) bool {
	return strings.HasPrefix(name, path.Join(co.root.Path, engine.UnitCache)+"/")
}

// ownFiles returns the files that init and planwarden write in any root.
func (co *Checkout) ownFiles() []string {
	root := co.root.Path
	return []string{
		path.Join(root, engine.LockFile), path.Join(root, engine.BackendOverride), path.Join(root, recoveryFile),
	}
}

// recordHooks calls run, which runs the before_plan hooks, and records what they wrote.
func (co *Checkout) recordHooks(run func() error) error {
	hooks, _ := co.job.Repo.hooksOf(co.root.Settings) // An unknown hook has already failed the plan.
	if !slices.ContainsFunc(hooks, func(hook config.Hook) bool { return hook.When == config.BeforePlan }) {
		return nil
	}
	placed := co.statesOf(co.placedFiles())
	if err := run(); err != nil {
		return err
	}
	names, err := co.written()
	for name, state := range co.statesOf(co.placedFiles()) {
		if state != placed[name] {
			names = append(names, name)
		}
	}
	co.writes.afterHooks = co.statesOf(names)
	return err
}

// recordInit records what init wrote. The names of those files are known in advance, except under Terragrunt.
func (co *Checkout) recordInit() (err error) {
	names := co.ownFiles()
	if co.isUnit() {
		names, err = co.written()
	}
	co.writes.afterInit = co.statesOf(names)
	return err
}

func (co *Checkout) statesOf(names []string) fileStates { return co.statesUnder(co.slot.tree(), names) }

// statesUnder returns the states of files under dir. It reads no more bytes than a bundle can hold. Files beyond that
// limit get no hash, and a plan with such files cannot be applied.
func (co *Checkout) statesUnder(dir string, names []string) fileStates {
	states := fileStates{}
	remaining := int64(co.planner.opts.Limits.PlanSize)
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		state := fileState{executable: info.Mode()&0o100 != 0}
		if info.Size() <= remaining {
			state.hash = co.hashEntry(dir, name)
			remaining -= info.Size()
		}
		states[name] = state
	}
	return states
}

// hashWritten hashes a file in the tree. For a link, it hashes the target's path.
func (co *Checkout) hashWritten(name string) string { return co.hashEntry(co.slot.tree(), name) }

// hashEntry hashes a file under dir. For a link, it hashes the target's path.
func (co *Checkout) hashEntry(dir, name string) string {
	if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
		return hashing.Sum("link", target)
	}
	return co.hashContent(dir, name)
}

// hashContent hashes as much of a file under dir as can be read. That is enough, because a file that is unreadable or
// too large cannot be bundled.
func (co *Checkout) hashContent(dir, name string) string {
	sum := sha256.New()
	copyStart(sum, dir, name, int64(co.planner.opts.Limits.PlanSize)+1)
	return hex.EncodeToString(sum.Sum(nil))
}

// copyStart copies up to limit bytes of a file, and ignores errors. Unreviewed code chose the file, so it may be a
// named pipe, or be behind a link that leads out of dir.
func copyStart(to io.Writer, dir, name string, limit int64) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	_, _ = io.Copy(to, io.LimitReader(file, limit))
}
