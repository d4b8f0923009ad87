package command

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
	"github.com/planwarden/planwarden/internal/plan/address"
)

func (g Given) run(tx *lifecycle.Tx) record.Run {
	c := g.Comment
	return record.Run{Ref: tx.Ref, ID: c.ID, URL: c.URL, Written: c.Created, Actor: c.Author}
}

func handleApply(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	run := g.run(tx)
	run.Roots = g.Roots
	run.Confirm = g.Confirm
	run.NoBackup = g.NoBackup
	run.Emergency = g.Emergency
	if g.InWindow {
		if refusals := runs.AlreadyWaiting(tx, g.Roots); len(refusals) > 0 {
			return refusals
		}
		run.Schedule = &record.Schedule{}
	}
	runs.Enqueue(tx, run)
	return nil
}

func handleCancel(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	if refusals := g.barredFrom(tx, func(root *record.Root) bool { return claimed(tx, root) }); len(refusals) > 0 {
		return refusals
	}
	by := g.Comment.Author
	stopped := runs.Cancel(tx, by)
	stopped.Plans = plans.Cancel(tx, by.Login)
	if stopped.Waiting+stopped.Running+stopped.Restoring+stopped.Unknown+len(stopped.Plans) == 0 {
		return record.Refuse(record.RefuseNothingToCancel)
	}
	tx.Audit(record.Audit{Actor: by.Login, Comment: g.Comment.ID, Event: record.EventCancel})
	g.reply(tx, record.Reply{Kind: record.ReplyCancelled, Stopped: &stopped})
	return nil
}

// claimed reports whether a run has a root, or is scheduled to apply it.
func claimed(tx *lifecycle.Tx, root *record.Root) bool {
	return root.Reserved() || slices.ContainsFunc(tx.Request().Runs, func(id int64) bool {
		run := tx.Run(id)
		return run.Scheduled() && !root.WasApplied() && (len(run.Roots) == 0 || slices.Contains(run.Roots, root.Path))
	})
}

func handleUntaint(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	parsed, ok := address.Parse(g.Subjects[0])
	if !ok {
		return []record.Refusal{{Kind: record.RefuseNotAnAddress, Subject: g.Subjects[0]}}
	}
	return enqueueRepair(tx, g, record.Repair{Command: record.Untaint, Subject: parsed})
}

func handleForceUnlock(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	return enqueueRepair(tx, g, record.Repair{Command: record.ForceUnlock, Subject: g.Subjects[0]})
}

// enqueueRepair queues a repair. The engine gets the credentials of an apply, so it runs only code that has passed
// the gates: the code that this request applied, or else that of the target branch.
func enqueueRepair(tx *lifecycle.Tx, g Given, repair record.Repair) []record.Refusal {
	root, refusals := rootFor(tx, g)
	if len(refusals) == 0 {
		refusals = g.barredFromRepair(tx, root.Root)
	}
	if len(refusals) > 0 {
		return refusals
	}
	r := tx.Request()
	repair.Root = root.Path
	repair.Source = cmp.Or(r.AppliedFrom[root.Path], record.Source{Tip: r.Source.Tip})
	run := g.run(tx)
	run.Roots = []string{root.Path}
	run.Repair = &repair
	if refusals := runs.RepairRefusals(tx, &run, root.Locks); len(refusals) > 0 {
		return refusals
	}
	runs.Enqueue(tx, run)
	return nil
}

// barredFromRepair returns why the commenter may not repair a root. A repair does not run the request's latest code,
// so it may reach another state than the one that the root's Ownership describes.
func (g Given) barredFromRepair(tx *lifecycle.Tx, root *record.Root) []record.Refusal {
	r, user := tx.Request(), g.Comment.Author
	if _, applied := r.AppliedFrom[root.Path]; applied {
		ownership, recorded := r.AppliedAs[root.Path]
		if !recorded { // Format 1 does not have it.
			ownership = root.Ownership
		}
		return g.Rights.BarredFrom(user, root.Path, ownership, tx.Repo)
	}
	owners := root.Ownership.Or(root.Path).Owners
	keepsState := len(owners) > 0 && owners[0].Name == root.Path
	if !keepsState && len(tx.Repo.Roots) > 0 {
		return []record.Refusal{{Kind: record.RefuseOtherState, Root: root.Path}}
	}
	return g.Rights.BarredFrom(user, root.Path, root.Ownership, tx.Repo)
}
