package roots

import (
	"fmt"
	"slices"
)

// CheckNames refuses a name that is also the path of an unnamed root. It takes what Discover returned.
func CheckNames(found []Root) error {
	folders := map[string]string{}
	for _, root := range found {
		if other, taken := folders[root.Name]; taken {
			return fmt.Errorf("the roots in %s and in %s are both called %s, since a root with no name "+
				"is called by its path: give one of them another name", other, root.Path, root.Name)
		}
		folders[root.Name] = root.Path
	}
	return nil
}

// nameDependencies fills each root's DependsOn with names. Until then it holds the
// folders of Terragrunt's dependencies. What stands for no root is left as it is written.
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
