// Package plans decides which roots a request has, and which of them need a new plan.
package plans

import (
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
)

// Code is what git says that a request would change.
type Code struct {
	// Obstacle, unless nil, keeps the request from being planned.
	Obstacle *record.Obstacle
	Source   record.Source
	// Roots holds every root of the source, touched or not. It is shared, and never changed.
	Roots   map[string]survey.Root
	Touched []string
	// UnreadVarFiles are the changed var files that no root reads.
	UnreadVarFiles []string
	// Removed holds the roots that the source removes, as they are on the target branch, with the
	// inputs of a destroy plan.
	Removed map[string]survey.Root
	// Own holds the roots as the request's own diff has them. It is nil for a
	// merged request that was not compared again.
	Own map[string]survey.Root
	// AtMerge holds the roots of the merge commit. It is nil unless the target moved just before the merge.
	AtMerge map[string]survey.Root
	// LeftBehind lists the roots that a merged request removed, and that the target branch no longer has.
	LeftBehind []record.Removal
}

// NewCode returns the code of a source from its survey. found may be nil when there is an obstacle.
func NewCode(source record.Source, found *survey.Survey, obstacle *record.Obstacle) Code {
	if found == nil {
		return Code{Obstacle: obstacle}
	}
	return Code{
		Obstacle: obstacle, Source: source, Roots: found.Roots, Own: found.Roots,
		Touched: slices.Clone(found.Touched), Removed: found.Removed, UnreadVarFiles: found.UnreadVarFiles,
	}
}

// Paths lists the paths of the source's roots.
func (c Code) Paths() []string { return slices.Sorted(maps.Keys(c.Roots)) }

// RemovedPaths lists the paths of the roots that the source removes.
func (c Code) RemovedPaths() []string { return slices.Sorted(maps.Keys(c.Removed)) }

// Root returns a root of the source, or else one that it removes.
func (c Code) Root(path string) survey.Root {
	if root, exists := c.Roots[path]; exists {
		return root
	}
	return c.Removed[path]
}

// Removals lists the roots whose code the request deletes.
func (c Code) Removals() []record.Removal {
	list := slices.Clone(c.LeftBehind)
	for _, path := range c.RemovedPaths() {
		root := c.Removed[path]
		list = append(list, record.Removal{
			Path: path, Resources: root.Resources, OnTarget: true, Heirs: root.Heirs, Moved: root.Moved,
		})
	}
	return list
}
