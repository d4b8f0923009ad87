package roots

import "slices"

// graph adds inferred dependencies between roots. Unlike declared dependencies, they never form a cycle.
type graph struct {
	roots []*Root
	// dependents has, for each name, the roots that depend directly on it.
	dependents map[string][]string
}

func newGraph(found []Root) *graph {
	g := &graph{dependents: map[string][]string{}}
	for i, root := range found {
		g.roots = append(g.roots, &found[i])
		for _, needed := range root.DependsOn {
			g.dependents[needed] = append(g.dependents[needed], root.Name)
		}
	}
	return g
}

// addUnlessCircular makes root depend on others. It skips and returns the roots that already depend on root.
func (g *graph) addUnlessCircular(root *Root, others []*Root) (refused []*Root) {
	if len(others) == 0 {
		return nil
	}
	comesAfter := map[string]bool{root.Name: true}
	for pending := []string{root.Name}; len(pending) > 0; pending = pending[1:] {
		for _, dependent := range g.dependents[pending[0]] {
			if !comesAfter[dependent] {
				comesAfter[dependent] = true
				pending = append(pending, dependent)
			}
		}
	}
	for _, other := range others {
		if comesAfter[other.Name] {
			refused = append(refused, other)
		} else if at, has := slices.BinarySearch(root.DependsOn, other.Name); !has {
			root.DependsOn = slices.Insert(root.DependsOn, at, other.Name)
			g.dependents[other.Name] = append(g.dependents[other.Name], root.Name)
		}
	}
	return refused
}
