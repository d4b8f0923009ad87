// Package architecture checks docs/architecture.md against the code. It has only tests.
package architecture

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestDrawingsMatchTheTransitionTables(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string][]string{
		"Root":          tableArrows(record.RootTransitions),
		"Run":           tableArrows(record.RunTransitions),
		"Step":          tableArrows(record.StepTransitions),
		"Change ticket": tableArrows(record.ChangeTransitions),
		"Lock":          tableArrows(record.LockTransitions),
	}
	for heading, allowed := range tables {
		drawn := drawnArrows(string(page), heading)
		for _, arrow := range allowed {
			if !slices.Contains(drawn, arrow) {
				t.Errorf("architecture.md: the drawing under %q lacks %s", heading, arrow)
			}
		}
		for _, arrow := range drawn {
			if !slices.Contains(allowed, arrow) {
				t.Errorf("architecture.md: the drawing under %q has %s, which its table lacks", heading, arrow)
			}
		}
	}
}

// tableArrows lists each transition of a table as "from --> to".
func tableArrows[State ~string](table record.Transitions[State]) (arrows []string) {
	// A free lock is stored without a state.
	name := func(state State) string { return cmp.Or(string(state), "free") }
	for from, targets := range table {
		for _, to := range targets {
			arrows = append(arrows, name(from)+" --> "+name(to))
		}
	}
	return arrows
}

// drawnArrows lists, in the same form, those of the Mermaid flowchart that follows a heading.
func drawnArrows(page, heading string) (arrows []string) {
	_, rest, _ := strings.Cut(page, "### "+heading+"\n\n```mermaid\nflowchart LR\n")
	drawing, _, _ := strings.Cut(rest, "```")
	for line := range strings.Lines(drawing) {
		from, targets, _ := strings.Cut(strings.TrimSpace(line), " --> ")
		for to := range strings.SplitSeq(targets, " & ") {
			arrows = append(arrows, from+" --> "+to)
		}
	}
	return arrows
}
