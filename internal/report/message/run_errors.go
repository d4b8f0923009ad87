package message

import (
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/explain"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/internal/ticket"
)

func errorText(errors []plan.Diagnostic) string {
	texts := make([]string, len(errors))
	for i, d := range errors {
		texts[i] = strings.TrimSpace(strings.Join([]string{d.Address, d.Summary, d.Detail}, "\n"))
	}
	return strings.Join(texts, "\n\n")
}

// errorSections returns a root's errors as ticket sections. A known error follows its cause and remedy.
func errorSections(root string, errors []plan.Diagnostic) (sections []ticket.Section) {
	for _, d := range errors {
		explanation, _ := explain.Error(d)
		text := errorText([]plan.Diagnostic{d})
		if n := len(sections); n > 0 && sections[n-1].Text == explanation.TextWithCode {
			sections[n-1].Pre += "\n\n" + text
		} else {
			sections = append(sections, ticket.Section{Text: explanation.TextWithCode, Pre: text})
		}
	}
	if len(sections) > 0 {
		sections[0].Heading = "Errors in " + rootName(root, asIs)
	}
	return sections
}

// warningNote returns the warnings of a step that planwarden can explain. The bpg provider reports some failures only
// as warnings.
func warningNote(step *record.Step) string {
	const mostShown, longest = 5, 600
	var notes []string
	for _, d := range step.Ledger.Warnings {
		if explanation, ok := explain.Error(d); ok {
			text := markdown.Cut(errorText([]plan.Diagnostic{d}), longest)
			notes = append(notes, paragraphs(explanation.Markdown, markdown.Fence("text", text)))
		}
	}
	if len(notes) == 0 {
		return ""
	}
	heading := "⚠️ Warnings in " + markdown.Code(step.Root) + ":"
	return paragraphs(heading, paragraphs(wording.AtMost(notes, mostShown)...))
}
