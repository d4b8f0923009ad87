package message

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

func TestAnApproverReadsTheValuesOfAnUpdate(t *testing.T) {
	update := plan.Change{Address: "vm.a", Action: plan.Update, Diff: []plan.Attribute{
		{Path: "memory", Before: "2048", After: "4096"},
		{Path: "pool", After: `"web"`},
		{Path: "user_data", Lines: []string{"+ a line"}},
		{Path: "description", After: strings.Repeat("long ", 50)},
	}}
	got := planSection(&record.Plan{Root: "web", Review: &rules.Review{Changes: []plan.Change{update}}}).Items
	want := []string{`update vm.a: memory from 2048 to 4096, pool from nothing to "web", user_data, description`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
