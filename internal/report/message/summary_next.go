package message

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// next says what people should do now.
func (v View) next() string {
	facts := v.Request.Facts
	v.Roots = gate.InPlay(v.Roots)
	// What a root comes after may be all that stops it.
	isStuck := func(r gate.Root) bool {
		return (r.Failed() || r.Mocked()) && !v.deferred(r) || !r.Applied && r.Blocked()
	}
	stuck, unsaved := v.where(isStuck), v.where(func(r gate.Root) bool { return r.Unsaved })
	held := v.where(func(r gate.Root) bool { return r.Holder != nil && !r.Done() })
	ready := v.where(func(r gate.Root) bool { return !r.Done() && !isStuck(r) && r.Holder == nil })
	switch {
	case facts.State == forge.Closed:
		return ""
	case v.applying():
		return "wait for the apply to end"
	case v.Planning():
		return "wait for the plan"
	case len(unsaved) > 0:
		return "push the state that the failed apply could not save for " + markdown.Codes(paths(unsaved)) + ", as its reply says, then comment `/plan`"
	case len(stuck) > 0:
		return "resolve what stops " + markdown.Codes(paths(stuck)) + ", then push or comment `/plan`" + v.meanwhile(ready)
	case len(held) > 0 && held[0].Holder.Unknown:
		return "make sure that the apply of " + markdown.Link(held[0].Holder.Name, held[0].Holder.URL) + " has stopped, then comment `/release` there"
	case len(held) > 0 && held[0].Holder.Unsaved:
		return "push the state that the apply of " + markdown.Link(held[0].Holder.Name, held[0].Holder.URL) + " could not save, then comment `/release` there"
	case len(held) > 0:
		return "wait for " + markdown.Link(held[0].Holder.Name, held[0].Holder.URL) + " to be merged, closed or released; this is then planned again" + v.meanwhile(ready)
	case len(ready) > 0:
		return v.howToApply(ready, false)
	case facts.State == forge.Merged:
		return ""
	case v.failed() && v.Last.Phase == record.Unknown:
		return "check what the apply did, then push a commit to clear its status"
	case v.failed():
		return "check what the failed apply did, then comment `/plan` to clear its status"
	case len(v.masked()) > 0:
		return "there is nothing to destroy in " + markdown.Codes(paths(v.masked())) + ": remove its code, or comment `/plan` to plan that"
	case len(v.unbuilt()) > 0:
		return "remove the code of " + markdown.Codes(paths(v.unbuilt())) + ", or a later plan creates it all again; then merge"
	case len(v.Request.Holds) > 0:
		return "merge. Until then, no other " + v.Dialect.Noun + " can apply to " + markdown.Codes(v.Request.Changed)
	}
	return "merge; there is nothing to apply"
}

func (v View) deferred(root gate.Root) bool {
	return slices.ContainsFunc(v.Unapplied(), func(other gate.Root) bool { return slices.Contains(root.After, other.Path) })
}

func (v View) meanwhile(ready []gate.Root) string {
	ready = slices.DeleteFunc(ready, v.deferred)
	if len(ready) == 0 || len(ready) > 20 {
		return ""
	}
	return ". For the rest: " + v.howToApply(ready, true)
}

func (v View) howToApply(roots []gate.Root, named bool) string {
	var first, names []string
	if v.Request.Facts.Draft && v.Request.Facts.State == forge.Open {
		first = append(first, "mark as ready")
	}
	if v.Repo.Approvals > 0 {
		approvals := wording.Count(v.Repo.Approvals, "approval")
		if v.failed() {
			// The forge still shows the approval of the plan that failed.
			approvals += " of this new plan"
		}
		first = append(first, approvals)
	}
	if named {
		names = paths(roots)
	}
	line := markdown.Code(command.ApplyLine(names, gate.Fingerprint(roots)))
	onMerge := v.appliesOnMerge() && !named && roots[0].Rollback == 0
	if onMerge && gate.Fingerprint(roots) == "" {
		line = "merge, which applies it"
	} else if onMerge {
		first = append(first, "merge")
	}
	if closed := gate.Closed(v.Repo, v.Freezes, roots, v.Now); closed != "" {
		line += "; " + closed
	}
	if len(first) == 0 {
		return line
	}
	return strings.Join(slices.Concat(first, []string{"then " + line}), ", ")
}
