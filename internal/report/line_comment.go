package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules/cause"
)

const (
	// maxLineComments is how many lines of one merge request get a comment. Each comment sends an email, and the
	// summary has all findings anyway.
	maxLineComments = 10
	// maxLineItems is how many findings one comment shows, and maxLineNames how many objects it lists for each.
	maxLineItems = 5
	maxLineNames = 20
	// maxLineItemSize is the size in bytes above which a finding is only named.
	maxLineItemSize = 8000
)

// RetiredLineComment takes the place of a comment that no longer applies, and that people have replied to.
const RetiredLineComment = "This comment no longer applies: the line has changed or moved, " +
	"or its change was applied. planwarden's summary comment has the current plan."

// LineComments returns a comment on the changed line for each of the first few causes.
func LineComments(causes []cause.Cause, dialect forge.Dialect) (comments []forge.LineComment) {
	for _, c := range causes[:min(len(causes), maxLineComments)] {
		comment := forge.LineComment{
			Position: forge.Position{Path: c.Path, Removed: c.Removed, First: c.Number, Last: c.Number},
			OldPath:  c.OldPath, Code: c.Text,
		}
		suggestion := suggest(c, dialect)
		if suggestion != "" && !dialect.SuggestionOffsets {
			comment.First, comment.Last = c.Edit.First, c.Edit.Last
		}
		comment.Body = Paragraphs(lineText(c, suggestion == ""), suggestion)
		comments = append(comments, comment)
	}
	return comments
}

// lineText returns a cause's findings in the same words as the summary.
func lineText(c cause.Cause, withSnippets bool) string {
	var blocks []string
	omitted := 0
	for _, root := range c.Roots {
		for _, g := range groupFindings(*root.Review) {
			if len(blocks) == maxLineItems {
				omitted += max(1, len(g.subjects))
				continue
			}
			g.File = ""
			if !withSnippets {
				g.Snippet = ""
			}
			it := section{}.findingItem(g)
			if root.Path != "." {
				it.message += " <sub>root " + markdown.Code(root.Path) + "</sub>"
			}
			text := it.whole(maxLineNames)
			if len(text) > maxLineItemSize {
				text = it.brief + it.listing(" ", maxLineNames)
			}
			blocks = append(blocks, text)
		}
	}
	if omitted > 0 {
		blocks = append(blocks, "The summary comment has "+wording.Count(omitted, "more finding")+" for this line.")
	}
	return Paragraphs(blocks...)
}

// suggest returns a cause's edit as a suggestion that the Git host can commit, or "" if that is not possible.
func suggest(c cause.Cause, dialect forge.Dialect) string {
	if c.Edit == nil || dialect.SuggestionReach == 0 {
		return ""
	}
	above, below := c.Number-c.Edit.First, c.Edit.Last-c.Number
	code := strings.Join(c.Edit.New, "\n")
	// The Git host commits the text unchanged, so it must need no escaping.
	// GitLab may take "/" for a quick action.
	opensWithSlash := func(line string) bool { return strings.HasPrefix(line, "/") }
	plain := markdown.Clean(code) == code && !strings.Contains(code, "```") &&
		!slices.ContainsFunc(c.Edit.New, opensWithSlash)
	if !plain || max(above, below) > dialect.SuggestionReach || len(code) > dialect.BodyLimit()/4 {
		return ""
	}
	kind := "suggestion"
	if dialect.SuggestionOffsets {
		kind += fmt.Sprintf(":-%d+%d", above, below)
	}
	return "```" + kind + "\n" + code + "\n```"
}
