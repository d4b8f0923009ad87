package drift

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Fold returns the findings after a check of every root. A root that is held or cannot be planned keeps the
// drift that was last seen.
func Fold(before []record.DriftFinding, results []Result, at time.Time) (after []record.DriftFinding) {
	for _, result := range results {
		f, known := find(before, result.Path)
		if !known {
			f = record.DriftFinding{Path: result.Path, Since: at}
		}
		switch {
		case result.Held != nil && known:
		case result.Held != nil:
			continue
		case len(result.Errors) > 0:
			f.Errors = result.Errors
		case result.Review == nil:
			continue
		default:
			if f.Review == nil {
				f.Since = at
			}
			if now := digest(result.Review); now != f.Digest {
				f.Review = result.Review
				f.Digest = now
			}
			f.Errors = nil
		}
		after = append(after, f)
	}
	return after
}

func find(findings []record.DriftFinding, path string) (record.DriftFinding, bool) {
	if i := slices.IndexFunc(findings, func(f record.DriftFinding) bool { return f.Path == path }); i >= 0 {
		return findings[i], true
	}
	return record.DriftFinding{}, false
}

// Difference is how much a check has changed.
type Difference int

// The differences.
const (
	// Same needs no report.
	Same Difference = iota
	// Detail updates only the issue: a root with known drift could not be checked, or can be checked again.
	Detail
	// News also goes to chat, and opens or closes the issue.
	News
)

// Compare returns how much two reports differ. It ignores the texts of errors, which hold times and API request IDs.
func Compare(before, after *record.DriftReport) Difference {
	sameDrift := func(a, b record.DriftFinding) bool { return a.Path == b.Path && a.Digest == b.Digest }
	sameReach := func(a, b record.DriftFinding) bool { return (len(a.Errors) == 0) == (len(b.Errors) == 0) }
	switch {
	case (before.Obstacle == "") != (after.Obstacle == ""):
		return News
	case !slices.EqualFunc(before.Findings, after.Findings, sameDrift):
		return News
	case !slices.EqualFunc(before.Findings, after.Findings, sameReach):
		return Detail
	}
	return Same
}

// Tally writes the results of one check to its record. findings is what Fold returned for those results.
func Tally(d *record.Drift, results []Result, findings []record.DriftFinding) {
	const (
		mostChanges = 100
		mostBytes   = 300
	)
	d.Clean = 0
	d.Roots = nil
	d.LeftOut = nil
	for _, result := range results {
		f, _ := find(findings, result.Path)
		root := record.DriftedRoot{Path: result.Path, Since: f.Since}
		switch {
		case result.Held != nil:
			d.LeftOut = append(d.LeftOut, *result.Held)
		case result.Local:
			d.LeftOut = append(d.LeftOut, record.LeftOutRoot{Path: result.Path, Kind: record.LeftOutLocal})
		case len(result.Errors) > 0:
			root.Failed = true
			root.Error = markdown.Cut(markdown.Line(result.Errors[0].Summary), mostBytes)
			d.Roots = append(d.Roots, root)
		case result.Review != nil:
			root.Counts = result.Review.Counts
			for _, c := range result.Review.Changes[:min(len(result.Review.Changes), mostChanges)] {
				root.Changes = append(root.Changes, record.DriftedChange{Address: c.Address, Action: c.Action})
			}
			d.Roots = append(d.Roots, root)
		default:
			d.Clean++
		}
	}
}
