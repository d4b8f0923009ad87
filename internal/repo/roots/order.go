package roots

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Order sorts names so that each root comes after its dependencies, including indirect dependencies through roots that
// are not in names. Otherwise it keeps the given order. A cycle is an error.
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
			return fmt.Errorf("the roots depend on each other in a cycle (%s → %s): "+
				"remove one of these dependencies from depends_on or from the Terragrunt configuration",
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
