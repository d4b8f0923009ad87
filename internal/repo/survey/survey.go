// Package survey describes which roots a commit has, and which of them a change touches.
package survey

import (
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/rules"
)

// Survey is what a source would change. Its callers share it, and must not alter it.
// Roots are listed and keyed by their names.
type Survey struct {
	// Roots holds every root of the source, touched or not.
	Roots map[string]Root
	// Touched lists the roots whose inputs differ from the tip's, each after those it depends on.
	Touched []string
	// Removed holds the roots that the tip has and the source lacks, as the tip has them.
	Removed map[string]Root
	// UnreadVarFiles are the changed var files that no root reads.
	UnreadVarFiles []string
}

// Root is a root in a survey.
type Root struct {
	// Folder is from the repository's top, which is ".".
	Folder string
	// Workspace is "" unless the settings name one.
	Workspace string
	// Ownership says which of the server's settings it has.
	Ownership config.Ownership
	// Manual is true for a touched root that is planned only when someone asks.
	Manual bool
	// Inputs hashes all that the root's plan and review are made from, but for the state.
	Inputs string
	// OnTarget is Inputs as the tip has the root, or "" when it lacks it.
	OnTarget  string
	DependsOn []string
	// Why is empty unless the root is touched.
	Why []Reason
	// Hooks are those of a touched root, with how the source changes them.
	Hooks []rules.Hook
	// Resources are the addresses that a removed root's code declares.
	Resources []string
	// Heirs are the source's roots that have a removed root's state, so
	// that destroying it may destroy what they manage. Moved is true when they all
	// come to it with this source, as in a rename.
	Heirs []string
	Moved bool
}

// Reason is a changed file, and in plain words what it is to a root.
type Reason struct {
	File, Text string
}
