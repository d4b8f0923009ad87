package bot

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// cancelOrder stops the request's runs and plans, on whichever replica they are.
func (c change) cancelOrder(o order) []record.Refusal {
	var stopped message.Stopped
	// A run whose outcome is unknown has ended, though its engine may not have.
	ids := setMember(slices.Clone(c.request.Runs), c.request.LastRun, true)
	for _, root := range c.request.Roots {
		ids = setMember(ids, root.Busy, true)
	}
	for _, id := range ids {
		switch run := c.run(id); {
		case run.Repair != nil && run.Phase == record.Preparing:
			// It is over in a moment, and may have taken effect.
		case run.Pending():
			stopped.Waiting++
			c.cancelPending(run, o.comment.Author)
		case run.Phase == record.Started || run.Phase == record.Unknown:
			if run.Phase == record.Started {
				stopped.Running++
			} else {
				stopped.Unknown++
			}
			run.CancelledBy = cmp.Or(run.CancelledBy, o.comment.Author)
			c.replyTo(run)
		}
	}
	for _, root := range c.roots() {
		if root.Plan != "" && root.Planned == nil {
			stopped.Plans = append(stopped.Plans, root.Path)
			c.cancelPlan(root.Root, o.comment.Author)
		}
	}
	if stopped.Waiting+stopped.Running+stopped.Unknown+len(stopped.Plans) == 0 {
		return []record.Refusal{{Reason: "No apply or plan of this " + c.forge.Dialect().Noun + " is running or waiting.", Remedy: "If another one is in the way, comment `/cancel` there."}}
	}
	c.audit(o.comment.Author, o.comment.ID, record.EventCancel, "")
	c.reply(o.comment.ID, message.Cancelled(stopped))
	return nil
}

func (c change) cancelPending(run *record.Run, by forge.User) {
	run.CancelledBy = by
	c.freeRoots(run)
	if len(run.Steps) == 0 {
		c.endRun(run, record.Cancelled, "by "+by.Login)
		return
	}
	c.refuseRun(run, []record.Refusal{{Reason: markdown.Code(by.Login) + " cancelled the rest."}})
}

// cancelPlan gives a plan its outcome, at which whoever is making it stops.
func (c change) cancelPlan(root *record.Root, by forge.User) {
	p := c.job(c.request.Source, root.Path, root.Destroy).Blank()
	p.ID, p.Inputs, p.Locks = root.Plan, root.Inputs, []string{record.RootLock(c.ref, root.Path)}
	p.Errors = []plan.Diagnostic{{Summary: "The plan was cancelled by " + by.Login, Detail: "Comment /plan to make it again."}}
	c.tx.AddPlan(p, nil)
}
