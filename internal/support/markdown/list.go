package markdown

import (
	"strings"

	"github.com/planwarden/planwarden/internal/support/wording"
)

// Codes returns names as code spans, separated by commas. It shows at most twenty, and then counts the rest.
func Codes(names []string) string {
	const most = 20
	var spans []string
	for _, name := range names[:min(len(names), most)] {
		spans = append(spans, Code(Cut(name, 300)))
	}
	return strings.Join(spans, ", ") + wording.AndMore(len(names)-most)
}
