package plans

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Roots joins the request's roots with their plans and locks.
func Roots(tx *lifecycle.Tx) []gate.Root { return gate.Join(tx.Records, tx.Ref, tx.Request().Roots) }

// Ensure returns the request's root at a path, and adds it if there is none.
func Ensure(tx *lifecycle.Tx, path string) *record.Root {
	r := tx.Request()
	root := r.Root(path)
	if root == nil {
		root = record.NewRoot(path)
		r.Roots = append(r.Roots, root)
	}
	return root
}

// Update sets the request's roots from its code, and asks for the plans that they lack.
func Update(tx *lifecycle.Tx, code Code) {
	r := tx.Request()
	if r.Closed() {
		settleRollbacks(tx)
		retirePlans(tx)
		return
	}
	if r.Obstacle != nil {
		return
	}
	settleRollbacks(tx)
	for _, path := range r.NewOutputs {
		for _, heir := range heirsOfApplied(r, code, path) {
			r.NewOutputs = sets.Add(r.NewOutputs, heir)
		}
	}
	paths := Chosen(tx, code)
	r.Removed = removals(r, code)
	r.Unplanned = sets.Filter(Manual(code), func(path string) bool { return !slices.Contains(paths, path) })
	r.UnreadVarFiles = wording.AtMost(code.UnreadVarFiles, mostReasons)
	r.Obstacle = obstacle(tx, len(paths))
	if r.Obstacle != nil {
		return
	}

	moved := r.Source != code.Source
	r.Source = code.Source
	r.ServedTarget = r.Facts.Target
	setRoots(tx, paths)
	for _, root := range Roots(tx) {
		refresh(tx, root, code)
		if moved && root.State == record.RootPlanning {
			// The plan stays the same, but the commits that it was asked for on may be gone.
			tx.Records.PutPlanJob(tx.Ref, jobFor(tx, root.Root))
		}
	}
	gate.Sequence(r.Roots, func(path string) []string { return code.Root(path).DependsOn })
	watch(tx)
}

func removals(r *record.Request, code Code) []record.Removal {
	list := code.Removals()
	for _, path := range r.Changed {
		_, exists := code.Roots[path]
		_, onTarget := code.Removed[path]
		if !exists && !onTarget && r.Facts.State == forge.Open && len(heirsOfApplied(r, code, path)) == 0 {
			// The request added this root, applied it, and then took it out again.
			list = append(list, record.Removal{Path: path})
		}
	}
	return list
}

// heirsOfApplied lists the roots that have the state of an applied root, if a later push has taken its name away.
func heirsOfApplied(r *record.Request, code Code, path string) []string {
	if _, exists := code.Roots[path]; exists || r.Facts.State != forge.Open {
		return nil
	}
	ownedThen := func(owner config.RootID) bool { return slices.Contains(r.AppliedAs[path].Owners, owner) }
	return sets.Filter(code.Paths(), func(other string) bool {
		return slices.ContainsFunc(code.Roots[other].Ownership.Owners, ownedThen)
	})
}

// obstacle returns what keeps a request with a number of roots from being planned, or nil.
func obstacle(tx *lifecycle.Tx, roots int) *record.Obstacle {
	r := tx.Request()
	switch limit := tx.Config.Limits.Roots; {
	case roots == 0:
		return nil
	case roots > limit:
		return &record.Obstacle{Kind: record.TooManyRoots, Roots: roots, Limit: limit}
	case !r.Trusted() && r.Facts.Fork:
		return &record.Obstacle{Kind: record.UntrustedFork, Commit: r.Facts.Head}
	case !r.Trusted():
		return &record.Obstacle{Kind: record.UntrustedAuthor, Commit: r.Facts.Head}
	case r.Facts.State == forge.Open && r.Facts.Draft && !tx.Repo.PlanDrafts && r.Vouched != r.Facts.Head:
		return &record.Obstacle{Kind: record.UnplannedDraft}
	}
	return nil
}

