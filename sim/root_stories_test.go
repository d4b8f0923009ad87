package sim

import (
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestATargetedApplyLeavesTheRequestPendingUntilTheFullPlanIsApplied(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(both(replacing("db"), adding("db")))
		w.do(r, "/plan db --target "+addressOf(1))
		w.wantIn(w.do(r, "/apply"), "done for the targets only")
		w.wantLive("db", grown)
		w.wantStatus(r, forge.Pending)
		w.wantSummary(r, "/apply --confirm")
		w.do(r, w.offered(r))
		w.wantStatus(r, forge.Success)
	})
}

func TestAnEmptyTargetedPlanProvesNothing(t *testing.T) {
	for name, s := range map[string]settings{"before the merge": {}, "after the merge": {applyAfterMerge: true}} {
		t.Run(name, func(t *testing.T) {
			tell(t, s, func(w *world) {
				r := w.planned(adding("db"))
				w.do(r, "/plan db --target "+addressOf(0))
				w.wantStatus(r, forge.Pending)
				w.wantSummary(r, "comment `/plan` for the full plan")
				w.wantRefused(r, "/apply", record.RefuseEmptyTarget)
				w.wantRefused(r, "/plan db --destroy --target "+addressOf(0), record.RefuseDestroyAndTarget)
			})
		})
	}
}

func TestARootThatIsNotPlannedByItselfHoldsTheMergeBack(t *testing.T) {
	tell(t, settings{manual: "db", mergeAfterApply: true}, func(w *world) {
		r := w.planned(both(adding("db"), adding("web")))
		w.wantIn(w.do(r, "/apply"), "Applied")
		w.wantLive("db", untouched)
		w.wantStatus(r, forge.Pending)
		w.wantSummary(r, "comment `/plan` to plan `db`")
		w.wantRefused(r, "/apply", record.RefuseUnplanned)
		w.want(r.State == forge.Open, "it is merged without db")
		w.do(r, "/plan")
		w.do(r, "/apply")
		w.wantLive("db", grown)
		w.want(r.State == forge.Merged, "it is not merged")
	})
}

func TestAMergeCallsOutARootThatWasNeverPlanned(t *testing.T) {
	tell(t, settings{manual: "db"}, func(w *world) {
		r := w.planned(adding("db"))
		w.wantStatus(r, forge.Pending)
		w.merge(r)
		w.settle()
		w.wantSummary(r, "Merged, but never applied")
	})
}

func TestARootHasItsOwnApprovalsAndAppliers(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		w.config.Repos[0].Roots = []config.RootSettings{
			{Name: "db", Approvals: new(1), Appliers: &config.People{Users: []string{operator.Login}}},
		}
		r := w.planned(both(adding("db"), adding("web")))
		w.wantSummary(r, "1 approval, then `/apply`")
		w.wantRefused(r, "/apply", record.RefuseApprovals)
		w.wantIn(w.doAs(r, reviewer, "/apply web"), "Applied")
		w.approve(r, reviewer)
		w.wantRefusedTo(r, reviewer, "/apply db", record.RefuseNotApplier)
		w.wantRefusedTo(r, reviewer, "/force-unlock 1 --root db", record.RefuseNotApplier)
		w.wantIn(w.do(r, "/apply db"), "Applied")
		w.wantRefusedTo(r, reviewer, "/release", record.RefuseNotApplier)
	})
}

func TestTheApprovalOfATrustedBotDoesNotCount(t *testing.T) {
	tell(t, settings{approvals: 1}, func(w *world) {
		w.config.Repos[0].TrustedBots = []string{reviewer.Login}
		r := w.planned(adding("db"))
		w.approve(r, reviewer)
		w.wantIn(w.do(r, "/apply"), "it is from a bot")
		w.wantLive("db", untouched)
	})
}

func TestOnlyARootsAppliersRestoreOrDismissItsGuests(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		w.config.Repos[0].Roots = []config.RootSettings{{
			Path: "db", Appliers: &config.People{Users: []string{operator.Login}},
		}}
		r := w.broken("db")
		w.wantRefusedTo(r, reviewer, "/restore", record.RefuseNotApplier)
		w.wantRefusedTo(r, reviewer, "/dismiss "+addressOf(0)+" --reason old", record.RefuseNotApplier)
		w.wantIn(w.do(r, "/restore"), "Restored")
	})
}

func TestAMergeDoesNotLowerTheApprovalsOfANewRoot(t *testing.T) {
	tell(t, settings{newRoot: "web"}, func(w *world) {
		w.config.Repos[0].Roots = []config.RootSettings{{Name: "db", Approvals: new(1)}}
		r := w.planned(adding("web"))
		w.wantRefused(r, "/apply", record.RefuseApprovals)
		w.merge(r)
		w.settle()
		w.wantRefused(r, "/apply", record.RefuseApprovals)
	})
}

func TestARootWithAnotherStateIsNotRolledBack(t *testing.T) {
	// The target has a root called web too, but not its state.
	tell(t, settings{newRoot: "web"}, func(w *world) {
		r := w.planned(adding("web"))
		w.wantIn(w.do(r, "/apply"), "Applied")
		w.wantRefused(r, "/rollback", record.RefuseMovedRollback)
	})
}

func TestPointingARootAtAnotherStateGivesNoRightToRepairIt(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		w.config.Repos[0].Roots = []config.RootSettings{
			{Name: "db", Appliers: &config.People{Users: []string{operator.Login}}},
		}
		applied := w.applied(adding("db"))
		w.onWebsState = "db"
		w.push(applied, replacing("db"))
		w.settle()
		w.wantRefusedTo(applied, reviewer, "/force-unlock 1", record.RefuseNotApplier)
		w.wantRefusedTo(w.planned(replacing("db")), reviewer, "/force-unlock 1", record.RefuseOtherState)
	})
}

func TestAMergeKeepsTheOwnersOfARootThatWasNeverPlanned(t *testing.T) {
	tell(t, settings{manual: "db", newRoot: "db"}, func(w *world) {
		w.config.Repos[0].Roots = []config.RootSettings{{Name: "net", Approvals: new(1)}}
		r := w.planned(both(adding("db"), adding("web")))
		w.merge(r)
		w.settle()
		w.do(r, "/plan")
		w.wantRefused(r, "/apply db", record.RefuseApprovals)
	})
}
