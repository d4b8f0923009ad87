// Package survey describes which root modules a commit has, and which of them a change affects.
package survey

import (
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/rules"
)

// Survey compares the roots of a source, which is the code to plan, with those at the tip of the target branch. Callers
// share a Survey, and must not modify it. Roots are listed and keyed by name.
type Survey struct {
	// Roots holds every root of the source, whether it is affected or not.
	Roots map[string]Root
	// Touched lists the affected roots, whose inputs differ from those on the target branch, in dependency order.
	Touched []string
	// Removed holds the roots that only the target branch has, as they are on that branch.
	Removed map[string]Root
	// UnreadVarFiles are the changed var files that no root reads.
	UnreadVarFiles []string
}

// Root is a root in a survey.
type Root struct {
	// Folder is relative to the top of the repository, which is ".".
	Folder string
	// Workspace is "" unless the settings name one.
	Workspace string
	// Ownership says which settings of the server's configuration apply to the root.
	Ownership config.Ownership
	// Manual is true for an affected root that is planned only after a /plan command.
	Manual bool
	// Inputs hashes everything that the root's plan and review depend on, except the state.
	Inputs string
	// OnTarget is the root's Inputs on the target branch, or "" if that branch does not have the root.
	OnTarget  string
	DependsOn []string
	// Why lists the changed files that affect the root.
	Why []Reason
	// Hooks are an affected root's hooks, with the changes that the source makes to them.
	Hooks []rules.Hook
	// Resources are the addresses that a removed root's code declares.
	Resources []string
	// Heirs are the source's roots that use a removed root's state. Destroying the removed root may destroy their
	// resources. Moved is true if all of them start to use that state in this source, as in a rename.
	Heirs []string
	Moved bool
}

// Reason is a changed file, and a text for users that says why it affects a root.
type Reason struct {
	File, Text string
}
