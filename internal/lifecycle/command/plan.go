package command

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

func handlePlan(tx *lifecycle.Tx, g Given, seen Reading) []record.Refusal {
	r := tx.Request()
	if refusals := gate.RequestRefusals(r); len(refusals) > 0 {
		return refusals
	}
	// A /plan vouches for the commit that its author has seen, and not for a commit that was pushed since.
	if !r.Trusted() && seen.Pushed {
		return []record.Refusal{{Kind: record.RefuseUnreadCommit, Subject: r.Facts.Head}}
	}
	paths, refusals := planTargets(tx, g.Command, seen.Code)
	if len(refusals) > 0 {
		return refusals
	}

	r.Vouched = r.Facts.Head
	r.Rechecked = tx.Now()
	for _, path := range paths {
		if len(g.Roots) > 0 || seen.Code.Roots[path].Manual {
			r.Asked = sets.Add(r.Asked, path)
		}
		_, removed := seen.Code.Removed[path]
		root := plans.Ensure(tx, path)
		root.PlanOptions = record.PlanOptions{Replace: g.Replace, Target: g.Target}
		root.Destroy = g.Destroy || removed
		root.Invalidate()
	}
	if !g.precedesFailure(tx) {
		locks.ClearUnsaved(tx, func(root string) bool { return slices.Contains(paths, root) })
	}
	return nil
}

// planTargets returns the roots that a /plan is about.
func planTargets(tx *lifecycle.Tx, cmd Command, code plans.Code) ([]string, []record.Refusal) {
	known := slices.Concat(code.Paths(), code.RemovedPaths())
	paths, refusals := gate.Resolve(cmd.Roots, known, record.RefuseUnknownRoot)
	if len(refusals) > 0 {
		return nil, refusals
	}
	for _, path := range paths {
		switch root, removed := code.Removed[path]; {
		case len(root.Heirs) > 0 && cmd.Destroy:
			return nil, []record.Refusal{{Kind: record.RefuseSharedDestroy, Root: path, Roots: root.Heirs}}
		case len(root.Heirs) > 0:
			return nil, []record.Refusal{{Kind: record.RefuseRootMoved, Root: path, Roots: root.Heirs}}
		case removed && !cmd.Destroy:
			return nil, []record.Refusal{{Kind: record.RefuseRootRemoved, Root: path}}
		}
	}
	if len(paths) == 0 {
		paths = plans.Chosen(tx, code)
		for _, path := range plans.Manual(code) {
			paths = sets.Add(paths, path)
		}
	}
	switch {
	case cmd.Destroy && len(cmd.Roots) == 0:
		return nil, record.Refuse(record.RefuseDestroyNeedsRoot)
	case len(paths) == 0:
		return nil, record.Refuse(record.RefuseTouchesNoRoot)
	case len(cmd.Replace) > 0 && len(paths) > 1:
		return nil, []record.Refusal{{Kind: record.RefuseReplaceNeedsRoot, Roots: paths}}
	case len(cmd.Target) > 0 && len(paths) > 1:
		return nil, []record.Refusal{{Kind: record.RefuseTargetNeedsRoot, Roots: paths}}
	}
	return paths, nil
}

// specialPlanRefusals lists why a command cannot ask for a special plan now.
func specialPlanRefusals(r *record.Request) []record.Refusal {
	if refusals := gate.RequestRefusals(r); len(refusals) > 0 || r.Trusted() {
		return refusals
	}
	return record.Refuse(record.RefuseUnvouched)
}
