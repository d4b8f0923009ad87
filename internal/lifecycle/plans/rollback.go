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

// settleRollbacks drops the rollbacks that a push or the request's end has
// overtaken, and ends those that turn out to have nothing to do.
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
			reply := record.Reply{Kind: record.ReplyNothingToRollBack, Roots: []string{root.Path}, Target: r.Facts.Target}
			outbox.Comment(tx, name, reply)
			RolledBack(tx, root.Root, root.Locks)
		}
	}
}

func dropRollback(root *record.Root) {
	root.PlanOptions = record.PlanOptions{}
	root.Destroy = false
	root.Invalidate()
}

// RolledBack makes the root one that the request has not applied: its locks are free,
// and its changes are planned anew.
func RolledBack(tx *lifecycle.Tx, root *record.Root, names []string) {
	r := tx.Request()
	dropRollback(root)
	root.Result = ""
	r.Changed = sets.Remove(r.Changed, root.Path)
	delete(r.AppliedFrom, root.Path)
	for _, other := range Roots(tx) {
		if slices.Contains(r.Changed, other.Path) {
			names = sets.Filter(names, func(name string) bool { return !slices.Contains(other.Locks, name) })
		}
	}
	if locks.Release(tx, names) {
		tx.Audit(record.Audit{Event: record.EventRelease, Detail: root.Path + " is rolled back"})
	}
}

// FormerName returns the name under which the target branch has a root's state, if it lacks the root itself.
// A rollback would take such a root for a new one, and destroy all that is in that state.
func FormerName(root survey.Root) string {
	if root.OnTarget != "" || len(root.Ownership.Owners) == 0 {
		return ""
	}
	return root.Ownership.Owners[0].Name
}

// HasAnotherState reports whether the target branch has a root of the same name, with another state. A rollback
// would plan that state, which the request never applied to, on the approvals and appliers of the request's.
func HasAnotherState(root survey.Root) bool {
	o := root.Ownership
	return root.OnTarget != "" && (o.New || len(o.Owners) > 0 && o.Owners[0].Name != o.Root.Name)
}
