package cause

import (
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/rules"
)

// maxMoves is how many moved blocks make a small edit.
const maxMoves = 20

// edit returns the edit that applies a finding's snippet around a line. It is nil if the snippet belongs elsewhere.
func (s *search) edit(line Line, f rules.Finding) *source.Edit {
	wanted := f.Edit()
	block := s.head.Instance(f.Address).Resource().Span()
	switch {
	case line.Removed || s.hidesValue(f):
		return nil
	case wanted.Move != "":
		return s.addMoves(line, wanted.Move)
	case block.File != line.Path || !block.Holds(line.Number):
		return nil
	case wanted.Settings != "":
		return quotable(s.editor(line).AddInside(wanted.Settings))
	case wanted.IgnoreChanges != "":
		return quotable(s.editor(line).SetIgnoreChanges(wanted.IgnoreChanges))
	}
	return nil
}

// addMoves adds moved blocks. Their addresses are valid only in the root module.
func (s *search) addMoves(line Line, blocks string) *source.Edit {
	if path.Dir(line.Path) != s.folder || plan.HasHiddenKey(blocks) {
		return nil
	}
	return quotable(s.editor(line).AddBeside(blocks))
}

func (s *search) editor(line Line) *source.Editor {
	return s.head.Editor(source.Place{File: line.Path, Line: line.Number})
}

// allMoves joins the findings' moved blocks. It returns "" unless each has one.
func allMoves(findings []rules.Finding) string {
	var blocks []string
	for _, f := range findings {
		blocks = append(blocks, f.Edit().Move)
	}
	if len(blocks) > maxMoves || slices.Contains(blocks, "") {
		return ""
	}
	return strings.Join(blocks, "\n\n")
}

// hidesValue reports whether the plan redacts a changed value, which a suggestion could then reveal.
func (s *search) hidesValue(f rules.Finding) bool {
	change := s.changes[f.Address]
	return change.Action != plan.Delete && slices.ContainsFunc(change.Diff, func(a plan.Attribute) bool {
		return strings.Contains(a.After+strings.Join(a.Lines, ""), redact.Mask)
	})
}

// quotable returns nil for an edit that may repeat a secret.
func quotable(edit *source.Edit) *source.Edit {
	if edit == nil || rules.MayHoldSecret(strings.Join(edit.Old, "\n")) {
		return nil
	}
	return edit
}
