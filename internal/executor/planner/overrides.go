package planner

import (
	"os"
	"path"

	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/rules"
)

// overrides finds the values that the apply would use instead of those in apply_env. It reads the tree on disk, which
// unlike the commit has the server's files, and what hooks and Terragrunt wrote.
func (co *Checkout) overrides() (found []rules.Override, err error) {
	variables := co.job.Repo.Config.ApplyVariables()
	if len(variables) == 0 {
		return nil, nil
	}
	workDir := co.engine.UnitLayout().WorkDir
	tree, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return nil, err
	}
	for _, o := range roots.Overrides(tree.FS(), co.root, workDir, variables) {
		// The path of Terragrunt's copy means nothing to a reader.
		if workDir != co.root.Path && path.Dir(o.File) == workDir {
			o.File = path.Base(o.File)
		}
		found = append(found, rules.Override(o))
	}
	return found, tree.Close()
}
