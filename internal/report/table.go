package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// countColumns are the table's columns between a root's name and its remark.
var countColumns = []struct {
	heading string
	action  plan.Action
	count   func(plan.Counts) int
}{
	{"Add", plan.Create, func(c plan.Counts) int { return c.Create }},
	{"Change", plan.Update, func(c plan.Counts) int { return c.Update }},
	{"Replace", plan.Replace, func(c plan.Counts) int { return c.Replace }},
	{"Destroy", plan.Delete, func(c plan.Counts) int { return c.Delete }},
}

// tableRow holds the cells of one root. counts has a cell for each of countColumns, which is empty for 0.
type tableRow struct {
	name   string
	counts []string
	remark string
}

// table leaves out the columns that are empty for every root, so that it fits on a phone.
func table(sections []section) string {
	if len(sections) == 0 {
		return ""
	}
	headings := []string{"Root"}
	alignment := "|---|"
	var shown []int
	for i, column := range countColumns {
		if slices.ContainsFunc(sections, func(s section) bool { return s.row.counts[i] != "" }) {
			shown = append(shown, i)
			headings = append(headings, column.heading)
			alignment += "--:|"
		}
	}
	lines := []string{tableLine(append(headings, "")), alignment + "---|"}
	for _, s := range sections {
		cells := []string{s.row.name}
		for _, i := range shown {
			cells = append(cells, s.row.counts[i])
		}
		lines = append(lines, tableLine(append(cells, s.row.remark)))
	}
	return strings.Join(lines, "\n")
}

func tableLine(cells []string) string {
	line := "|"
	for _, cell := range cells {
		if cell != "" {
			line += " " + cell
		}
		line += " |"
	}
	return line
}

func newTableRow(root Root) tableRow {
	r := root.review()
	lost := r.Destructive()
	row := tableRow{name: markdown.Cell(root.Path), remark: cmp.Or(root.Note, remark(root))}
	for _, column := range countColumns {
		n := column.count(r.Counts)
		cell := strconv.Itoa(n)
		switch {
		case n == 0:
			cell = ""
		case slices.ContainsFunc(lost, func(c plan.Change) bool { return c.Action == column.action }):
			cell = "**" + cell + "**"
		}
		row.counts = append(row.counts, cell)
	}
	return row
}

var stateWords = map[RootState]string{
	Planning:    "planning…",
	PlanFailed:  "**plan failed**",
	Stale:       "stale",
	Applying:    "applying…",
	Applied:     "applied",
	ApplyFailed: "**apply failed**",
}

// remark is the table's last cell: the root's state, and the work that has no column.
func remark(root Root) string {
	r := root.review()
	var parts []string
	switch {
	case root.State != Planned:
		parts = append(parts, stateWords[root.State])
	case !root.hasPlan():
		parts = append(parts, "not planned yet")
	case root.worst() == rules.Block:
		parts = append(parts, "**blocked**")
	case r.Empty():
		parts = append(parts, "no changes")
	case root.worst() == rules.Confirm:
		parts = append(parts, "needs confirmation")
	}
	rest := rules.Review{
		Counts: plan.Counts{
			Forget: r.Counts.Forget, Import: r.Counts.Import, Move: r.Counts.Move, Unknown: r.Counts.Unknown,
		},
		Invocations: r.Invocations, Deferred: r.Deferred, Hooks: r.Hooks,
	}
	if len(r.Changes) == 0 {
		rest.Outputs = r.Outputs
	}
	words := plan.Counts.String
	if root.State == Applied {
		words = plan.Counts.Past
	}
	if !rest.Empty() {
		parts = append(parts, work(rest, words))
	}
	return strings.Join(parts, "; ")
}

func omittedRoots(sections []section) string {
	if len(sections) == 0 {
		return ""
	}
	var changes, losses, findings, failures int
	for _, s := range sections {
		changes += s.review().Size()
		losses += changesIn(s.lost)
		findings += len(s.review().Findings)
		if s.State == PlanFailed || s.State == ApplyFailed {
			failures++
		}
	}
	return fmt.Sprintf("Not shown: %s, with %s (%d destructive), %s and %s.", wording.Count(len(sections), "root"),
		wording.Count(changes, "change"), losses, wording.Count(findings, "finding"),
		wording.Count(failures, "failure"))
}
