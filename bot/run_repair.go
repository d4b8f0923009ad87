package bot

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// repair carries a repair out. Doing either kind twice does no harm.
func (st *stage) repair(ctx context.Context, run *record.Run) error {
	defer st.clear()
	co, stateLock, failure := st.openState(ctx, run.Repair)
	if failure != nil && co == nil && st.task.Failures < patience {
		return retry.Always(failure)
	}
	if failure == nil {
		var may bool
		if err := st.commit(ctx, func(c change) error { may = c.beginRepair(c.tx.Run(run.Key()), stateLock); return nil }); err != nil || !may {
			return err
		}
		if run.Repair.Untaints() {
			failure = co.Untaint(ctx, run.Repair.Subject)
		} else {
			failure = co.ForceUnlock(ctx, run.Repair.Subject)
		}
	}
	var causes []plan.Diagnostic
	if failure != nil {
		causes = st.diagnose(co, failure)
	}
	return st.commit(ctx, func(c change) error { c.endRepair(c.tx.Run(run.Key()), causes); return nil })
}

func (st *stage) openState(ctx context.Context, repair *record.Repair) (*planner.Checkout, string, error) {
	target, err := read(ctx, st.scope, func(c change) string { return c.request.Facts.Target })
	if err == nil {
		err = st.obtain(ctx, repair.Source, target)
	}
	if err != nil {
		return nil, "", err
	}
	// As a destroy, a root that the source removes is taken from the target.
	co, lock, err := st.planner.Open(ctx, st.job(repair.Source, repair.Root, true))
	if co != nil {
		st.checkouts[repair.Root] = co
	}
	return co, lock, err
}

// beginRepair takes the locks, or refuses the run.
func (c change) beginRepair(run *record.Run, stateLock string) (may bool) {
	if !run.Pending() {
		return false
	}
	locks := []string{record.RootLock(c.ref, run.Repair.Root), stateLock}
	refusals := c.repairBars(run, locks)
	for _, root := range c.roots() {
		if root.Path == run.Repair.Root && root.Planned != nil && !root.Failed() && !slices.Contains(root.Planned.Locks, stateLock) {
			refusals = append(refusals, record.Refusal{
				Reason: "The plan of " + markdown.Code(root.Path) + " is on another state than the reviewed code has.",
				Remedy: "Give the command where the root's backend is left alone, after `/plan ROOT` there.",
			})
		}
	}
	if len(refusals) > 0 {
		c.refuseRun(run, refusals)
		return false
	}
	c.line(run, locks)
	run.Phase, run.Started = record.Preparing, time.Now()
	c.tx.NoteRoot(run, run.Repair.Root)
	return true
}

func (c change) endRepair(run *record.Run, causes []plan.Diagnostic) {
	switch run.Repair.Errors = causes; {
	case !run.Pending():
		return
	case len(causes) > 0:
		c.endRun(run, record.Failed, run.Repair.Command+" "+run.Repair.Subject+": "+causes[0].Summary)
	default:
		for _, name := range run.Locks {
			c.outdateOthers(name)
		}
		if root := c.request.Root(run.Repair.Root); root != nil {
			root.Inputs = ""
		}
		c.request.Rechecked = time.Now()
		c.endRun(run, record.Succeeded, message.Repaired(run.Repair))
	}
	c.logRun(run)
}
