package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/rules"
	"github.com/planwarden/planwarden/rules/cause"
)

func TestLineComments(t *testing.T) {
	gitLab := forge.Dialect{CommentLimit: 65_536, SuggestionReach: 100, SuggestionOffsets: true}
	gitHub := forge.Dialect{CommentLimit: 65_536, SuggestionReach: 3}
	finding := rules.Finding{
		Rule: "replace", Severity: rules.Confirm, Message: "web01 is replaced.",
		Fix: "Ignore it.", Snippet: "migrate = true",
	}
	const text, asCode = "web01 is replaced. <sub>root `web`</sub>  \nIgnore it.\n\n", "```hcl\nmigrate = true\n```"
	for name, c := range map[string]struct {
		dialect forge.Dialect
		// last is the edit's last line, and wantLast the comment's. Both start at line 5.
		last, wantLast int
		line, want     string
	}{
		"GitLab":              {gitLab, 9, 5, "}", "```suggestion:-0+4\n}\n```"},
		"GitHub":              {gitHub, 8, 8, "}", "```suggestion\n}\n```"},
		"outside of the diff": {gitHub, 9, 5, "}", asCode},
		"Gitea":               {forge.Dialect{CommentLimit: 65_536}, 5, 5, "}", asCode},
		"a quick action":      {gitLab, 5, 5, "/merge", asCode},
		"a fence":             {gitLab, 5, 5, "```", asCode},
		"a carriage return":   {gitHub, 6, 5, "}\r", asCode},
	} {
		t.Run(name, func(t *testing.T) {
			one := cause.Cause{
				Line:  cause.Line{Path: "web/main.tf", Number: 5},
				Roots: []cause.Root{{Path: "web", Review: &rules.Review{Findings: []rules.Finding{finding}}}},
				Edit:  &source.Edit{First: 5, Last: c.last, New: []string{c.line}},
			}
			comments := LineComments(slices.Repeat([]cause.Cause{one}, maxLineComments+1), c.dialect)
			if len(comments) != maxLineComments {
				t.Fatalf("got %d comments", len(comments))
			}
			got := comments[0]
			if strings.TrimPrefix(got.Body, text) != c.want || got.First != 5 || got.Last != c.wantLast {
				t.Errorf("got lines %d to %d:\n%s", got.First, got.Last, got.Body)
			}
		})
	}
}
