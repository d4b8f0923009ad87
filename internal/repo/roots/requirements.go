package roots

import (
	"io/fs"
	"slices"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Requirement is one required_version.
type Requirement struct {
	// File is relative to the top of the repository.
	File       string
	Constraint string
}

// Modules returns the sorted folders whose configuration the root loads: its own folder, a unit's local source, and all
// local modules that they call.
func (r Root) Modules() []string {
	if r.reads == nil {
		return nil
	}
	return sortedKeys(r.reads.modules)
}

// Requirements returns the required_version settings of the modules in dirs, for each engine that would read them.
func Requirements(fsys fs.FS, dirs []string) map[string][]Requirement {
	r := newRepository(fsys, Options{})
	byEngine := map[string][]Requirement{}
	for _, engine := range []string{tofu, terraform} {
		for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
			byEngine[engine] = append(byEngine[engine], r.requirementsOf(r.module(dir, engine))...)
		}
	}
	return byEngine
}

func (r *repository) requirementsOf(m *module) (found []Requirement) {
	constants := r.newEvaluation(Root{Path: m.dir}).emptyScope()
	for _, f := range m.files {
		for _, block := range hclfile.Blocks(f.body, terraform) {
			constraint, known := constants.attribute(block.Body.Attributes, "required_version").known()
			if !known || constraint == "" {
				continue
			}
			if hclfile.IsOverride(f.name) {
				found = nil
			}
			found = append(found, Requirement{File: f.name, Constraint: constraint})
		}
	}
	return found
}
