package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Sequence sorts roots into the order of their applies, and sets After on each. A root comes after the roots that
// it depends on, even through roots that are not listed. A destroyed root instead comes after all roots that
// depend on it. dependsOn must have no cycle.
func Sequence(roots []*record.Root, dependsOn func(path string) []string) {
	reach := map[string][]string{}
	for _, root := range roots {
		reach[root.Path] = reachable(root.Path, dependsOn)
		root.After = nil
	}
	for _, root := range roots {
		if len(reach[root.Path]) == 0 {
			continue
		}
		for _, needed := range roots {
			switch {
			case !slices.Contains(reach[root.Path], needed.Path):
			case needed.Destroy:
				needed.After = append(needed.After, root.Path)
			default:
				root.After = append(root.After, needed.Path)
			}
		}
	}
	// A root has more transitive dependencies than any root that it depends on.
	slices.SortStableFunc(roots, func(a, b *record.Root) int {
		depth := len(reach[a.Path]) - len(reach[b.Path])
		switch {
		case a.Destroy && b.Destroy:
			return -depth
		case a.Destroy:
			return 1
		case b.Destroy:
			return -1
		}
		return depth
	})
}

func reachable(from string, dependsOn func(string) []string) []string {
	found := []string{from}
	seen := map[string]bool{from: true}
	for i := 0; i < len(found); i++ {
		for _, next := range dependsOn(found[i]) {
			if !seen[next] {
				found = append(found, next)
				seen[next] = true
			}
		}
	}
	return found[1:]
}
