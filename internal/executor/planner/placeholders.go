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

// maxPlaceholders limits how many missing files a failure names.
const maxPlaceholders = 5

// removePlaceholders removes from a unit's checkout the unreadable links that stand for missing files. Terragrunt
// copies whole folders, and would fail on such a link even if the unit never reads it.
func (co *Checkout) removePlaceholders() error {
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

// checkDownloadedModules runs after init, because discovery cannot see the modules that init downloads. It fails if
// such a module may read a missing submodule or file, which would look empty to the module.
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

// explainPlaceholders explains each missing file or submodule that the log of a failed command mentions.
func (co *Checkout) explainPlaceholders(log []byte) (found []plan.Diagnostic) {
	for _, name := range slices.Sorted(maps.Keys(co.missing)) {
		mention := path.Base(name)
		if info, err := co.from.tree.Stat(name); err == nil && info.IsDir() {
			mention = "/" + mention + "/" // A folder's bare name may be any word.
		}
		if len(found) < maxPlaceholders && bytes.Contains(log, []byte(mention)) {
			found = append(found, plan.Diagnostic{
				Summary: co.Redactor().String(name + " cannot be read in a plan or an apply"),
				Detail:  co.Redactor().String(co.missing[name]),
			})
		}
	}
	return found
}
