package roots

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Order returns names with each root after those it depends on, even by way of
// roots that are not among them, and otherwise as given. A cycle is an error.
func Order(names []string, dependsOn func(name string) []string) ([]string, error) {
	position := make(map[string]int, len(names))
	for i, root := range names {
		position[root] = i + 1
	}
	var ordered []string
	done := map[string]bool{}
	var visit func(root string, trail []string) error
	visit = func(root string, trail []string) error {
		if i := slices.Index(trail, root); i >= 0 {
			return fmt.Errorf("depends_on goes in a circle (%s → %s): "+
				"remove one of these from the roots' settings, or from Terragrunt's dependencies",
				strings.Join(trail[i:], " → "), root)
		}
		if done[root] {
			return nil
		}
		var dependencies []string
		for _, dependency := range dependsOn(root) {
			dependencies = append(dependencies, path.Clean(dependency))
		}
		slices.SortStableFunc(dependencies, func(a, b string) int { return position[a] - position[b] })
		for _, dependency := range dependencies {
			if err := visit(dependency, append(trail, root)); err != nil {
				return err
			}
		}
		done[root] = true
		if position[root] > 0 {
			ordered = append(ordered, root)
		}
		return nil
	}
	for _, root := range names {
		if err := visit(root, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}
