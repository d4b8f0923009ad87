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

func table(sections []section) string {
	if len(sections) == 0 {
		return ""
	}
	rows := []string{"| Root | Add | Change | Replace | Destroy | |", "|---|--:|--:|--:|--:|---|"}
	for _, s := range sections {
		rows = append(rows, s.row)
	}
	return strings.Join(rows, "\n")
}

func tableRow(root Root) string {
	r := root.review()
	lost := r.Destructive()
	cell := func(n int, action plan.Action) string {
		switch {
		case n == 0:
			return " "
		case slices.ContainsFunc(lost, func(c plan.Change) bool { return c.Action == action }):
			return " **" + strconv.Itoa(n) + "** "
		}
		return " " + strconv.Itoa(n) + " "
	}
	return fmt.Sprintf("| %s |%s|%s|%s|%s| %s |", markdown.Cell(root.Path),
		cell(r.Counts.Create, plan.Create), cell(r.Counts.Update, plan.Update),
		cell(r.Counts.Replace, plan.Replace), cell(r.Counts.Delete, plan.Delete), cmp.Or(root.Note, remark(root)))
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
