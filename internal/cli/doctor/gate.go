package doctor

import (
	"context"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

// MergeGate checks that a repository's settings keep an unapplied change from
// being merged, and that the token can see what require_mergeable needs.
func MergeGate(ctx context.Context, f forge.Admin, path string, repo config.Repo) (results []Result) {
	subject := Subject(path)
	gate, err := f.MergeGate(ctx, path)
	switch {
	case err != nil:
		remedy := Remedy(err, "Check by hand that a merge needs "+forge.GateStatus+".")
		return []Result{subject.Warn("its merge settings cannot be read", remedy).Because(err)}
	case gate.By != "":
		held := subject.OK("an unapplied change is kept from being merged by %s", gate.By)
		held.Remedy = gate.Remedy
		results = append(results, held)
	case !repo.ApplyAfterMerge:
		const text = "nothing prevents merging a change that is not applied"
		results = append(results, subject.Warn(text, gate.Remedy))
	}
	if gate.HiddenChecks == "" {
		return results
	}
	remedy := "For require_mergeable, " + gate.HiddenChecks + "."
	if repo.RequireMergeable {
		return append(results, subject.Fail("its check runs are hidden, so no apply can start", remedy))
	}
	return append(results, subject.Skip("its check runs are hidden", remedy))
}
