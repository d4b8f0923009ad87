package bot

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// takeOver deals with a run whose host has let its claim run out.
func (c change) takeOver(run *record.Run) {
	if run.Phase != record.Started {
		return
	}
	step := run.Current()
	if step == nil || step.Phase != record.Started {
		// No engine is at work, so any replica can go on.
		run.Host = c.host
		return
	}
	step.Phase, step.Unfinished = record.Unknown, unfinishedHooks(c.tx.Plan(step.Plan), "")
	c.tx.Wake(orphanQueue(run.Host), run.Key())
	c.conclude(run)
}

// learnLate outdates the plans that were made since a step of unknown outcome was
// released: its engine may have been at work all the while.
func (c change) learnLate(at position) {
	if slices.Contains(c.busyRoots(at.run), at.step.Root) {
		return
	}
	for _, name := range at.plan.Locks {
		c.outdateOthers(name)
	}
	if root := c.request.Root(at.step.Root); root != nil && root.Busy == 0 {
		root.Unsaved = root.Unsaved || at.step.ErroredState != ""
		if c.request.Facts.State == forge.Open || !root.Applied {
			root.Inputs = ""
		}
	}
}

// conclude commits a run's outcome together with all that follows from it.
func (c change) conclude(run *record.Run) {
	phase := record.Succeeded
	for _, step := range run.Steps {
		c.concludeStep(run, step)
		if phase == record.Succeeded && step.Phase != record.Succeeded {
			phase = step.Phase
		}
	}
	if phase == record.Queued {
		phase = record.Interrupted
	}
	if phase == record.Succeeded && run.Phase == record.Started && len(run.Deferred) > 0 && run.Cancelled() {
		phase = record.Interrupted
	}
	if phase == record.Succeeded && run.Phase == record.Started && len(run.Deferred) > 0 {
		// The rest is planned again, and goes on only if it shows what it did before.
		run.Phase, run.Roots = record.Queued, run.Deferred
		c.line(run, nil)
		c.tx.Wake(runQueue, run.Key())
		return
	}
	c.announce(run, phase)
}

func (c change) announce(run *record.Run, phase record.Phase) {
	run.Phase = phase
	if run.DestructiveFailure() && run.Incident == nil {
		c.openIncident(run)
		c.tx.Then(c.opts.Metrics.DestructiveFailure)
	}
	c.endRun(run, phase, message.Trail(run))
	c.logRun(run)
	c.tell(fmt.Sprintf("run:%d:%s", run.ID, phase), message.Outcome(run, c.request.Facts, c.forge.Dialect()))
}

func (c change) concludeStep(run *record.Run, step *record.Step) {
	applied := c.tx.Plan(step.Plan)
	locks, ours := applied.Locks, slices.Contains(c.busyRoots(run), step.Root)
	root := c.request.Root(step.Root)
	if ours && len(step.Unfinished) > 0 {
		root.Unfinished = step.Unfinished
	}
	// Even an apply that fails can have written them.
	if step.Phase != record.Queued && len(applied.Review.Outputs) > 0 {
		c.request.NewOutputs = setMember(c.request.NewOutputs, step.Root, true)
	}
	if step.Phase == record.Unknown {
		// The root's checkout stays the run's, since its engine may be at work there.
		c.hold(locks, true)
		return
	}
	if !ours {
		return
	}
	root.Busy, root.Unsaved = 0, root.Unsaved || step.ErroredState != ""
	if step.Phase == record.Queued {
		return
	}
	if slices.Contains(c.request.Changed, step.Root) {
		c.hold(locks, false)
	}
	c.tx.DropBundle(step.Plan)
	if root.Inputs != "" && applied.Kind != record.Rollback { // Else a /plan came meanwhile, with wishes of its own.
		// After a failure, what was to be forgotten must not become a destroy again. Forgetting twice is harmless.
		if root.Wishes = (record.Wishes{Forget: root.Forget}); step.Phase == record.Succeeded {
			root.Forget = nil
		}
	}
	if step.Phase == record.Succeeded {
		root.Applied, root.Unsettled = true, step.Check.Unsettled()
		root.Hooks, root.Unfinished = nil, nil
	} else {
		root.Inputs = ""
	}
	// A rollback that failed stays on show, so that it can be finished.
	if applied.Kind == record.Rollback && step.Phase == record.Succeeded {
		c.rolledBack(root, locks)
	}
	for _, other := range c.request.Roots {
		if slices.Contains(other.After, step.Root) {
			other.Inputs = ""
		}
	}
}

// unfinishedHooks names the after_apply hooks that an apply owes when it stops
// at a hook, or with "" at the engine. One that stops before the engine owes none.
func unfinishedHooks(p *record.Plan, stoppedAt string) (names []string) {
	reached := stoppedAt == ""
	for _, hook := range p.Review.Hooks {
		if hook.When != config.AfterApply || hook.Dropped {
			continue
		}
		if reached = reached || hook.Name == stoppedAt; reached {
			names = append(names, hook.Name)
		}
	}
	return names
}
