package sim

import (
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

const waive = "/waive too-big --reason the customer pays for it"

func oversized(root string, slot int) patch { return patch{{root, slot}: {image: 1, size: tooBig}} }

func TestAWaiverLiftsOneBlockOfOnePlan(t *testing.T) {
	tell(t, settings{policy: true}, func(w *world) {
		r := w.planned(both(oversized("db", 0), oversized("db", 1)))
		w.wantSummary(r, "ask `reviewer` to comment `/waive RULE --reason TEXT`")
		w.wantIn(w.doAs(r, author, waive), "Ask `reviewer`.")
		w.wantRefusedTo(r, operator, waive, record.RefuseNotForWaivers)
		w.wantRefusedTo(r, author, waive, record.RefuseOwnWaiver)
		w.wantRefusedTo(r, reviewer, "/waive too-small --reason no", record.RefuseNoSuchBlock)
		w.wantIn(w.doAs(r, reviewer, waive), "/waive too-big vm.g0 --reason TEXT", "/waive too-big vm.g1 --reason TEXT")

		waiveBoth := func() {
			w.wantIn(w.doAs(r, reviewer, "/waive too-big vm.g0 --reason agreed"), "Waived")
			w.wantRefusedTo(r, reviewer, "/waive too-big vm.g0 --reason again", record.RefuseAlreadyWaived)
			w.wantRefused(r, "/apply", record.RefuseBlocked)
			w.doAs(r, reviewer, "/waive too-big vm.g1 --reason agreed")
			w.wantSummary(r, "2 findings are waived for this plan", "`reviewer`: agreed")
		}
		waiveBoth()
		w.push(r, patch{})
		w.settle()
		w.wantRefused(r, "/apply", record.RefuseBlocked)

		waiveBoth()
		w.do(r, "/plan")
		w.wantIn(w.do(r, "/apply"), "Applied")
	})
}

func TestAWaiverEndsWithItsPlan(t *testing.T) {
	tell(t, settings{policy: true}, func(w *world) {
		r := w.planned(oversized("db", 1))
		w.doAs(r, reviewer, waive)
		w.do(r, "/plan db --replace vm.g0")
		w.wantRefused(r, w.offered(r), record.RefuseBlocked)
	})
}

func TestAWaiverLiftsNoConfirmationAndNoGuardOfTheState(t *testing.T) {
	tell(t, settings{policy: true}, func(w *world) {
		r := w.planned(patch{{"db", 0}: {image: 2, size: tooBig}})
		w.wantRefusedTo(r, reviewer, "/waive replace --reason sure", record.RefuseWaiveConfirmation)
		w.doAs(r, reviewer, waive)
		w.wantRefused(r, "/apply", record.RefuseUnconfirmed)

		r = w.planned(patch{{"web", 1}: {image: badImage, size: 1}})
		w.wantRefusedTo(r, reviewer, "/waive state-shared --reason sure", record.RefuseGuardsState)
	})
}

func TestAWaiverIsForWhatTheSummaryShowed(t *testing.T) {
	tell(t, settings{policy: true}, func(w *world) {
		r := w.planned(adding("db"))
		w.push(r, oversized("db", 1))
		w.doAs(r, reviewer, waive)
		w.wantRefused(r, "/apply", record.RefuseBlocked)
	})
}
