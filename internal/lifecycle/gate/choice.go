package gate

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Resolve matches the root names in a command against the known roots. A name that matches no root, or several, is
// refused with the given kind.
func Resolve(named, known []string, kind record.RefusalKind) (roots []string, refusals []record.Refusal) {
	for _, name := range named {
		clean := path.Clean(strings.TrimSuffix(name, ","))
		matches := []string{clean}
		if !slices.Contains(known, clean) {
			// Unicode has two encodings of an accented letter, and both look the same.
			typed := norm.NFC.String(clean)
			matches = sets.Filter(known, func(k string) bool { return strings.EqualFold(norm.NFC.String(k), typed) })
		}
		if len(matches) != 1 {
			return nil, []record.Refusal{{Kind: kind, Subject: name, Roots: known}}
		}
		roots = sets.Add(roots, matches[0])
	}
	return roots, nil
}

// choose returns the roots that have something left to apply: among the named roots, or among all
// if the command names none.
func (f Facts) choose() ([]Root, []record.Refusal) {
	named, refusals := Resolve(f.Run.Roots, f.Request.Paths(), record.RefuseUnlistedRoot)
	if len(refusals) > 0 {
		return nil, refusals
	}
	inPlay := sets.Index(Paths(f.Roots))
	for _, path := range named {
		if !inPlay[path] {
			return nil, []record.Refusal{{Kind: record.RefuseOutsideRollback, Root: path}}
		}
	}
	chosen := sets.Filter(f.Roots, func(r Root) bool {
		return !r.Done() && (len(named) == 0 || slices.Contains(named, r.Path))
	})
	switch {
	case len(chosen) == 0 && len(named) == 0 && len(f.Request.Unplanned) > 0:
		return nil, []record.Refusal{{Kind: record.RefuseUnplanned, Roots: f.Request.Unplanned}}
	case len(f.Roots) == 0:
		return nil, record.Refuse(record.RefuseNoRootToApply)
	case len(chosen) == 0:
		return nil, record.Refuse(record.RefuseNothingToApply)
	}
	return chosen, nil
}

func (f Facts) wait(chosen []Root) *record.Wait {
	needed := sets.Index(Paths(chosen))
	for _, root := range chosen {
		if root.Reserved() && root.Run != f.Run.ID {
			return &record.Wait{Kind: record.WaitEarlierApply, Roots: []string{root.Path}}
		}
		// A dependency of a chosen root is needed too: its plan may show that it has nothing to apply.
		for _, path := range root.After {
			needed[path] = true
		}
	}
	planning := sets.Filter(f.Roots, func(r Root) bool { return needed[r.Path] && r.AwaitsPlan() })
	switch {
	case len(planning) > 0:
		return &record.Wait{Kind: record.WaitPlan, Roots: Paths(planning)}
	case f.awaitsMergeability():
		return &record.Wait{Kind: record.WaitMergeability}
	}
	return nil
}

func (f Facts) dependencies(chosen []Root) (refusals []record.Refusal) {
	included := sets.Index(Paths(chosen))
	for _, root := range chosen {
		for _, path := range f.unappliedDependencies(root) {
			if !included[path] {
				refusal := record.Refusal{Kind: record.RefuseDependency, Root: root.Path, Subject: path}
				refusals = append(refusals, refusal)
			}
		}
	}
	return refusals
}

func (f Facts) unappliedDependencies(root Root) []string {
	if len(root.After) == 0 {
		return nil
	}
	return Paths(sets.Filter(f.Roots, func(r Root) bool { return slices.Contains(root.After, r.Path) && !r.Done() }))
}
