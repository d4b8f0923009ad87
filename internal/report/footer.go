package report

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

func footer(s Summary) string {
	const shortCommit, mostNews = 7, 3
	var parts, news []string
	if s.Commit != "" {
		commit := "Commit " + markdown.Text(s.Commit[:min(len(s.Commit), shortCommit)])
		if s.Target != "" {
			commit += ", planned for " + markdown.Text(s.Target)
		}
		parts = append(parts, commit)
	}
	for _, r := range s.Roots {
		if engine := markdown.Text(r.Engine); engine != "" && !slices.Contains(parts, engine) {
			parts = append(parts, engine)
		}
	}
	// New losses of all roots come before the other differences.
	var lesser []string
	for _, r := range s.Roots {
		if r.hasPlan() && r.State != Applied && r.Previous != nil {
			losses, others := differences(*r.Previous, *r.Review)
			news = append(news, losses...)
			lesser = append(lesser, others...)
		}
	}
	news = wording.AtMost(append(news, lesser...), mostNews)
	if len(news) > 0 {
		parts = append(parts, "since the last plan: "+strings.Join(news, ", "))
	}
	if len(parts) == 0 {
		return ""
	}
	return "<sub>" + strings.Join(parts, " · ") + "</sub>"
}
