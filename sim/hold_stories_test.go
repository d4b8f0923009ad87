package sim

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestARootIsHeldUntilItsRequestIsReleased(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		a, b := w.planned(adding("db")), w.planned(replacing("db"))
		w.wantRefused(a, "/release", record.RefuseHoldsNothing)
		w.do(a, "/apply")
		w.wantRefused(b, "/apply", record.RefuseHeld)
		w.wantRefusedTo(a, stranger, "/release", record.RefuseNotWriter)
		w.wantIn(w.do(a, "/release"), "Released `db`")
		w.do(b, w.offered(b))
		w.wantLive("db", replaced)
		w.wantSummary(a, "held by")
	})
}

func TestAContenderAsksTheForgeAboutTheHolder(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		a, b := w.planned(adding("db")), w.planned(patch{{"db", 0}: {image: 1, size: 2}})
		w.do(a, "/apply")
		w.merge(a)
		w.deliveries = nil
		w.wantIn(w.do(b, "/apply"), "Applied")
		w.wantLive("db", guests{{image: 1, size: 2}, {image: 1, size: 1}})
	})
}

func TestAppliesUnderOneLockRunOneAtATime(t *testing.T) {
	tell(t, settings{replicas: 2}, func(w *world) {
		a, sameRoot, sameGroup := w.planned(adding("db")), w.planned(replacing("db")), w.planned(adding("web"))
		forRoot := w.offered(sameRoot)
		_, e := w.applying(a)
		twice, release := w.say(a, operator, "/apply"), w.say(a, operator, "/release")
		waiting := []int64{w.say(sameRoot, operator, forRoot), w.say(sameGroup, operator, "/apply")}
		w.runFor(10 * time.Second)
		w.wantIn(a.text(record.ReplyEffect(release)), "is running")
		w.wantIn(sameRoot.text(record.ReplyEffect(waiting[0])), "waits for the apply")
		w.wantIn(sameGroup.text(record.ReplyEffect(waiting[1])), "waits for the apply")
		w.wantLive("web", untouched)

		e.waits = false
		w.settle()
		w.wantIn(a.text(record.ReplyEffect(twice)), "nothing to apply")
		w.wantIn(sameRoot.text(record.ReplyEffect(waiting[0])), "was refused", "is held by")
		w.wantLive("web", grown)
	})
}

func TestUndoingAnAppliedChangeIsPlanned(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.applied(adding("db"))
		w.push(r, patch{{"db", 1}: {}})
		w.settle()
		w.wantSummary(r, "will be destroyed")
		w.wantStatus(r, forge.Pending)
	})
}

func TestAnUnsavedStateOutlastsItsRequest(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		a := w.planned(adding("db"))
		w.rig = func(e *engine) { e.losesState = true }
		w.do(a, "/apply")
		w.close(a)
		b := w.planned(adding("db"))
		w.wantRefused(b, "/apply", record.RefuseHeld)
		w.runFor(5 * time.Second)
		w.do(a, "/release")
		w.wantStatus(b, forge.Success)
		w.wantLive("db", grown)
	})
}

func TestAClosedRequestSaysHowToClearItsUnsavedState(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(replacing("db"))
		w.rig = func(e *engine) { e.losesState, e.failsToCreate = true, true }
		w.do(r, w.offered(r))
		w.close(r)
		w.runFor(5 * time.Second)
		w.wantSummary(r, "push the state", "then comment `/release`. After that: comment `/restore`")
		w.do(r, "/release")
		w.wantRefused(r, "/restore")
	})
}

func TestAnEmptyPlanOnAnUnsavedStateFreesNothing(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(adding("db"))
		w.rig = func(e *engine) { e.losesState = true }
		w.do(r, "/apply")
		w.push(r, patch{{"db", 1}: {}})
		w.settle()
		w.wantStatus(r, forge.Pending)
		w.wantRefused(r, "/untaint vm.g1", record.RefuseUnsaved)
		w.do(r, "/plan")
		w.wantSummary(r, "will be destroyed")
	})
}

func TestARequestIsPendingWhileAnotherAppliesToItsState(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		a := w.planned(adding("db"))
		_, e := w.applying(a)
		w.merge(a)
		b := w.open(patch{{"db", 1}: {}})
		w.runFor(10 * time.Second)
		w.wantStatus(b, forge.Pending)
		e.waits = false
		w.settle()
		w.wantSummary(b, "will be destroyed")
	})
}

func TestADeletedRequestEndsAsAClosedOneDoes(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		a := w.applied(adding("db"))
		w.delete(a)
		w.deliveries = nil
		w.runFor(8 * poll)
		hold := read(w, func(tx *record.Tx) *record.Hold { return tx.Lock(record.StateLock("db")).Hold() })
		w.want(hold == nil, "db is still held")
	})
}
