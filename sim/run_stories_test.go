package sim

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestACancelBetweenTwoRootsOpensNoTicket(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(both(destroying("net"), adding("web")))
		command, e := w.applying(r)
		e.waits = false
		w.runUntil(func() bool { return e.ended })
		w.do(r, "/cancel")
		w.wantIn(r.text(record.ReplyEffect(command)), "Applied in part")
		w.wantLive("web", untouched)
		w.wantTickets(0)
	})
}

func TestEveryRootPassesTheGatesWhenItsTurnComes(t *testing.T) {
	for name, stop := range map[string]func(*world, *request){
		"closed":              (*world).close,
		"changes requested":   (*world).toggleObjection,
		"a draft":             (*world).toggleDraft,
		"approvals withdrawn": (*world).withdrawApprovals,
		"frozen":              func(w *world, _ *request) { w.toggleFreeze() },
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, settings{approvals: 1}, func(w *world) {
				r := w.planned(both(adding("db"), destroying("web")))
				w.approve(r, reviewer)
				_, e := w.applying(r)
				stop(w, r)
				w.hosts[0].crash(false)
				e.waits = false
				w.settle()
				w.wantLive("db", grown)
				w.wantLive("web", untouched)
				w.wantTickets(0)
			})
		})
	}
}

func TestAnEngineThatDiesInADestructivePlanGetsATicket(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(replacing("db"))
		command, e := w.applying(r)
		w.hosts[0].crash(false)
		e.die(true)
		w.settle()
		w.wantIn(r.text(record.ReplyEffect(command)), "unknown")
		w.wantTickets(1)
		// The plan after it has found the guest intact.
		w.wantMissing("db", "")
	})
}

func TestAnOutcomeThatBecomesKnownLateIsReported(t *testing.T) {
	tell(t, settings{replicas: 2}, func(w *world) {
		r := w.planned(replacing("db"))
		command, e := w.applying(r)
		e.crash(false)
		e.restart = time.Now().Add(time.Minute)
		w.runFor(3 * lease)
		w.wantIn(r.text(record.ReplyEffect(command)), "unknown")
		w.wantMissing("db", record.MayBeGone)
		restore := w.say(r, operator, "/restore")
		w.runFor(5 * time.Second)
		w.wantIn(r.text(record.ReplyEffect(restore)), "refused")
		e.waits = false
		w.settle()
		w.wantIn(r.text(record.ReplyEffect(command)), "Applied")
		w.wantMissing("db", "")
	})
}

func TestAResumedRunStartsNoRootOnOldBackups(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(both(adding("db"), destroying("web")))
		command, e := w.applying(r)
		e.crash(false)
		e.restart = time.Now().Add(record.BackupFreshness + time.Minute)
		e.waits = false
		w.settle()
		refusals := w.refusals(r, command)
		w.want(len(refusals) == 1 && refusals[0].Kind == record.RefuseOldBackups, "the rest is refused for %v",
			refusals)
		w.wantLive("web", untouched)
	})
}

func TestAForgetOutlastsAFailure(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(both(destroying("db"), adding("db")))
		w.do(r, "/forget vm.g0")
		_, e := w.applying(r)
		e.fail("the cluster refuses")
		w.settle()
		w.want(w.offered(r) == "/apply", "what was to be forgotten is to be destroyed again")
	})
}

func TestARollbackIsNotMerged(t *testing.T) {
	tell(t, settings{mergeAfterApply: true}, func(w *world) {
		r := w.planned(both(adding("db"), adding("web")))
		w.do(r, "/apply db")
		w.do(r, "/rollback")
		w.do(r, "/apply --confirm "+w.fingerprint(r))
		w.wantLive("db", untouched)
		w.want(r.State == forge.Open, "the request is %s", r.State)
	})
}

func TestADestroyDoesNotStandForCodeThatStays(t *testing.T) {
	tell(t, settings{mergeAfterApply: true}, func(w *world) {
		r := w.planned(adding("db"))
		w.do(r, "/plan db --destroy")
		w.do(r, w.offered(r))
		w.wantSummary(r, "remove the code of `db`")
		w.want(r.State == forge.Open, "the request is %s", r.State)
	})
}

func TestARepairIsReportedAsDoneThoughItsCommitFailsAtFirst(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(adding("db"))
		command := w.say(r, operator, "/untaint vm.g0")
		w.runUntil(func() bool { return w.repairs > 0 })
		w.storeDown = time.Now().Add(5 * time.Second)
		w.settle()
		phase := read(w,
			func(tx *record.Tx) record.Phase { return tx.Run(record.RunKey(refOf(r.Number), command)).Phase })
		w.want(phase == record.Succeeded && w.repairs == 1, "the repair is %s, after %d tries", phase, w.repairs)
	})
}

func TestAnApprovalCoversNoPlanThatIsAskedForLater(t *testing.T) {
	tell(t, settings{approvals: 1}, func(w *world) {
		r := w.planned(adding("db"))
		w.wantSummary(r, "1 approval")
		w.approve(r, reviewer)
		w.settle()
		w.want(!strings.Contains(r.text(record.SummaryEffect), "1 approval"), "the summary still asks for an approval")
		w.do(r, "/plan web --destroy")
		w.wantSummary(r, "1 approval")
		w.wantRefused(r, w.offered(r), record.RefuseApprovals)
	})
}

func TestATicketIsFollowedUntilItIsClosed(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.broken("db")
		w.do(r, "/incident the customer is told")
		w.wantTickets(1)
		filed := cmp.Or(append(w.services.tickets, &filedTicket{})...)
		w.applied(adding("web"))
		w.want(len(filed.log) == 1, "the ticket has %d entries, with one for a run on another root", len(filed.log))
		w.do(r, w.offered(r))
		w.want(len(filed.log) == 2, "the ticket has %d entries, and lacks the run that has finished the change",
			len(filed.log))
		filed.closed = true
		w.runFor(6 * time.Minute)
		open, _ := record.OpenTickets(context.Background(), w.store)
		w.want(len(open) == 0, "a closed ticket counts as open")
	})
}

func TestAnApprovalOfAnotherTargetCoversNoFirstPlan(t *testing.T) {
	tell(t, settings{approvals: 1}, func(w *world) {
		r := w.forge.open(author, "upper", adding("db"))
		r.Target = "lower"
		w.approve(r, reviewer)
		w.settle()
		r.Target = "main"
		w.forge.changed(r)
		w.settle()
		w.wantRefused(r, "/apply", record.RefuseApprovals)
	})
}
