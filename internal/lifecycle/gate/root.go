package gate

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// Root is a root of the request, with its plan and what its locks say.
type Root struct {
	*record.Root
	// Planned is nil while the plan is being made.
	Planned *record.Plan
	// Locks are the locks that an apply of the root takes, as far as they are known.
	Locks []string
	// Missing lists the resources that are missing from its state.
	Missing []record.Missing
	// Waived are the waivers that count for the root's plan. Their findings no longer block in Planned.
	Waived []record.Waiver
	// Hold, unless nil, keeps this request from applying the root.
	Hold *record.Hold
	// Overtaken is true when another request has changed the root's state since its plan was asked for.
	Overtaken bool
	// Unreliable is true while another request is changing the state or may be, or the backend
	// lacks the result of an apply.
	Unreliable bool
	// Contended is true while another run has the lock of the root or its state. It is set only in the facts of a run.
	Contended bool
}

// Join gives each of a request's roots its plan and its locks.
func Join(tx *record.Tx, ref record.Ref, roots []*record.Root) []Root {
	tx.Prefetch(ref, roots)
	joined := make([]Root, len(roots))
	for i, root := range roots {
		joined[i] = join(tx, ref, root)
	}
	return joined
}

func join(tx *record.Tx, ref record.Ref, root *record.Root) Root {
	r := Root{Root: root, Planned: tx.AdoptedPlan(root)}
	r.Locks = record.LocksOf(ref, root.Path, r.Planned)
	r.Missing = tx.MissingUnder(r.Locks)
	var spent []string
	for _, name := range r.Locks {
		lock := tx.Lock(name)
		spent = append(spent, lock.Spent...)
		hold := lock.HoldAgainst(ref)
		r.Hold = record.MoreSerious(r.Hold, hold)
		if record.IsGroupLock(name) {
			continue
		}
		r.Overtaken = r.Overtaken || lock.ChangedBy != ref && lock.Changed.After(root.Since)
		r.Unreliable = r.Unreliable || hold != nil && hold.Kind != record.HoldUnmerged
	}
	r.Waived = waiversOf(root, r.Planned)
	r.Planned = withWaivers(r.Planned, r.Waived)
	if !root.WasApplied() {
		r.Planned = withStateHistory(r.Planned, r.Missing, spent)
	}
	return r
}

// Done reports whether nothing is left to apply.
func (r Root) Done() bool {
	switch r.State {
	case record.RootApplied, record.RootFinished:
		return true
	case record.RootPlanned, record.RootReserved:
		return r.Empty() && !r.Inconclusive() && !r.Partial()
	}
	return false
}

// Empty reports whether the root's plan has no changes, and uses no mock outputs.
func (r Root) Empty() bool {
	return r.Planned != nil && r.Planned.Review != nil && r.Planned.Review.Empty() && !r.Mocked()
}

// Inconclusive reports whether the plan is empty, but its state has changed since or is about to.
// Such a plan proves nothing.
func (r Root) Inconclusive() bool {
	return r.State == record.RootPlanned && r.Empty() && (r.Overtaken || r.Unreliable)
}

// Findings returns the findings of the root's plan.
func (r Root) Findings() []rules.Finding {
	if r.Planned == nil || r.Planned.Review == nil {
		return nil
	}
	return r.Planned.Review.Findings
}

// Failed reports whether the root could not be planned.
func (r Root) Failed() bool { return r.Planned != nil && r.Planned.Review == nil }

// Mocked reports whether the root's plan uses mock values for another root's outputs.
func (r Root) Mocked() bool { return r.Planned != nil && len(r.Planned.Mocked) > 0 }

// Blocked reports whether the root's plan has a block finding. The findings of a held root do not count yet.
func (r Root) Blocked() bool { return r.Hold == nil && len(r.findings(rules.Block)) > 0 }

func (r Root) findings(severity rules.Severity) []rules.Finding {
	return sets.Filter(r.Findings(), func(f rules.Finding) bool { return f.Severity == severity })
}

func (r Root) heldAs(kind record.HoldKind) bool { return r.Hold != nil && r.Hold.Kind == kind }

// barred reports whether a hold refuses the root's apply. The plan may then show only how the holder's
// work would be undone. If a run of the holder has the lock, the apply waits instead, because the
// holder may be merged by then.
func (r Root) barred() bool {
	waits := r.Contended && (r.heldAs(record.HoldApplying) || r.heldAs(record.HoldUnmerged))
	return r.Hold != nil && !waits
}

func (r Root) held() record.Refusal {
	return record.Refusal{Kind: record.RefuseHeld, Root: r.Path, Hold: r.Hold}
}

// Disruptive reports whether the root's plan destroys, reboots or stops something.
func (r Root) Disruptive() bool { return len(r.disruptions()) > 0 }

// disruptions lists the addresses that the plan destroys, reboots or stops. It
// reads no finding, since the repository could turn that off.
func (r Root) disruptions() (addresses []string) {
	if r.Planned == nil || r.Planned.Review == nil {
		return nil
	}
	for _, change := range r.Planned.Review.Destructive() {
		addresses = append(addresses, change.Address)
	}
	return append(addresses, r.Planned.Interrupts...)
}

// Paths lists the paths of some roots.
func Paths(roots []Root) []string {
	paths := make([]string, len(roots))
	for i, root := range roots {
		paths[i] = root.Path
	}
	return paths
}

// Fingerprint returns the fingerprint that confirms the losses of these roots, or "" if there are none.
func Fingerprint(roots []Root) string {
	byRoot := map[string][]rules.Finding{}
	for _, root := range roots {
		byRoot[root.Path] = root.Findings()
	}
	return rules.Fingerprint(byRoot)
}

// Selectable returns the roots that an /apply can choose. If any root is being rolled back, only those roots are
// returned, so that undoing one root never applies another.
func Selectable(roots []Root) []Root {
	if back := sets.Filter(roots, func(r Root) bool { return r.Rollback != 0 }); len(back) > 0 {
		return back
	}
	return roots
}
