// Package cause finds the changed line of a merge request that causes a destroy, a replace or a block.
package cause

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/diff"
	"github.com/planwarden/planwarden/rules"
)

// Code is a merge request as its forge shows it.
type Code struct {
	// Base is the merge base, and Diff leads from it to Head.
	Base, Head fs.FS
	Diff       diff.Diff
	// FromMerged is the diff from the merge that was planned to Head. The findings' line numbers are the merge's.
	FromMerged diff.Diff
	// Folders has the folder of each root, by its name.
	Folders map[string]string
}

// Root is a root with the review of its plan.
type Root struct {
	// Path is the root's name, which is its folder too unless Code.Folders says otherwise.
	Path   string
	Review *rules.Review
}

// Line is a line that a merge request adds or removes.
type Line struct {
	// OldPath differs from Path in a renamed file.
	Path, OldPath string
	// Number counts in the base for a line that is Removed, and else in the head.
	Number  int
	Removed bool
	// Text may be a secret.
	Text string
}

// Cause is a changed line, and the findings that it causes.
type Cause struct {
	Line
	// Roots have reviews that contain only this line's findings.
	Roots []Root
	// Edit fixes all those findings. It is nil if no single edit around the line does.
	Edit *source.Edit
}

// Matters reports whether a finding is of a kind that gets a comment on its line.
func Matters(f rules.Finding) bool {
	return f.Rule == "destroy" || f.Rule == "replace" || f.Severity == rules.Block
}

// Find returns the causes of the roots' findings, worst first. It skips a finding that no changed line explains.
func Find(code Code, roots []Root) []Cause {
	lines := newChangedLines(code.Diff)
	var causes []Cause
	at := map[Line]int{}
	for _, root := range roots {
		s := newSearch(code, lines, root)
		for _, f := range root.Review.Findings {
			if !Matters(f) {
				continue
			}
			f, line, found := s.locate(f)
			if !found {
				continue
			}
			if _, known := at[line]; !known {
				at[line] = len(causes)
				causes = append(causes, Cause{Line: line})
			}
			causes[at[line]].add(s, f)
		}
	}
	// A Git host stores and emails the lines around a comment, so a secret in them would survive a force push.
	secretFiles := filesWithNewSecrets(code, lines, roots)
	causes = slices.DeleteFunc(causes, func(c Cause) bool { return secretFiles[c.Path] })
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.worst(), a.worst()) })
	return causes
}

func (c *Cause) add(s *search, f rules.Finding) {
	first := len(c.Roots) == 0
	if first || c.Roots[len(c.Roots)-1].Path != s.root {
		c.Roots = append(c.Roots, Root{Path: s.root, Review: &rules.Review{}})
	}
	review := c.Roots[len(c.Roots)-1].Review
	review.Findings = append(review.Findings, f)
	if change, changed := s.changes[f.Address]; changed {
		review.Changes = append(review.Changes, change)
	}
	switch {
	case first:
		c.Edit = s.edit(c.Line, f)
	case f.Edit() == c.Roots[0].Review.Findings[0].Edit() && !s.hidesValue(f):
	case c.Edit != nil && len(c.Roots) == 1 && allMoves(review.Findings) != "":
		c.Edit = s.addMoves(c.Line, allMoves(review.Findings))
	default:
		c.Edit = nil
	}
}

func (c *Cause) worst() (worst rules.Severity) {
	for _, root := range c.Roots {
		worst = max(worst, rules.Worst(root.Review.Findings))
	}
	return worst
}

func filesWithNewSecrets(code Code, lines changedLines, roots []Root) map[string]bool {
	files := map[string]bool{}
	for _, root := range roots {
		for _, f := range root.Review.Findings {
			if f.Rule != rules.SecretInCode {
				continue
			}
			path, number, _ := code.FromMerged.Follow(f.File, f.Line)
			_, added := lines.first([]source.Span{{File: path, First: number, Last: number}}, isAdded)
			files[path] = files[path] || added
		}
	}
	return files
}

// search looks for the causes of one root's findings.
type search struct {
	code  Code
	lines changedLines
	// root is the root's name, and folder the folder of its code.
	root, folder string
	base, head   *source.Module
	// changes has the current objects by address, and instances the same by address without keys.
	changes   map[string]plan.Change
	instances map[string][]plan.Change
	// moves has the findings that give moved blocks, by the old address.
	moves map[string]rules.Finding
}

func newSearch(code Code, lines changedLines, root Root) *search {
	folder := cmp.Or(code.Folders[root.Path], root.Path)
	s := &search{
		code: code, lines: lines, root: root.Path, folder: folder,
		base: source.Load(code.Base, folder, "", nil), head: source.Load(code.Head, folder, "", nil),
		changes: map[string]plan.Change{}, instances: map[string][]plan.Change{}, moves: map[string]rules.Finding{},
	}
	for _, change := range root.Review.Changes {
		if change.Deposed == "" {
			resource := plan.WithoutKeys(change.Address)
			s.changes[change.Address] = change
			s.instances[resource] = append(s.instances[resource], change)
		}
	}
	for _, f := range root.Review.Findings {
		if f.Edit().To != "" {
			s.moves[f.Address] = f
		}
	}
	return s
}
