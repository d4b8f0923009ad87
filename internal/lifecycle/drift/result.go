// Package drift decides what the plans of a default branch say about drift, and
// when that is news.
package drift

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// Result is what one check found in a root. If only Path and Locks are set, the root has no drift.
type Result struct {
	Path string
	// Locks are the locks that an apply of the root takes, as far as its plan shows them.
	Locks []string
	// Held, unless nil, is why the root cannot be checked for now. The other fields are then ignored.
	Held *record.LeftOutRoot
	// Local is true for a root whose state is on somebody's machine.
	Local bool
	// Review has the drift alone.
	Review *rules.Review
	Errors []plan.Diagnostic
	// Guests are the guests that the plan found in the state, or nil.
	Guests *plan.Inventory
}

// Judge returns the drift that a root's plan on the default branch shows.
func Judge(p *record.Plan, unstable []string) Result {
	result := Result{Path: p.Root, Locks: p.Locks}
	// Engine is set once init has shown where the state is.
	initialized := p.Review != nil || p.Engine != ""
	remote := slices.ContainsFunc(p.Locks, record.IsStateLock)
	switch {
	case initialized && !remote:
		result.Local = true
	case p.Review == nil:
		result.Errors = p.Errors
	default:
		result.Review = driftOnly(*p.Review, unstable)
	}
	if result.Review != nil && len(p.Mocked) > 0 {
		result.Review = nil
		result.Errors = []plan.Diagnostic{{
			Summary: "The plan uses mock outputs",
			Detail:  "Apply " + strings.Join(p.Mocked, ", ") + " first.",
		}}
	}
	return result
}

// driftOnly returns the part of a review that is about drift, or nil. It leaves out outputs: they change no
// infrastructure, and can also depend on resources that are ignored.
func driftOnly(whole rules.Review, unstable []string) *rules.Review {
	changes := plan.Lasting(whole.Changes, unstable)
	if len(changes) == 0 {
		return nil
	}
	drifted := map[string]bool{}
	for _, c := range changes {
		drifted[c.Address] = true
	}
	return &rules.Review{
		Counts: plan.Count(changes), Changes: changes,
		Findings: sets.Filter(whole.Findings, func(f rules.Finding) bool { return drifted[f.Address] }),
		Drift:    sets.Filter(whole.Drift, func(c plan.Change) bool { return drifted[c.Address] }),
	}
}

// digest hashes what a reader sees of the changes, except computed values. Those change by themselves, as do the
// addresses that a guest's agent reports.
func digest(review *rules.Review) string {
	var parts []string
	for _, c := range review.Changes {
		part := fmt.Sprintf("%q %q %q %q", c.Address, c.Deposed, c.Action, c.ForcedBy)
		for _, a := range c.Diff {
			if a.After != plan.NotKnown {
				part += fmt.Sprintf(" %q %q %q %q", a.Path, a.Before, a.After, a.Lines)
			}
		}
		parts = append(parts, part)
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:])
}
