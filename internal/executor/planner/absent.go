package planner

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// mostStandIns is how many missing files a failure names.
const mostStandIns = 5

// dropStandIns removes from a unit's checkout the unreadable links that take the place of missing files.
// Terragrunt copies whole folders, and would fail on one that the unit never reads.
func (co *Checkout) dropStandIns() error {
	if !co.isUnit() {
		return nil
	}
	root, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return err
	}
	for name := range co.missing {
		if info, statErr := root.Lstat(name); statErr == nil && !info.IsDir() {
			err = errors.Join(err, root.Remove(name))
		}
	}
	return errors.Join(err, root.Close())
}

// checkDownloadedModules follows init. Discovery could not see the code that init has downloaded,
// which may list a missing submodule or file, and take it for empty.
func (co *Checkout) checkDownloadedModules() error {
	if len(co.missing) == 0 {
		return nil
	}
	slot, err := os.OpenRoot(co.slot.dir)
	if err != nil {
		return err
	}
	defer func() { _ = slot.Close() }()
	modules := map[string]fs.FS{}
	for key, dir := range co.engine.ModuleDirs() {
		// A folder outside the slot is refused here.
		if name, err := filepath.Rel(absolute(co.slot.dir), dir); err == nil && fs.ValidPath(name) {
			modules[key], _ = fs.Sub(slot.FS(), name) // The name is valid.
		}
	}
	options := roots.Options{Watch: co.job.Repo.readByHooks, Cache: co.planner.parses, Blobs: co.from.blobs}
	if declined := options.LacksWithModules(co.from.tree, co.root, modules, co.missing); declined != "" {
		return errors.New(declined)
	}
	return nil
}

// explainStandIns gives the cause for each missing file or submodule that a failed run's log names.
func (co *Checkout) explainStandIns(log []byte) (found []plan.Diagnostic) {
	for _, name := range slices.Sorted(maps.Keys(co.missing)) {
		mention := path.Base(name)
		if info, err := co.from.tree.Stat(name); err == nil && info.IsDir() {
			mention = "/" + mention + "/" // A folder's bare name may be any word.
		}
		if len(found) < mostStandIns && bytes.Contains(log, []byte(mention)) {
			found = append(found, plan.Diagnostic{
				Summary: co.Redactor().String(name + " cannot be read in a plan or an apply"),
				Detail:  co.Redactor().String(co.missing[name]),
			})
		}
	}
	return found
}
