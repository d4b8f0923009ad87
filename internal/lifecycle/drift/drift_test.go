package drift

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

func planned(changes ...plan.Change) *record.Plan {
	return &record.Plan{
		Root: "web", Locks: []string{record.StateLock("http-1")}, Review: &rules.Review{Changes: changes},
	}
}

func update(diff ...plan.Attribute) plan.Change {
	return plan.Change{Address: `vm.web["a"]`, Type: "vm", Action: plan.Update, Diff: diff}
}

func TestWhatIsDrift(t *testing.T) {
	stamp, memory := plan.Attribute{Path: "notes[0].stamp", After: "2"}, plan.Attribute{Path: "memory", After: "4096"}
	computed := plan.Attribute{Path: "output", After: plan.NotKnown}
	replace := func(forcedBy []string, diff ...plan.Attribute) plan.Change {
		return plan.Change{Address: "vm.web", Action: plan.Replace, ForcedBy: forcedBy, Diff: diff}
	}
	failure := []plan.Diagnostic{{Summary: "no route to host"}}
	mocked := planned(update(memory))
	mocked.Mocked = []string{"network"}
	for name, tc := range map[string]struct {
		plan *record.Plan
		want string
	}{
		"no change": {planned(), "clean"},
		"an edit":   {planned(update(memory)), "drift memory"},
		"a deleted object": {
			planned(plan.Change{Address: "vm.web", Action: plan.Create, Diff: []plan.Attribute{stamp}}), "drift"},
		"a disposable file": {
			planned(plan.Change{Address: "local_file.a", Action: plan.Create, Disposable: true}), "clean"},
		"an unstable attribute":    {planned(update(stamp, computed)), "clean"},
		"one beside an edit":       {planned(update(stamp, memory)), "drift memory"},
		"a name that starts alike": {planned(update(plan.Attribute{Path: "notes_url", After: "x"})), "drift notes_url"},
		"a replace that it forces": {
			planned(replace([]string{"notes"}, plan.Attribute{Path: "notes", After: "2", Forces: true})), "clean"},
		"one that another forces": {planned(replace([]string{"clone"}, stamp,
			plan.Attribute{Path: "clone", After: plan.NotKnown, Forces: true})), "drift clone"},
		"a tainted object":       {planned(replace(nil, stamp)), "drift"},
		"local state":            {&record.Plan{Review: planned(update(memory)).Review}, "local"},
		"local state that fails": {&record.Plan{Engine: "OpenTofu", Errors: failure}, "local"},
		"a failed init":          {&record.Plan{Errors: failure}, "unchecked"},
		"a failed plan": {&record.Plan{Engine: "OpenTofu", Locks: planned().Locks, Errors: failure},
			"unchecked"},
		"mock outputs": {mocked, "unchecked"},
	} {
		got := "clean"
		switch result := Judge(tc.plan, []string{"vm.web.notes"}); {
		case result.Local:
			got = "local"
		case len(result.Errors) > 0:
			got = "unchecked"
		case result.Review != nil:
			got = "drift"
			for _, a := range result.Review.Changes[0].Diff {
				got += " " + a.Path
			}
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestWhatIsNews(t *testing.T) {
	drifted := func(memory, address string) Result {
		return Judge(planned(update(plan.Attribute{Path: "memory", Before: memory},
			plan.Attribute{Path: "ip", Before: address, After: plan.NotKnown})), nil)
	}
	failed := func(why string) Result { return Result{Path: "web", Errors: []plan.Diagnostic{{Summary: why}}} }
	clean, held, heldAndDrifted := Result{Path: "web"},
		Result{Path: "web", Held: &record.LeftOutRoot{Path: "web", Kind: record.LeftOutHeld}}, drifted("9", "a")
	heldAndDrifted.Held = held.Held

	var known record.DriftReport
	for i, step := range []struct {
		result Result
		want   Difference
		// tally is the check's own outcome, and since the step at which what is known began.
		tally string
		since int
	}{
		{clean, Same, "clean", -1},
		{heldAndDrifted, Same, "left out", -1},
		{failed("at 10:00"), News, "failed", 2},
		{failed("at 11:00"), Same, "failed", 2},
		{drifted("1", "a"), News, "drifted", 4},
		{drifted("1", "b"), Same, "drifted", 4},
		{held, Same, "left out", 4},
		{failed("at 12:00"), Detail, "failed", 4},
		{drifted("1", "a"), Detail, "drifted", 4},
		{drifted("2", "a"), News, "drifted", 4},
		{clean, News, "clean", -1},
	} {
		before, results := known, []Result{step.result}
		known.Findings = Fold(before.Findings, results, time.Unix(int64(i), 0))
		since := -1
		if known.Open() {
			since = int(known.Findings[0].Since.Unix())
		}
		var d record.Drift
		Tally(&d, results, known.Findings)
		tally := strings.Repeat("clean", d.Clean) + strings.Repeat("left out", len(d.LeftOut))
		for _, root := range d.Roots {
			tally += map[bool]string{true: "failed", false: "drifted"}[root.Failed]
		}
		if got, want := fmt.Sprint(Compare(&before, &known), tally, since),
			fmt.Sprint(step.want, step.tally, step.since); got != want {
			t.Errorf("step %d: got %s, want %s", i, got, want)
		}
	}
}
