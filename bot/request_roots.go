package bot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// adoptRoots decides which roots the request has, and which of them need a new plan.
func (c change) adoptRoots(v codeSurvey) {
	r := c.request
	if r.Facts.State == forge.Closed {
		c.settleRollbacks()
		c.shelvePlans()
		return
	}
	if r.Obstacle != nil {
		return
	}

	c.settleRollbacks()
	paths := c.rootsIn(v)
	r.Removed = v.removals()
	for _, path := range r.Changed {
		// The request added this root, applied it, and then took it out again.
		_, exists := v.roots[path]
		if _, onTarget := v.gone[path]; !exists && !onTarget && r.Facts.State == forge.Open {
			r.Removed = append(r.Removed, record.Removal{Path: path})
		}
	}
	switch limit := c.opts.Config.Limits.Roots; {
	case len(paths) > limit:
		r.Obstacle = message.TooManyRoots(len(paths), limit)
		return
	case len(paths) > 0 && !r.Trusted():
		r.Obstacle = message.Untrusted(r.Facts)
		return
	case len(paths) > 0 && r.Facts.State == forge.Open && r.Facts.Draft && !c.repo.PlanDrafts && r.Vouched != r.Facts.Head:
		r.Obstacle = message.Draft()
		return
	}

	r.Source = v.source
	c.setRoots(paths)
	for _, root := range c.roots() {
		_, exists := v.roots[root.Path]
		if exists && root.Gone {
			root.Destroy, root.Inputs = false, ""
		}
		root.Gone = !exists
		now := v.root(root.Path)
		if root.Rollback != 0 {
			root.Destroy, now.Inputs = now.OnTarget == "", hashing.Sum("rollback", cmp.Or(now.OnTarget, now.Inputs))
		}
		c.refresh(root, now)
		if v.own != nil && !root.Applied {
			root.Hooks = v.own[root.Path].Hooks
		}
	}
	gate.Sequence(r.Roots, func(path string) []string { return v.root(path).DependsOn })
	c.watch()
}

// rootsIn lists the roots to plan. One that was applied stays, even if a later
// commit no longer touches it: its plan then shows how to undo the apply.
func (c change) rootsIn(v codeSurvey) []string {
	r := c.request
	wanted := slices.Concat(v.touched, r.Asked, r.Changed, c.dependents(v))
	paths := slices.DeleteFunc(v.paths(), func(path string) bool { return !slices.Contains(wanted, path) })
	for _, root := range r.Roots {
		gone, onTarget := v.gone[root.Path]
		destroyed := r.Facts.State == forge.Merged && root.Applied && root.Head == r.Facts.Head
		if root.Destroy && (onTarget && len(gone.Heirs) == 0 || destroyed) || root.Rollback != 0 && onTarget {
			paths = setMember(paths, root.Path, true)
		}
	}
	return paths
}

// dependents lists the roots that depend directly on one whose outputs an apply
// changed. They join the request once that one is done, and then stay.
func (c change) dependents(v codeSurvey) (paths []string) {
	r := c.request
	for _, source := range c.roots() {
		if !slices.Contains(r.NewOutputs, source.Path) {
			continue
		}
		for path, root := range v.roots {
			if slices.Contains(root.DependsOn, source.Path) && (source.Done() || r.Root(path) != nil) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// why says what brings a root into the request.
func (c change) why(root survey.Root) []string {
	reasons := root.Why
	for _, path := range root.DependsOn {
		if len(root.Why) == 0 && slices.Contains(c.request.NewOutputs, path) {
			reasons = append(reasons, survey.Reason{File: path, Text: "a dependency whose outputs were changed"})
		}
	}
	return message.Why(reasons)
}

// setRoots makes paths the request's roots, but keeps any that a run is using.
func (c change) setRoots(paths []string) {
	var kept []*record.Root
	for _, path := range paths {
		root := c.request.Root(path)
		if root == nil {
			root = &record.Root{Path: path}
		}
		kept = append(kept, root)
	}
	for _, root := range c.roots() {
		switch {
		case slices.Contains(paths, root.Path):
		case root.Busy != 0:
			kept = append(kept, root.Root)
		default:
			c.dropPlan(root)
		}
	}
	c.request.Roots = kept
}

// refresh asks for a new plan of a root, unless the one it has is still good.
func (c change) refresh(root gate.Root, now survey.Root) {
	facts := c.request.Facts
	if facts.State == forge.Open || len(root.Why) == 0 {
		root.Why = c.why(now)
	}
	// What others merge later is not this request's to apply.
	finished := facts.State == forge.Merged && root.Head == facts.Head && root.Inputs != "" && root.Done()
	current := root.Inputs != "" && root.Inputs == now.Inputs && !c.overtaken(root)
	// Someone else has applied here since our release, and may have undone our work.
	current = current && (!root.Applied || root.Holder == nil)
	switch {
	case finished:
	case current:
		root.Head, root.Outdated = facts.Head, false
	case root.Busy != 0:
		root.Outdated = true
	default:
		c.replan(root, now.Inputs)
	}
}

func (c change) replan(root gate.Root, inputs string) {
	r := c.request
	previous := root.Previous
	if root.Planned != nil && !root.Failed() {
		previous = root.Plan
		c.tx.DropBundle(root.Plan)
	}
	if root.Applied {
		previous = ""
	}
	r.Plans++
	*root.Root = record.Root{
		Path: root.Path, Wishes: root.Wishes, Destroy: root.Destroy, Gone: root.Gone, Why: root.Why, Hooks: root.Hooks, Unfinished: root.Unfinished, Unsaved: root.Unsaved,
		Plan: c.key(fmt.Sprint(r.Plans)), Previous: previous, Inputs: inputs, Since: time.Now(), Head: r.Facts.Head,
	}
	c.tx.Wake(planQueue, c.key(root.Path))
}

// shelvePlans keeps a closed request's plans for reading only. Reopening it plans again.
func (c change) shelvePlans() {
	var kept []*record.Root
	for _, root := range c.roots() {
		if root.Busy == 0 && root.Inputs != "" {
			c.dropPlan(root)
			root.Inputs = ""
		}
		if root.Planned != nil {
			kept = append(kept, root.Root)
		}
	}
	c.request.Roots = kept
}

func (c change) dropPlan(root gate.Root) {
	if root.Planned != nil {
		c.tx.DropBundle(root.Plan)
		c.setWatching(root.Planned.Locks, false)
	}
}

// roots joins the request's roots with their plans and locks.
func (c change) roots() []gate.Root {
	joined := make([]gate.Root, len(c.request.Roots))
	for i, root := range c.request.Roots {
		joined[i] = gate.Join(c.tx, c.ref, root)
	}
	return joined
}

func (c change) ensureRoot(path string) *record.Root {
	if c.request.Root(path) == nil {
		c.request.Roots = append(c.request.Roots, &record.Root{Path: path})
	}
	return c.request.Root(path)
}

func (c change) wants(root *record.Root) bool {
	now := c.request.Root(root.Path)
	return now != nil && now.Plan == root.Plan
}