// Chosen lists the roots to plan. An applied root stays, even if a later commit no longer touches it: its plan
// then shows how to undo the apply.
func Chosen(tx *lifecycle.Tx, code Code) []string {
	r := tx.Request()
	// After the merge, only a plan shows whether the code and the infrastructure differ.
	merged := r.Facts.State == forge.Merged
	automatic := sets.Filter(code.Touched, func(path string) bool { return merged || !code.Roots[path].Manual })
	wanted := sets.Index(automatic, r.Asked, r.Changed, dependents(tx, code))
	for _, path := range r.Changed {
		for _, heir := range heirsOfApplied(r, code, path) {
			wanted[heir] = true
		}
	}
	paths := sets.Filter(code.Paths(), func(path string) bool { return wanted[path] })
	for _, root := range r.Roots {
		removed, onTarget := code.Removed[root.Path]
		destroyed := merged && root.WasApplied() && root.Head == r.Facts.Head
		if root.Destroy && (onTarget && len(removed.Heirs) == 0 || destroyed) || root.Rollback != 0 && onTarget {
			paths = sets.Add(paths, root.Path)
		}
	}
	return paths
}

// Manual lists the touched roots that are planned only when someone asks.
func Manual(code Code) []string {
	return sets.Filter(code.Touched, func(path string) bool { return code.Roots[path].Manual })
}

// dependents lists the roots that depend directly on a root whose outputs an apply changed. They join the request
// once that root is done, and then stay.
func dependents(tx *lifecycle.Tx, code Code) (paths []string) {
	r := tx.Request()
	if len(r.NewOutputs) == 0 {
		return nil
	}
	for _, source := range Roots(tx) {
		if !slices.Contains(r.NewOutputs, source.Path) {
			continue
		}
		for path, root := range code.Roots {
			if slices.Contains(root.DependsOn, source.Path) && (source.Done() || r.Root(path) != nil) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// setRoots makes paths the request's roots, but keeps any that a run is using.
func setRoots(tx *lifecycle.Tx, paths []string) {
	wanted := sets.Index(paths)
	existing := map[string]*record.Root{}
	var reserved []*record.Root
	for _, root := range Roots(tx) {
		switch {
		case wanted[root.Path]:
			existing[root.Path] = root.Root
		case root.Reserved():
			reserved = append(reserved, root.Root)
		default:
			discardPlan(tx, root)
		}
	}
	var roots []*record.Root
	for _, path := range paths {
		if existing[path] == nil {
			existing[path] = record.NewRoot(path)
		}
		roots = append(roots, existing[path])
	}
	tx.Request().Roots = append(roots, reserved...)
}

// retirePlans keeps a closed request's plans for reading only. If the request is reopened, it is planned again.
func retirePlans(tx *lifecycle.Tx) {
	var kept []*record.Root
	for _, root := range Roots(tx) {
		if !root.Reserved() {
			discardPlan(tx, root)
			root.Invalidate()
		}
		if root.Planned != nil {
			kept = append(kept, root.Root)
		}
	}
	tx.Request().Roots = kept
}

// discardPlan ends all work on a root's plan, which will not be applied.
func discardPlan(tx *lifecycle.Tx, root gate.Root) {
	tx.Records.DropPlanJob(tx.Ref, root.Path)
	if root.Plan != "" {
		tx.Records.DropBundle(root.Plan)
	}
	locks.Watch(tx, root.Locks, false)
}

// watch makes the request a watcher of the locks of its unfinished roots.
func watch(tx *lifecycle.Tx) {
	roots := Roots(tx)
	matters := map[string]bool{}
	for _, root := range roots {
		for _, name := range root.Locks {
			matters[name] = matters[name] || root.State != record.RootFinished
		}
	}
	for name, watching := range matters {
		locks.Watch(tx, []string{name}, watching)
	}
}
