package roots

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
)

// CheckNames returns an error if a root's name is also the path of an unnamed root. found is the result of Discover.
func CheckNames(found []Root) error {
	folders := map[string]string{}
	for _, root := range found {
		if other, taken := folders[root.Name]; taken {
			return fmt.Errorf("the roots in %s and in %s are both called %s, because a root without a name "+
				"uses its path as its name: give one of the roots another name", other, root.Path, root.Name)
		}
		folders[root.Name] = root.Path
	}
	return nil
}

// nameDependencies fills each root's DependsOn with root names. Before that, DependsOn holds the folders of
// Terragrunt's dependencies. An entry that matches no root is kept as it is written.
func nameDependencies(found []Root) {
	isName, inFolder := map[string]bool{}, map[string][]string{}
	for _, root := range found {
		isName[root.Name] = true
		inFolder[root.Path] = append(inFolder[root.Path], root.Name)
	}
	for i, root := range found {
		var names []string
		folders := root.DependsOn
		for _, given := range root.Settings.DependsOn {
			if isName[given] {
				names = append(names, given)
			} else {
				folders = append(folders, given)
			}
		}
		for _, folder := range folders {
			if len(inFolder[folder]) == 0 {
				names = append(names, folder)
			}
			names = append(names, inFolder[folder]...)
		}
		slices.Sort(names)
		found[i].DependsOn = slices.Compact(names)
	}
}

// MissingError is a root that the settings list, and whose folder has no configuration.
type MissingError struct{ File, Name, Folder string }

func (e MissingError) Error() string {
	return fmt.Sprintf("%s lists the root %s, but the folder %s has no .tf, .tofu or terragrunt.hcl file: "+
		"correct its path, or remove the entry", e.File, e.Name, e.Folder)
}

// Missing returns the named entries, and the projects of an atlantis.yaml, for which no root was found.
func Missing(found []Root, project config.Project) (missing []MissingError) {
	hasRoot := map[string]bool{}
	for _, root := range found {
		hasRoot[root.Path] = true
	}
	for _, entry := range project.Roots {
		dir := path.Clean(entry.Path)
		if (entry.Name != "" || project.FromAtlantis) && !entry.Implied && !hasRoot[dir] && !project.Ignores(dir) {
			missing = append(missing, MissingError{project.File(), cmp.Or(entry.Name, dir), dir})
		}
	}
	return missing
}
