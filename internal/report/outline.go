package report

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// Outline is the complete content of a comment for one root, in parts that a page can lay out.
type Outline struct {
	Path   string
	State  RootState
	Engine string
	Why    []string
	Errors []plan.Diagnostic
	// Note and Hooks are Markdown.
	Note, Hooks string
	Counts      plan.Counts
	// Findings has the worst first.
	Findings              []Remark
	Lost, Harmless, Drift []Diff
}

// Remark is a finding, or several that say the same.
type Remark struct {
	Severity rules.Severity
	Rule     string
	// Place reads like "main.tf:3", or is empty.
	Place    string
	Markdown string
}

// Diff is one change, or several identical ones. Its title and each line open with a sign.
type Diff struct {
	Title string
	Lines []string
}

// Outlines returns the roots in the comment's order, the most urgent first.
func (s Summary) Outlines() []Outline {
	roots := s.byUrgency()
	outlines := make([]Outline, len(roots))
	for i, root := range roots {
		outlines[i] = root.Outline()
	}
	return outlines
}

// Outline returns the outline of the root's review.
func (r Root) Outline() Outline {
	s := newSection(r, false)
	o := Outline{
		Path: r.Path, State: r.State, Engine: r.Engine, Why: r.Why, Errors: r.Errors,
		Note: r.Note, Hooks: s.hookNotes(budget{minor: unlimited}),
		Counts: r.review().Counts, Lost: diffs(s.lost), Harmless: diffs(s.harmless), Drift: diffs(s.drift),
	}
	for _, g := range groupFindings(r.review()) {
		remark := Remark{Severity: g.Severity, Rule: g.Rule, Place: place(g.File, g.Line)}
		g.File = ""
		remark.Markdown = strings.TrimPrefix(s.findingItem(g).whole(unlimited), severityIcons[g.Severity])
		o.Findings = append(o.Findings, remark)
	}
	return o
}

func diffs(entries []diffEntry) []Diff {
	all := make([]Diff, len(entries))
	for i, e := range entries {
		all[i] = Diff{Title: e.title, Lines: slices.Concat(e.lines, e.names)}
	}
	return all
}
