package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Name returns the name of a merge request as its Git host writes it, such as "infra/prod!12".
func Name(request forge.Request, dialect forge.Dialect) string {
	return fmt.Sprintf("%s%s%d", request.Repo, dialect.Sigil, request.Number)
}

// Short abbreviates a commit.
func Short(commit string) string { return commit[:min(len(commit), 7)] }

// mostListed limits the length of each list in a reply. Further items are only counted.
const mostListed = 40

func list(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n\n" + bullets(wording.AtMost(items, mostListed))
}

func bullets(items []string) string { return "- " + strings.Join(items, "\n- ") }

func paragraphs(blocks ...string) string { return report.Paragraphs(blocks...) }

func asIs(s string) string { return s }

// rootName passes a root's path through quote. The path "." is replaced by words, because it looks like a full stop.
func rootName(path string, quote func(string) string) string {
	if path == "." {
		return "the top-level root"
	}
	return quote(path)
}
