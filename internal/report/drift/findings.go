package drift

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Fold returns what is known after a look at every root. Of a root that is held
// or cannot be planned, the drift that was last seen stands.
func Fold(before []record.DriftFinding, looks []Look, at time.Time) (after []record.DriftFinding) {
	for _, look := range looks {
		f, known := find(before, look.Path)
		if !known {
			f = record.DriftFinding{Path: look.Path, Since: at}
		}
		switch {
		case look.Held != "" && known:
		case look.Held != "":
			continue
		case len(look.Errors) > 0:
			f.Errors = look.Errors
		case look.Review == nil:
			continue
		default:
			if f.Review == nil {
				f.Since = at
			}
			if now := digest(look.Review); now != f.Digest {
				f.Review, f.Digest = look.Review, now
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
	// Same needs no word.
	Same Difference = iota
	// Detail is for the issue alone: known drift could not be checked, or can be again.
	Detail
	// News is for chat too, and opens or closes the issue.
	News
)

// Compare ignores the words of errors, which hold times and request IDs.
func Compare(before, after *record.DriftReport) Difference {
	sameDrift := func(a, b record.DriftFinding) bool { return a.Path == b.Path && a.Digest == b.Digest }
	sameReach := func(a, b record.DriftFinding) bool { return (len(a.Errors) == 0) == (len(b.Errors) == 0) }
	switch {
	case (before.Obstacle == "") != (after.Obstacle == "") || !slices.EqualFunc(before.Findings, after.Findings, sameDrift):
		return News
	case !slices.EqualFunc(before.Findings, after.Findings, sameReach):
		return Detail
	}
	return Same
}

// Tally enters the looks of one check in its record. The findings are Fold's of them.
func Tally(d *record.Drift, looks []Look, findings []record.DriftFinding) {
	const mostChanges, mostBytes = 100, 300
	d.Clean, d.Roots, d.LeftOut = 0, nil, nil
	for _, look := range looks {
		f, _ := find(findings, look.Path)
		root := record.DriftedRoot{Path: look.Path, Since: f.Since}
		switch {
		case look.Held != "":
			d.LeftOut = append(d.LeftOut, record.LeftOutRoot{Path: look.Path, Reason: look.Held})
		case look.Local:
			d.LeftOut = append(d.LeftOut, record.LeftOutRoot{Path: look.Path, Reason: "its state is in a local file"})
		case len(look.Errors) > 0:
			root.Failed, root.Error = true, markdown.Cut(markdown.Line(look.Errors[0].Summary), mostBytes)
			d.Roots = append(d.Roots, root)
		case look.Review != nil:
			root.Counts = look.Review.Counts
			for _, c := range look.Review.Changes[:min(len(look.Review.Changes), mostChanges)] {
				root.Changes = append(root.Changes, record.DriftedChange{Address: c.Address, Action: c.Action})
			}
			d.Roots = append(d.Roots, root)
		default:
			d.Clean++
		}
	}
}
