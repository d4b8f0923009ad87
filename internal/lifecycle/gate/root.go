package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/rules"
)

// Root is a root of the request, with its plan and whoever holds it.
type Root struct {
	*record.Root
	// Planned is nil while the plan is being made.
	Planned *record.Plan
	// Holder, unless nil, keeps this request from applying the root.
	Holder *record.Holder
	// Contended is true while another run has one of the root's locks.
	Contended bool
}

// Done reports whether nothing is left to apply. A plan on a state that lacks an apply cannot tell.
func (r Root) Done() bool {
	empty := r.Planned != nil && r.Planned.Review != nil && r.Planned.Review.Empty() && !r.Mocked()
	return !r.Outdated && !r.Unsaved && (r.Applied || empty)
}

// Findings are those of the root's plan.
func (r Root) Findings() []rules.Finding {
	if r.Planned == nil || r.Planned.Review == nil {
		return nil
	}
	return r.Planned.Review.Findings
}

// Failed reports whether the root could not be planned.
func (r Root) Failed() bool { return r.Planned != nil && r.Planned.Review == nil }

// Mocked reports whether the root's plan rests on placeholders for another root's outputs.
func (r Root) Mocked() bool { return r.Planned != nil && len(r.Planned.Mocked) > 0 }

// Blocked reports whether the root's plan has a block finding.
func (r Root) Blocked() bool { return len(r.with(rules.Block)) > 0 }

func (r Root) with(severity rules.Severity) []rules.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings()), func(f rules.Finding) bool { return f.Severity != severity })
}

func (r Root) disruptive() bool { return len(r.disruptions()) > 0 }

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

// Fingerprint is what confirms the losses of these roots, or "" when there are none.
func Fingerprint(roots []Root) string {
	byRoot := map[string][]rules.Finding{}
	for _, root := range roots {
		byRoot[root.Path] = root.Findings()
	}
	return rules.Fingerprint(byRoot)
}

// InPlay returns the roots that an /apply is about. A rollback goes alone, so
// that undoing one root never applies another.
func InPlay(roots []Root) []Root {
	if back := slices.DeleteFunc(slices.Clone(roots), func(r Root) bool { return r.Rollback == 0 }); len(back) > 0 {
		return back
	}
	return roots
}

// Join gives a request's root its plan, and whoever holds it against that request.
func Join(tx *record.Tx, ref record.Ref, root *record.Root) Root {
	joined := Root{Root: root, Planned: tx.Plan(root.Plan)}
	for _, name := range joined.LocksIn(ref) {
		if lock := tx.Lock(name); lock.Stops(ref) {
			joined.Holder = lock.Holder
		}
	}
	return joined
}

// LocksIn names the locks of a request's root. Its state's is known only once it is planned.
func (r Root) LocksIn(ref record.Ref) []string {
	if r.Planned == nil {
		return []string{record.RootLock(ref, r.Path)}
	}
	return r.Planned.Locks
}
