package roots

import (
	"io/fs"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Override is a value that an engine prefers to the variable's TF_VAR_ environment variable.
type Override struct {
	Variable string
	// File is the path of the var file, or "" for a -var argument.
	File string
}

// Overrides returns the overrides that an apply would get for the given variables, if the root declares them. workDir
// is the folder in which the engine runs. Terragrunt's inputs and extra_arguments do not count: the environment wins
// over inputs, and Terragrunt passes no variable arguments to the apply of a saved plan.
func Overrides(fsys fs.FS, root Root, workDir string, variables []string) (found []Override) {
	repo := newRepository(fsys, Options{})
	declared := repo.module(workDir, root.binary()).variables
	files := hclfile.AutoLoaded(repo.list(workDir))
	for _, name := range root.Settings.VarFiles {
		if name = path.Join(root.Path, name); !slices.Contains(files, name) {
			files = append(files, name)
		}
	}
	for _, variable := range variables {
		if _, ok := declared[variable]; !ok {
			continue
		}
		for _, name := range files {
			if repo.parse(name).body.Attributes[variable] != nil {
				found = append(found, Override{Variable: variable, File: name})
			}
		}
		if slices.ContainsFunc(root.Settings.Vars, func(v config.Var) bool { return v.Name == variable }) {
			found = append(found, Override{Variable: variable})
		}
	}
	return found
}
