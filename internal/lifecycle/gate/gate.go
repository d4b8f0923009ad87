// Package gate decides whether an /apply may go ahead. It is pure: facts in, verdict out.
//
// Apply asks whether the request and the commenter may apply at all (standing.go),
// which roots are meant (choice.go), whether their plans can be applied (fitness.go),
// whether people have seen, approved and confirmed them (consent.go), and whether
// this is the time (timing.go).
package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Facts are all that the decision rests on.
type Facts struct {
	Run     *record.Run
	Request *record.Request
	// Last is the request's last run that started, or nil.
	Last    *record.Run
	Roots   []Root
	Dialect forge.Dialect
	Repo    config.Repo
	Now     time.Time
	// Freezes are those that were set through the API and cover the repository now.
	Freezes []record.Freeze
	// Barred lists why the commenter may not apply at all.
	Barred []record.Refusal
	// Objectors are the writers whose request for changes stands.
	Objectors []forge.User

	// MayEmergency is true when the server names the commenter for emergencies.
	MayEmergency bool

	Required  int
	Approvals []Approval
	Pushers   []forge.User
	// Reverter asked for the request, if it is a revert that we opened.
	Reverter forge.User

	// Merge is the zero value unless the repository requires a mergeable request.
	Merge forge.Mergeability
	// Impatient is true once the forge has had time enough to check mergeability.
	Impatient bool
	// ApplyVariables lists the variables to which apply_env gives another value than env.
	ApplyVariables []string
}

// Verdict is exactly one of: wait, refuse, or apply Roots.
type Verdict struct {
	// Wait says in Markdown what must end before there can be a decision.
	Wait string
	// Checking is true during a wait in which the forge cannot tell about mergeability.
	Checking bool
	Refusals []record.Refusal

	Roots []Root
	// Deferred lists the chosen roots that come after one of Roots. Their plans
	// are void once that is applied.
	Deferred  []Root
	Approvers []forge.User
}

// Apply decides on an /apply. A refusal lists every unmet condition.
func Apply(f Facts) Verdict {
	f.Roots = InPlay(f.Roots)
	refusals := f.standing()
	if f.Request.Obstacle != nil || f.Request.Facts.State == forge.Closed {
		return Verdict{Refusals: refusals}
	}
	chosen, unchosen := f.choose()
	if unchosen != nil {
		return Verdict{Refusals: append(refusals, *unchosen)}
	}
	for _, root := range chosen {
		if root.Holder != nil && root.Holder.Unknown {
			refusals = append(refusals, Held(markdown.Code(root.Path), root.Holder))
		}
	}
	if wait := f.wait(chosen); wait != "" && len(refusals) == 0 {
		return Verdict{Wait: wait, Checking: f.Merge.Checking}
	}

	chosen = slices.DeleteFunc(chosen, func(r Root) bool { return r.Planned == nil })
	for _, root := range chosen {
		refusals = append(refusals, f.fitness(root)...)
	}
	planned := slices.DeleteFunc(slices.Clone(chosen), Root.Failed)
	approvers, unapproved := f.approvals(planned)
	refusals = slices.Concat(refusals, f.shown(planned), unapproved, f.confirmation(planned), f.mergeability(), f.dependencies(chosen), f.timing(planned), f.backups(planned))
	if len(refusals) > 0 {
		return Verdict{Refusals: refusals}
	}

	verdict := Verdict{Approvers: approvers}
	for _, root := range chosen {
		if len(f.unappliedDependencies(root)) > 0 {
			verdict.Deferred = append(verdict.Deferred, root)
		} else {
			verdict.Roots = append(verdict.Roots, root)
		}
	}
	return verdict
}

func refuse(reason, remedy string) []record.Refusal {
	return []record.Refusal{{Reason: reason, Remedy: remedy}}
}
