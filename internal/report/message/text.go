package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Name writes a request as its forge does, such as "infra/prod!12".
func Name(request forge.Request, dialect forge.Dialect) string {
	return fmt.Sprintf("%s%s%d", request.Repo, dialect.Sigil, request.Number)
}

// Short abbreviates a commit.
func Short(commit string) string { return commit[:min(len(commit), 7)] }

// mostListed bounds each list of a reply. Whatever is past it is counted.
const mostListed = 40

func list(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n\n" + bullets(wording.AtMost(items, mostListed))
}

func bullets(items []string) string { return "- " + strings.Join(items, "\n- ") }

// paragraphs joins the blocks that are not empty.
func paragraphs(blocks ...string) string {
	return strings.Join(sets.Filter(blocks, func(b string) bool { return b != "" }), "\n\n")
}

func asIs(s string) string { return s }

// rootName passes a root's path through quote. That of the top-level root would read as a full stop.
func rootName(path string, quote func(string) string) string {
	if path == "." {
		return "the top-level root"
	}
	return quote(path)
}
