// Package gate decides whether an apply may go ahead. It is pure: facts in, verdict out.
//
// Apply checks whether the request and the commenter may apply at all (eligibility.go, access.go), which roots are
// meant (choice.go), whether their plans can be applied (fitness.go), whether people have seen, approved and
// confirmed the plans (consent.go), and whether an apply is allowed now (timing.go, change.go, opening.go). Step
// checks again before each root. Restore decides on a /restore (restore.go).
package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// ForgeFacts are the facts that must be read from the forge.
type ForgeFacts struct {
	// Head and State are the request's head commit and state at the time that the other facts were read.
	Head  string
	State forge.State
	// Rights are the commenter's rights.
	Rights Rights
	// MayEmergency is true when the server names the commenter for emergencies.
	MayEmergency bool
	// Objectors are the users with write access who have requested changes, and not withdrawn that.
	Objectors []forge.User
	Approvals []record.Approval
	// Pushers are the users who may have pushed the head.
	Pushers []forge.User
	// Merge is the zero value unless the repository requires a mergeable request.
	Merge forge.Mergeability
	// ChangeRead comes from the ticket system, and was read together with the other facts.
	ChangeRead ChangeReading
}

// Facts are all the inputs of the decision.
type Facts struct {
	ForgeFacts
	Run     *record.Run
	Request *record.Request
	// Last is the request's last run that started, or nil.
	Last  *record.Run
	Roots []Root
	Repo  config.Repo
	Now   time.Time
	// Freezes are the stored freezes that cover the repository now.
	Freezes []record.Freeze
	// Change is the request's current change ticket, or nil.
	Change *record.ChangeTicket
	// Reverter is the user who asked for the request, if it is a revert that we opened.
	Reverter forge.User
}

// Verdict is exactly one of: wait, refuse, or apply Roots.
type Verdict struct {
	// Wait, unless nil, must end before there can be a decision.
	Wait     *record.Wait
	Refusals []record.Refusal

	Roots []Root
	// Deferred lists the chosen roots that come after one of Roots. They need new plans once that root is applied.
	Deferred  []Root
	Approvers []forge.User
	// Change, unless nil, is the approved change ticket that allows the apply.
	Change *record.ChangeRef

	// OpenChange is true when the plans lack a change ticket, and the commenter may have one opened for them.
	OpenChange bool
}

// Passed reports whether the roots may be applied now.
func (v Verdict) Passed() bool { return v.Wait == nil && len(v.Refusals) == 0 }

// Apply decides on an /apply. A refusal lists every unmet condition.
func Apply(f Facts) Verdict {
	f.Roots = Selectable(f.Roots)
	refusals := f.eligibility()
	if len(RequestRefusals(f.Request)) > 0 {
		return Verdict{Refusals: refusals}
	}
	chosen, unchosen := f.choose()
	if len(unchosen) > 0 {
		return Verdict{Refusals: append(refusals, unchosen...)}
	}
	refusals = append(refusals, f.appliers(chosen)...)
	for _, root := range chosen {
		if root.heldAs(record.HoldUnknown) {
			refusals = append(refusals, root.held())
		}
	}
	if wait := f.wait(chosen); wait != nil && len(refusals) == 0 {
		return Verdict{Wait: wait}
	}

	chosen = sets.Filter(chosen, func(r Root) bool { return r.Planned != nil })
	for _, root := range chosen {
		refusals = append(refusals, f.fitness(root)...)
	}
	planned := sets.Filter(chosen, func(r Root) bool { return !r.Failed() })
	refusals = append(refusals, f.shown(planned)...)
	changeRefusals := f.change(planned)
	lacksChange := slices.ContainsFunc(changeRefusals, func(r record.Refusal) bool {
		return r.Kind == record.RefuseNoChange
	})
	// A ticket may be opened before the approvals and the confirmation, but not for a plan that cannot be applied.
	verdict := Verdict{OpenChange: lacksChange && len(refusals) == 0 && !f.Run.Scheduled()}

	approvers, unapproved := f.approvals(planned)
	var unconfirmed []record.Refusal
	if !slices.ContainsFunc(planned, Root.barred) {
		unconfirmed = f.confirmation(planned)
	}
	wait, untimely := f.rightTime(planned, changeRefusals)
	verdict.Refusals = slices.Concat(refusals, unapproved, unconfirmed,
		f.mergeability(), f.dependencies(chosen), untimely, f.backups(planned))
	if len(verdict.Refusals) > 0 {
		return verdict
	}
	if wait != nil {
		verdict.Wait = wait
		return verdict
	}

	verdict.Approvers = approvers
	if f.usesChange(planned) {
		verdict.Change = f.changeRef()
	}
	for _, root := range chosen {
		if len(f.unappliedDependencies(root)) > 0 {
			verdict.Deferred = append(verdict.Deferred, root)
		} else {
			verdict.Roots = append(verdict.Roots, root)
		}
	}
	return verdict
}

// Step decides whether a step of a started run may begin. Much can change while earlier roots are applied, so it
// checks again every condition that does not follow from the plan alone.
func Step(f Facts, step *record.Step) Verdict {
	refusals := f.eligibility()
	if len(RequestRefusals(f.Request)) > 0 {
		return Verdict{Refusals: refusals}
	}
	roots := sets.Filter(f.Roots, func(r Root) bool {
		return r.State == record.RootReserved && r.Run == f.Run.ID && r.Plan == step.Plan
	})
	if len(roots) == 0 {
		return Verdict{Refusals: append(refusals, record.Refusal{Kind: record.RefusePlanChanged, Root: step.Root})}
	}
	if f.awaitsMergeability() && len(refusals) == 0 {
		return Verdict{Wait: &record.Wait{Kind: record.WaitMergeability}}
	}
	if roots[0].Hold != nil {
		refusals = append(refusals, roots[0].held())
	}
	unconfirmed := func(address string) bool { return !slices.Contains(step.Recreates, address) }
	if slices.ContainsFunc(roots[0].Recreates(), unconfirmed) {
		// An /incident has come since the run started.
		refusals = append(refusals, record.Refusal{Kind: record.RefusePlanChanged, Root: step.Root})
	}
	approvers, unapproved := f.approvals(roots)
	refusals = slices.Concat(refusals, f.appliers(roots), f.shown(roots), unapproved,
		f.mergeability(), f.change(roots), f.timing(roots))
	if len(refusals) > 0 {
		return Verdict{Refusals: refusals}
	}
	return Verdict{Roots: roots, Approvers: approvers}
}
