package message

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// mostNamed is how many roots an /apply in the summary may name.
const mostNamed = 20

// next says what people should do now.
func (v Summarizer) next() string {
	v.Roots = gate.Selectable(v.Roots)
	stuck := v.Where(v.stuck)
	unsaved := v.Where(v.ownUnsaved)
	held := v.Where(func(r gate.Root) bool { return r.Hold != nil && !r.Done() })
	ready := v.Where(func(r gate.Root) bool { return !r.Done() && !v.stuck(r) && r.Hold == nil })
	partial := v.Partial()
	emptyTargets := sets.Filter(partial, gate.Root.Empty)
	switch {
	case v.Request.Closed():
		return ""
	case v.Applying():
		return "wait for the apply to end"
	case v.Planning():
		return "wait for the plan"
	case len(unsaved) > 0:
		return "push the state that the failed apply could not save for " + codes(unsaved) +
			", as its reply says, then comment `/plan`"
	case len(stuck) > 0:
		return "fix the problem in " + codes(stuck) + ", then push or comment `/plan`" + v.orWaive(stuck) +
			v.meanwhile(ready)
	case len(held) > 0:
		return v.afterHold(*held[0].Hold, ready)
	case len(v.Scheduled) > 0:
		return v.afterScheduling()
	case len(emptyTargets) > 0:
		return "the targets in " + codes(emptyTargets) + " have no changes: comment `/plan` for the full plan"
	case len(partial) > 0:
		return v.howToApply(ready, false) + ". The full plan of " + codes(partial) + " follows"
	case len(ready) > 0:
		return v.howToApply(ready, false)
	case len(v.Request.Unplanned) > 0:
		return "comment `/plan` to plan " + markdown.Codes(v.Request.Unplanned)
	}
	return v.afterApply()
}

func codes(roots []gate.Root) string { return markdown.Codes(gate.Paths(roots)) }

// stuck reports whether a root needs a person's action. A failed or mocked plan does not count while the root waits
// for a dependency, because applying the dependency may fix it.
func (v Summarizer) stuck(r gate.Root) bool {
	return (r.Failed() || r.Mocked()) && !v.deferred(r) || !r.WasApplied() && r.Blocked() && !v.heldByAnother(r)
}

// deferred reports whether a root depends on another root that is not applied yet.
func (v Summarizer) deferred(root gate.Root) bool {
	awaited := func(r gate.Root) bool { return slices.Contains(root.After, r.Path) && !r.Done() }
	return len(root.After) > 0 && v.Any(awaited)
}

func (v Summarizer) afterHold(hold record.Hold, ready []gate.Root) string {
	holder := v.link(hold.By)
	switch hold.Kind {
	case record.HoldUnknown:
		return "make sure that the apply of " + holder + " has stopped, then " + v.howToRelease(hold.By)
	case record.HoldUnsaved:
		return "push the state that the apply of " + holder + " could not save, then " + v.howToRelease(hold.By)
	case record.HoldApplying:
		return "wait for the apply of " + holder + " to end, and for it to be merged; this " + v.Dialect.Noun +
			" is then planned again" + v.meanwhile(ready)
	}
	return "wait for " + holder + " to be merged, closed or released; this " + v.Dialect.Noun +
		" is then planned again" + v.meanwhile(ready)
}

// afterApply is the next step when nothing is left to apply.
func (v Summarizer) afterApply() string {
	switch {
	case v.Request.Facts.State == forge.Merged:
		return ""
	case v.Failed() && v.Last.Phase == record.Unknown:
		return "check what the apply did, then push a commit to clear its status"
	case v.Failed():
		return "check what the failed apply did, then comment `/plan` to clear its status"
	case len(v.Masked()) > 0:
		return "there is nothing to destroy in " + codes(v.Masked()) +
			": remove its code, or comment `/plan` to plan that code"
	case len(v.DestroyedWithCode()) > 0:
		return "remove the code of " + codes(v.DestroyedWithCode()) +
			", or a later plan creates it all again; then merge"
	case len(v.Request.Holds) > 0 && len(v.Request.Changed) > 0:
		return "merge. Until then, no other " + v.Dialect.Noun + " can apply to " + markdown.Codes(v.Request.Changed)
	}
	return "merge; there is nothing to apply"
}

func (v Summarizer) meanwhile(ready []gate.Root) string {
	ready = sets.Filter(ready, func(r gate.Root) bool { return !v.deferred(r) })
	if len(ready) == 0 || len(ready) > mostNamed {
		return ""
	}
	return ". For the rest: " + v.howToApply(ready, true)
}

func (v Summarizer) howToApply(roots []gate.Root, named bool) string {
	var first, names []string
	if v.Request.Facts.Draft && v.Request.Facts.State == forge.Open {
		first = append(first, "mark as ready")
	}
	if lacking := v.ApprovalsLacking(roots); lacking > 0 {
		approvals := wording.Count(lacking, "approval")
		if lacking < gate.ApprovalsRequired(v.Repo, roots) {
			approvals = wording.Count(lacking, "more approval")
		}
		if v.Failed() {
			// The Git host still shows the approval of the plan that failed.
			approvals += " of this new plan"
		}
		first = append(first, approvals)
	}
	changeFirst, changeLimit := v.changeSteps(roots)
	if changeFirst != "" {
		first = append(first, changeFirst)
	}
	if named {
		names = gate.Paths(roots)
	}
	fingerprint := gate.Fingerprint(roots)
	line := markdown.Code(applyLine(names, fingerprint))
	onMerge := v.AppliesOnMerge() && !named && roots[0].Rollback == 0 && len(v.Partial()) == 0
	if onMerge && fingerprint == "" {
		line = "merge, which applies it"
	} else if onMerge {
		first = append(first, "merge")
	}
	if changeLimit != "" {
		line += "; " + changeLimit
	}
	if limits := Limits(v.Limits(roots)); limits != "" {
		line += "; " + limits
	}
	if len(first) == 0 {
		return line
	}
	return strings.Join(first, ", ") + ", then " + line
}
