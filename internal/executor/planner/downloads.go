package planner

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// downloads describes the code of a root that is in no commit, and that may have changed by the next init. A saved plan
// holds the .tf files of that code, but not its scripts and templates.
type downloads struct {
	// modules is the hash of the remote modules that the plan was made with.
	modules string
	// source, if set, is a folder with an unchanged copy of a unit's remote source, in which no hook has run.
	source string
}

// inDownload returns the path that a file in the unit's copy has in the unit's source.
func inDownload(name string) string {
	if found := unitCopyFolders.FindStringIndex(name); found != nil {
		return name[found[1]:]
	}
	return ""
}

// isDownloaded reports whether a file in the unit's copy is the same as in the unit's remote source.
func (co *Checkout) isDownloaded(name string) bool {
	source, original := co.downloads.source, inDownload(name)
	if source == "" || original == "" || !co.inUnitCopy(name) {
		return false
	}
	state, exists := co.statesUnder(source, []string{original})[original]
	return exists && state == co.writes.afterInit[name]
}

// downloadTerms returns the digest's terms for the downloads, so that an approval also covers their files.
func (co *Checkout) downloadTerms() (terms []string) {
	if co.downloads.modules != "" {
		terms = append(terms, "modules "+co.downloads.modules)
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(co.writes.afterInit)) {
		if !isTerragruntRecord(name) && co.isDownloaded(name) {
			files = append(files, fmt.Sprintf("%q %v", inDownload(name), co.writes.afterInit[name]))
		}
	}
	if len(files) > 0 {
		terms = append(terms, "source "+hashing.Sum(files...))
	}
	return terms
}

func isTerragruntRecord(name string) bool { return slices.Contains(terragruntRecords, path.Base(name)) }

// modulesMoved reports whether the apply's init has downloaded different modules than the plan's init did.
func (co *Checkout) modulesMoved(saved *Bundle) (bool, error) {
	hash, err := co.engine.ModuleHash()
	return hash != saved.ModuleHash, err
}

// restoreUnitCopy restores the unit's copy to what it was after the plan. It runs after the apply's init, which may
// have downloaded the unit's source again.
func (co *Checkout) restoreUnitCopy(saved *Bundle) error {
	if !saved.RemoteSource || saved.Archive == nil {
		return nil
	}
	written, err := co.written()
	if err != nil {
		return err
	}
	tree, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return err
	}
	for _, name := range written {
		if co.inUnitCopy(name) && !isTerragruntRecord(name) && path.Base(name) != engine.LockFile {
			err = errors.Join(err, tree.Remove(name))
		}
	}
	if err := errors.Join(err, tree.Close()); err != nil {
		return err
	}
	return git.Unpack(saved.Archive, co.slot.tree())
}
