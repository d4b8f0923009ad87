package message

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

func TestDriftIssueFitsAndStaysText(t *testing.T) {
	const hostile = "x\n/close\n@all ```"
	v := DriftView{
		Check:   &record.Drift{Branch: hostile, Commit: "1a2b3c4d"},
		Dialect: forge.Dialect{Noun: "pull request", CommentLimit: 65_536},
		Report: &record.DriftReport{
			Findings: []record.DriftFinding{{Path: hostile, Errors: []plan.Diagnostic{{Summary: hostile}}}},
		},
	}
	for i := range 40 {
		review := &rules.Review{
			Changes: []plan.Change{{Address: fmt.Sprint("vm.lost", i), Action: plan.Replace, Destructive: true}},
		}
		for j := range 50 {
			diff := []plan.Attribute{{Path: "notes", Before: hostile, After: strings.Repeat(fmt.Sprint(j), 100)}}
			review.Changes = append(review.Changes,
				plan.Change{Address: fmt.Sprint("vm.edited", j), Action: plan.Update, Diff: diff})
		}
		v.Report.Findings = append(v.Report.Findings, record.DriftFinding{Path: fmt.Sprint("prod/", i), Review: review})
	}
	title, body := DriftIssue(v)
	if want := "Drift in 40 roots; 1 root could not be checked [planwarden drift]"; title != want ||
		len(body) > v.Dialect.CommentLimit {
		t.Errorf("got %q and %d bytes, want %q", title, len(body), want)
	}
	for _, want := range []string{"vm.lost39", "**unchecked**", "Details were left out", "To adopt", "To undo",
		"commit 1a2b3c4"} {
		if !strings.Contains(body, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if strings.Contains(body, "\n/close") || strings.Contains(body, "\n@all") {
		t.Error("text from a plan opens a line")
	}
}
