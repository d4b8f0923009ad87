package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// choose returns the named roots, or all, that have something left to apply.
func (f Facts) choose() ([]Root, *record.Refusal) {
	named, mistake := command.Resolve(f.Run.Roots, f.Request.Paths())
	if mistake != "" {
		return nil, &record.Refusal{Reason: mistake, Remedy: "A root that the summary does not list needs `/plan ROOT` first."}
	}
	for _, path := range named {
		if !slices.ContainsFunc(f.Roots, func(r Root) bool { return r.Path == path }) {
			return nil, &record.Refusal{Reason: markdown.Code(path) + " is no part of the rollback on show.", Remedy: "Apply the rollback first, or drop it with `/plan`."}
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(f.Roots), func(r Root) bool {
		return r.Done() || len(named) > 0 && !slices.Contains(named, r.Path)
	})
	switch {
	case len(f.Roots) == 0:
		return nil, &record.Refusal{Reason: "There is nothing to apply: this " + f.Dialect.Noun + " touches no root.", Remedy: "To plan one all the same, comment `/plan ROOT`."}
	case len(chosen) == 0:
		return nil, &record.Refusal{Reason: "There is nothing to apply: each plan is applied already or has no changes.", Remedy: "To look again, comment `/plan`."}
	}
	return chosen, nil
}

func (f Facts) wait(chosen []Root) string {
	var planning []string
	for _, root := range chosen {
		if root.Busy != 0 && root.Busy != f.Run.ID {
			return "an earlier apply of " + markdown.Code(root.Path) + " in this " + f.Dialect.Noun
		}
	}
	for _, root := range f.Roots {
		// A root that a chosen one comes after may turn out to have nothing to apply.
		needed := slices.ContainsFunc(chosen, func(r Root) bool { return r.Path == root.Path || slices.Contains(r.After, root.Path) })
		if needed && (root.Planned == nil || root.Outdated) {
			planning = append(planning, root.Path)
		}
	}
	switch {
	case len(planning) > 0:
		return "the plan of " + markdown.Codes(planning)
	case f.Merge.Checking && !f.Impatient:
		return "the forge to tell whether this " + f.Dialect.Noun + " can be merged"
	}
	return ""
}

func (f Facts) dependencies(chosen []Root) (refusals []record.Refusal) {
	for _, root := range chosen {
		for _, path := range f.unappliedDependencies(root) {
			if !slices.ContainsFunc(chosen, func(r Root) bool { return r.Path == path }) {
				refusals = append(refusals, refuse(markdown.Code(root.Path)+" comes after "+markdown.Code(path)+", which is not applied.", "Apply that root first.")...)
			}
		}
	}
	return refusals
}

func (f Facts) unappliedDependencies(root Root) (paths []string) {
	for _, other := range f.Roots {
		if !other.Done() && slices.Contains(root.After, other.Path) {
			paths = append(paths, other.Path)
		}
	}
	return paths
}
