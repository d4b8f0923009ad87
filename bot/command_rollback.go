package bot

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// rollbackOrder has the roots that were applied from here planned on the target's code.
func (c change) rollbackOrder(o order, v codeSurvey) []record.Refusal {
	r, noun := c.request, c.forge.Dialect().Noun
	if r.Facts.State == forge.Merged {
		return c.revertOrder(o)
	}
	if refusals := c.plannable(); len(refusals) > 0 {
		return refusals
	}
	if len(r.Changed) == 0 {
		return []record.Refusal{{Reason: "Nothing of this " + noun + " is applied, so there is nothing to roll back.", Remedy: "To give it up, close it."}}
	}
	paths, mistake := command.Resolve(o.Roots, r.Changed)
	if mistake != "" {
		return []record.Refusal{{Reason: mistake, Remedy: "Only a root that was applied from here can be rolled back."}}
	}
	if len(paths) == 0 {
		paths = r.Changed
	}
	for _, path := range paths {
		switch root := r.Root(path); {
		case v.root(path).Inputs == "":
			return []record.Refusal{{Reason: "Neither this branch nor its target has the code of " + markdown.Code(path) + ".", Remedy: "Push that code again, then comment `/rollback`."}}
		case root != nil && root.Busy != 0:
			return []record.Refusal{{Reason: "An apply of " + markdown.Code(path) + " may be running.", Remedy: "Wait for its outcome or `/cancel` it, then comment `/rollback` again."}}
		}
	}
	for _, path := range paths {
		root := c.ensureRoot(path)
		root.Inputs, root.Head, root.Wishes = "", r.Facts.Head, record.Wishes{Rollback: o.comment.ID}
	}
	c.reply(o.comment.ID, message.RollingBack(paths, r.Facts.Target))
	return nil
}

// settleRollbacks drops the rollbacks that a push or the request's end has
// overtaken, and ends those that turn out to have nothing to do.
func (c change) settleRollbacks() {
	facts := c.request.Facts
	for _, root := range c.roots() {
		waits := slices.ContainsFunc(root.After, func(path string) bool { other := c.request.Root(path); return other != nil && other.Rollback != 0 })
		switch {
		case root.Rollback == 0 || root.Busy != 0:
		case facts.State != forge.Open || root.Head != facts.Head:
			dropRollback(root.Root)
		case root.Inputs != "" && root.Done() && !waits:
			name := fmt.Sprint("rolled-back:", root.Rollback, ":", hashing.Sum(root.Path)[:8])
			c.say(name, message.NothingToRollBack(root.Path, facts.Target))
			c.rolledBack(root.Root, root.Planned.Locks)
		}
	}
}

func dropRollback(root *record.Root) {
	root.Wishes, root.Destroy, root.Inputs = record.Wishes{}, false, ""
}

// rolledBack makes the root one that the request has not applied: it is free, and its changes are planned anew.
func (c change) rolledBack(root *record.Root, locks []string) {
	r := c.request
	dropRollback(root)
	root.Applied, r.Changed = false, setMember(r.Changed, root.Path, false)
	delete(r.AppliedFrom, root.Path)
	for _, other := range c.roots() {
		if slices.Contains(r.Changed, other.Path) {
			locks = slices.DeleteFunc(slices.Clone(locks), func(name string) bool { return slices.Contains(other.LocksIn(c.ref), name) })
		}
	}
	if c.endHolds(locks, false) {
		c.audit(forge.User{}, 0, record.EventRelease, root.Path+" is rolled back")
	}
}
