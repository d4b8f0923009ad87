package gate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// withStateHistory returns a copy of a plan with the findings that follow from the history of its state. These can
// change while the plan stays the same, so they are never stored.
func withStateHistory(p *record.Plan, missing []record.Missing, spent []string) *record.Plan {
	if p == nil || p.Review == nil || len(missing)+len(spent) == 0 {
		return p
	}
	review := *p.Review
	review.Findings = slices.Concat(recreations(p, missing), review.Findings)
	slices.SortStableFunc(review.Findings, func(a, b rules.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	// A fingerprint that has destroyed something in this state must not confirm again: it now names another object.
	for slices.Contains(spent, review.Fingerprint(p.Root)) {
		for i := range review.Findings {
			review.Findings[i].Stake += "+"
		}
	}
	seen := *p
	seen.Review = &review
	return &seen
}

func recreations(p *record.Plan, missing []record.Missing) (findings []rules.Finding) {
	for m, change := range recreated(p, missing) {
		findings = append(findings, rules.Recreation(change, m.Archive != "", m.RunKey()))
	}
	return findings
}

// recreated yields each missing resource that a plan creates again, with the change that does so.
func recreated(p *record.Plan, missing []record.Missing) iter.Seq2[record.Missing, plan.Change] {
	return func(yield func(record.Missing, plan.Change) bool) {
		for _, m := range missing {
			for _, change := range p.Review.Changes {
				if m.CreatedBy(change, p) && !yield(m, change) {
					return
				}
			}
		}
	}
}

// Recreates lists the addresses at which the root's plan creates a missing resource.
func (r Root) Recreates() (addresses []string) {
	for _, finding := range r.Findings() {
		if finding.Rule == rules.RecreateEmpty {
			addresses = append(addresses, finding.Address)
		}
	}
	return addresses
}

// Originals returns the archives of the missing resources that the plan creates again, by address.
func (r Root) Originals() map[string]string {
	archives := map[string]string{}
	for m, change := range recreated(r.Planned, r.Missing) {
		if m.Archive != "" {
			archives[change.Address] = m.Archive
		}
	}
	return archives
}

// MissingFor lists the resources that are missing from the states of a request's roots, and all
// that the request has lost.
func MissingFor(tx *record.Tx, request *record.Request, roots []Root) []record.Missing {
	var all []record.Missing
	for _, root := range roots {
		// An ended request will not plan that state again.
		if !request.Closed() && (!request.Ended() || !root.Done()) {
			all = append(all, root.Missing...)
		}
	}
	return record.DistinctLosses(append(all, LostBy(tx, request)...))
}

// LostBy lists the missing resources that a request's applies have lost.
func LostBy(tx *record.Tx, request *record.Request) (lost []record.Missing) {
	for _, path := range request.Destroyed {
		for _, m := range tx.Lock(record.RootLock(request.Ref, path)).Missing {
			if m.Ref == request.Ref {
				lost = append(lost, m)
			}
		}
	}
	return lost
}
