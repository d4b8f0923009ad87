package bot

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// repairOrder queues an /untaint or a /force-unlock. The engine then gets the
// credentials of an apply, so it runs code that has passed the gates: what this
// request applied, or else the target's.
func (c change) repairOrder(o order) []record.Refusal {
	root, refusals := c.rootFor(o)
	if len(refusals) > 0 {
		return refusals
	}
	subject := o.Subjects[0]
	if parsed, ok := address.Parse(subject); o.Name == command.Untaint && !ok {
		return notAnAddress(subject)
	} else if o.Name == command.Untaint {
		subject = parsed
	}
	run := record.Run{
		ID: o.comment.ID, URL: o.comment.URL, Written: o.comment.Created, Actor: o.comment.Author, Roots: []string{root.Path},
		Repair: &record.Repair{
			Command: string(o.Name), Subject: subject, Root: root.Path,
			Source: cmp.Or(c.request.AppliedFrom[root.Path], record.Source{Tip: c.request.Source.Tip}),
		},
	}
	if refusals := c.repairBars(&run, root.LocksIn(c.ref)); len(refusals) > 0 {
		return refusals
	}
	c.enqueue(run)
	return nil
}

// repairBars lists why a state may not be touched now. A repair waits for
// nobody: by the time that an apply is over, it may be the wrong thing to do.
func (c change) repairBars(run *record.Run, locks []string) []record.Refusal {
	root := markdown.Code(run.Repair.Root)
	for _, name := range slices.DeleteFunc(slices.Clone(locks), record.IsGroupLock) {
		switch lock := c.tx.Lock(name); {
		case len(lock.Line) > 0 && lock.Line[0] != record.RunKey(c.ref, run.ID):
			ahead := c.tx.Run(lock.Line[0])
			return []record.Refusal{{
				Reason: root + " is in use by " + message.Ahead(ahead, c.tx.Request(ahead.Ref).Facts, c.forge.Dialect()) + ".",
				Remedy: "Wait for its outcome or `/cancel` it, then ask again.",
			}}
		case lock.Holder != nil && lock.Holder.Unknown:
			return []record.Refusal{gate.Held(root, lock.Holder)}
		case lock.Stops(c.ref) && run.Repair.Untaints():
			return []record.Refusal{{Reason: root + " is held by " + markdown.Link(lock.Holder.Name, lock.Holder.URL) + ".", Remedy: "Give the command there."}}
		}
	}
	return nil
}
