package message

import (
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/memory"
	"github.com/planwarden/planwarden/rules"
)

var (
	ownRef     = record.Ref{Forge: "f", Repo: "infra", Number: 6}
	earlierRef = ownRef.With(5)
	foreignRef = record.Ref{Forge: "f", Repo: "payroll", Number: 2}
)

// doneRestore is a run that has restored web01.
var doneRestore = restoreRun(record.Succeeded, record.RestoreProgress{Stage: record.RestoreDone})

// summaryOf returns the summary and the statuses of a merge request with one planned root.
func summaryOf(t *testing.T, review rules.Review, adjust func(*view.View)) (summary string, statuses []forge.Status) {
	t.Helper()
	_, err := record.View(t.Context(), memory.New(), func(tx *record.Tx) bool {
		for _, ref := range []record.Ref{ownRef, earlierRef, foreignRef} {
			facts := forge.Request{Repo: ref.Repo, Number: ref.Number, State: forge.Open, URL: "https://f/" + ref.Repo}
			*tx.Request(ref) = record.Request{Ref: ref, Reads: 1, Facts: facts}
		}
		root := gate.Root{
			Root: &record.Root{Path: "web", State: record.RootPlanned}, Planned: &record.Plan{Review: &review},
		}
		v := view.View{Request: tx.Request(ownRef), Roots: []gate.Root{root}}
		adjust(&v)
		standing := Summarizer{View: v, Reader: ReadersOf(tx, ownRef, testReader.Dialect), tx: tx}
		summary, statuses = standing.Comment(0), standing.Statuses()
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return summary, statuses
}

func lostBy(ref record.Ref) func(*view.View) {
	return func(v *view.View) {
		m := lostGuest("web01")
		m.Ref = ref
		v.Missing = []view.Missing{{Missing: m, Incident: record.TicketReceipt{Name: "I-7", URL: "https://itop/7"}}}
	}
}

func TestWhileSomethingIsMissingNothingSaysThatAllIsWell(t *testing.T) {
	create := plan.Change{Address: "vm.other", Action: plan.Create}
	harmless := rules.Review{Changes: []plan.Change{create}, Counts: plan.Counts{Create: 1}}
	for _, ref := range []record.Ref{ownRef, earlierRef, foreignRef} {
		for _, review := range []rules.Review{{}, harmless} {
			summary, statuses := summaryOf(t, review, lostBy(ref))
			wantInOrder(t, summary, "### 🚨 web01 is missing", "**Next:**", "`/restore`")
			wantInOrder(t, statuses, "web01 is missing", "web01 is missing")
			wantNone(t, []any{summary, statuses}, "othing is lost", "✅", "No changes", "Nothing to apply", "payroll")
			if ref == foreignRef {
				wantNone(t, summary, "I-7", "itop")
			} else {
				wantInOrder(t, summary, "[I-7](https://itop/7)")
			}
		}
	}
}

func TestCreatingWhatIsMissingComesAfterRestoringIt(t *testing.T) {
	lost := lostGuest("web01")
	create := plan.Change{Address: lost.Address, Action: plan.Create, Guest: lost.Guest}
	review := rules.Review{
		Changes: []plan.Change{create}, Counts: plan.Counts{Create: 1},
		Findings: []rules.Finding{rules.Recreation(create, true, "1")},
	}
	summary, _ := summaryOf(t, review, lostBy(ownRef))
	wantInOrder(t, summary, "comment `/restore` to bring web01 back", "again **empty**: `/apply --confirm ",
		"**web01**", "without its data")
}

func TestAHeldRootIsBlamedForNothing(t *testing.T) {
	replace := plan.Change{Address: "vm.web01", Action: plan.Replace, Destructive: true}
	for _, severity := range []rules.Severity{rules.Confirm, rules.Block} {
		finding := rules.Finding{
			Rule: "replace", Severity: severity, Address: replace.Address, Fix: "Add ignore_changes.",
		}
		review := rules.Review{
			Changes: []plan.Change{replace}, Counts: plan.Counts{Replace: 1}, Findings: []rules.Finding{finding},
		}
		summary, statuses := summaryOf(t, review, func(v *view.View) {
			v.Roots[0].Hold = &record.Hold{By: earlierRef, Kind: record.HoldUnmerged}
		})
		wantInOrder(t, summary, "### ⏸️ Waiting for !5\n", "wait for [infra!5]", "<details>",
			"without the code of !5", "vm.web01")
		wantInOrder(t, statuses[1], "Waiting for !5")
		wantNone(t, []any{summary, statuses}, "destroyed", "ignore_changes", "--confirm", "block")
	}
}

func TestAfterARestoreTheWayBackComesBeforeTheApply(t *testing.T) {
	restored := func(v *view.View) {
		v.Restores = []*record.Run{doneRestore}
		v.Request.Changed = []string{"web"}
	}
	replace := plan.Change{Address: lostGuest("web01").Address, Action: plan.Replace, Destructive: true}
	summary, _ := summaryOf(t, rules.Review{Changes: []plan.Change{replace}}, restored)
	wantInOrder(t, summary, "web01 was restored", "destroy it again", "**Next:**", "`/rollback`", "`/apply")
	summary, _ = summaryOf(t, rules.Review{}, restored)
	wantNone(t, summary, "restored")
}

func TestTheSummarySaysThatARestoreFailed(t *testing.T) {
	start := plan.Change{Address: "vm.other", Action: plan.Update}
	review := rules.Review{Changes: []plan.Change{start}, Counts: plan.Counts{Update: 1}}
	failed := restoreRun(record.Failed, record.RestoreProgress{Stage: record.RestoreFailed})
	failed.Restore.Guests[0].Lost.Cause = ""
	failed.Restore.Guests[0].Site = &record.RestoreSite{Displaced: &record.Displaced{}}
	summary, _ := summaryOf(t, review, func(v *view.View) { v.Restores = []*record.Run{failed} })
	wantInOrder(t, summary, "The restore of web01 failed", "**Next:** fix the cause", "`/restore vm", "`/apply`")
	summary, _ = summaryOf(t, review, func(v *view.View) { v.Restores = []*record.Run{failed, doneRestore} })
	wantNone(t, summary, "failed")
}
