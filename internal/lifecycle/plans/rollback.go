package plans

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/locks"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// settleRollbacks drops the rollbacks that are outdated by a push or by the request's end, and completes
// those that have nothing to do.
func settleRollbacks(tx *lifecycle.Tx) {
	r := tx.Request()
	rollsBack := func(path string) bool { return r.Root(path) != nil && r.Root(path).Rollback != 0 }
	for _, root := range Roots(tx) {
		switch {
		case root.Rollback == 0 || root.Reserved():
		case r.Facts.State != forge.Open || root.Head != r.Facts.Head:
			dropRollback(root.Root)
		case root.Done() && !slices.ContainsFunc(root.After, rollsBack):
			name := fmt.Sprint("rolled-back:", root.Rollback, ":", hashing.Sum(root.Path)[:8])
			outbox.Comment(tx, name, record.Reply{
				Kind: record.ReplyNothingToRollBack, Roots: []string{root.Path}, Target: r.Facts.Target,
			})
			RolledBack(tx, root.Root, root.Locks)
		}
	}
}

func dropRollback(root *record.Root) {
	root.PlanOptions = record.PlanOptions{}
	root.Destroy = false
	root.Invalidate()
}

// RolledBack marks a root as no longer applied by the request. It frees the root's locks, and plans its changes again.
func RolledBack(tx *lifecycle.Tx, root *record.Root, names []string) {
	r := tx.Request()
	dropRollback(root)
	root.Result = ""
	r.Changed = sets.Remove(r.Changed, root.Path)
	delete(r.AppliedFrom, root.Path)
	delete(r.AppliedAs, root.Path)
	for _, other := range Roots(tx) {
		if slices.Contains(r.Changed, other.Path) {
			names = sets.Filter(names, func(name string) bool { return !slices.Contains(other.Locks, name) })
		}
	}
	if locks.Release(tx, names) {
		tx.Audit(record.Audit{Event: record.EventRelease, Detail: root.Path + " is rolled back"})
	}
}

// FormerName returns the name of the root that has this root's state on the target branch, if that branch lacks
// the root itself. A rollback would treat such a root as new, and destroy everything in that state.
func FormerName(root survey.Root) string {
	if root.OnTarget != "" || len(root.Ownership.Owners) == 0 {
		return ""
	}
	return root.Ownership.Owners[0].Name
}

// HasAnotherState reports whether the target branch has a root with the same name, but another state. A rollback
// would plan that state, which the request never changed, with the approvals and appliers of the request's state.
func HasAnotherState(root survey.Root) bool {
	o := root.Ownership
	return root.OnTarget != "" && (o.New || len(o.Owners) > 0 && o.Owners[0].Name != o.Root.Name)
}
