package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
)

// Review is everything that planwarden shows about one plan. It holds no secret, and is stored as JSON.
type Review struct {
	Counts   plan.Counts   `json:"counts"`
	Changes  []plan.Change `json:"changes"`
	Findings []Finding     `json:"findings"`
	Outputs  []plan.Output `json:"outputs,omitempty"`
	// Invocations are the addresses of the provider actions that an apply runs.
	Invocations []string `json:"invocations,omitempty"`
	// Deferred are the addresses that the engine cannot plan before an apply.
	Deferred []string `json:"deferred,omitempty"`
	// Drift has the changes that were made outside the code and that a finding reports.
	// Each diff leads from the state to what was found.
	Drift []plan.Change `json:"drift,omitempty"`
	// Hooks are the root's hooks, including those that the merge request removes.
	Hooks []Hook `json:"hooks,omitempty"`
}

// NewReview joins a plan and its findings.
func NewReview(p *plan.Plan, findings []Finding) Review {
	return Review{
		Counts:      plan.Count(p.Changes),
		Changes:     append([]plan.Change{}, p.Changes...),
		Findings:    append([]Finding{}, findings...),
		Outputs:     p.Outputs,
		Invocations: p.Invocations,
		Deferred:    p.Deferred,
		Drift:       reportedDrift(p, findings),
	}
}

// reportedDrift returns the drift that has a finding. The drift rule separates real drift from the noise of a refresh.
func reportedDrift(p *plan.Plan, findings []Finding) []plan.Change {
	reported := map[string]bool{}
	for _, f := range findings {
		if f.Rule == "drift" {
			reported[f.Address] = true
		}
	}
	var drift []plan.Change
	for _, r := range p.Drift {
		if reported[r.Address] {
			drift = append(drift, r.Change)
		}
	}
	return drift
}

// Fingerprint returns the fingerprint of this review for the given root, or "" when nothing needs a confirmation.
func (r Review) Fingerprint(root string) string {
	return Fingerprint(map[string][]Finding{root: r.Findings})
}

// Empty reports whether there is nothing to apply. Moves, imports, forgets,
// outputs, provider actions and changed hooks all need an apply.
func (r Review) Empty() bool {
	return r.Counts == plan.Counts{} && r.Size() == 0 && !r.ChangesEngine()
}

// Size counts all that an apply would do.
func (r Review) Size() int {
	return len(r.Changes) + len(r.Outputs) + len(r.Invocations) + len(r.Deferred) + len(r.ChangedHooks())
}

// Destructive returns the changes by which something is lost.
func (r Review) Destructive() []plan.Change {
	count := 0
	for _, c := range r.Changes {
		if c.Destructive {
			count++
		}
	}
	lost := slices.Grow([]plan.Change(nil), count)
	for _, c := range r.Changes {
		if c.Destructive {
			lost = append(lost, c)
		}
	}
	return lost
}

// Hook is a command that runs around a root's plan or apply. No plan shows what it does.
type Hook struct {
	Name string `json:"name"`
	// When is before_plan, before_apply or after_apply.
	When string `json:"when"`
	// Added and Dropped say that the merge request adds the hook to the root, or removes it.
	Added   bool `json:"added,omitempty"`
	Dropped bool `json:"dropped,omitempty"`
	// Files are the files that the hook reads and that the merge request changes.
	Files []string `json:"files,omitempty"`
	// Written are the files that the hook reads and that were written during the plan, so no commit shows them.
	Written []string `json:"written,omitempty"`
	// Unfinished says that an apply stopped before this hook had run to its end.
	Unfinished bool `json:"unfinished,omitempty"`
	// Hash covers its command and the committed files that it reads.
	Hash string `json:"hash,omitempty"`
	// Outdated says that the merge request's last apply ran the hook with another Hash, or did not run it.
	Outdated bool `json:"outdated,omitempty"`
}

// Changed reports whether the hook needs an apply, whatever the plan.
func (h Hook) Changed() bool {
	return h.Added || h.Dropped || h.Unfinished || h.Outdated || len(h.Files) > 0
}

// ChangedHooks returns the hooks that need an apply.
func (r Review) ChangedHooks() []Hook {
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(h Hook) bool { return !h.Changed() })
}
