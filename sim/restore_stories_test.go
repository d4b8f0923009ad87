package sim

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// overwrite returns the command that confirms a /restore over another guest.
func (w *world) overwrite(r *request, line string) string {
	confirmed := restoreLine.FindString(w.do(r, line))
	w.want(confirmed != "", "%s offers no fingerprint", line)
	return cmp.Or(confirmed, line)
}

func TestAMissingGuestIsCreatedEmptyOnlyWithAConfirmation(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.broken("db")
		w.push(r, patch{{"db", 0}: {image: 3, size: 1}})
		w.settle()
		w.wantRefused(r, "/apply", record.RefuseUnconfirmed)
		w.close(r)
		w.closeTicket()
		next := w.planned(adding("db"))
		w.wantSummary(next, "missing", "T1")
		w.wantRefused(next, "/apply", record.RefuseUnconfirmed)
		w.do(next, w.offered(next))
		w.wantMissing("db", "")
	})
}

func TestAMissingGuestIsRestoredWhereverItsRequestStands(t *testing.T) {
	for name, end := range map[string]func(*world, *request){
		"open": func(*world, *request) {}, "closed": (*world).close, "merged": (*world).merge,
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, settings{approvals: 1}, func(w *world) {
				r := w.planned(replacing("db"))
				w.approve(r, reviewer)
				w.rig = func(e *engine) { e.failsToCreate = true }
				spent := w.offered(r)
				w.do(r, spent)
				end(w, r)
				w.toggleFreeze()
				w.wantRefusedTo(r, stranger, "/restore", record.RefuseNotWriter)
				w.wantRefused(r, "/restore")
				w.wantLive("db", untouched)
				w.wantMissing("db", "")
				w.want(r.State == forge.Closed || w.offered(r) != spent,
					"the fingerprint that lost the guest is valid again")
				w.wantRefused(r, "/restore", record.RefuseNothingMissing)
				if r.State == forge.Open {
					w.toggleFreeze()
					w.wantRefused(r, w.offered(r), record.RefuseApprovals)
				}
			})
		})
	}
}

// A restore may fall back to the target branch's code, and runs it with the credentials of an apply.
func TestARestoreRunsNoBranchThatIsNotServed(t *testing.T) {
	for _, state := range []forge.State{forge.Open, forge.Closed} {
		t.Run(string(state), func(t *testing.T) {
			tell(t, settings{}, func(w *world) {
				r := w.broken("db")
				r.Target = "the-authors-own"
				w.forge.changed(r)
				if state == forge.Closed {
					w.close(r)
				}
				w.settle()
				id := w.say(r, operator, "/restore")
				w.settle()
				w.wantLive("db", untouched)
				run := read(w, func(tx *record.Tx) *record.Run { return tx.Run(record.RunKey(refOf(r.Number), id)) })
				target := run.Restore.Guests[0].Target
				w.want(target == "main", "the restore may run the code of %q", target)
				r.Target = "main" // The invariants expect a plan for every open request.
				w.forge.changed(r)
			})
		})
	}
}

func TestARestoreOutlastsACrashAtAnyPoint(t *testing.T) {
	for moves := range 30 {
		t.Run(fmt.Sprint(moves), func(t *testing.T) {
			tell(t, settings{}, func(w *world) {
				r := w.broken("db")
				w.say(r, operator, "/restore")
				w.runUntil(func() bool { return len(w.deliveries) == 0 && w.working.Load() == 0 })
				for range moves {
					w.step(time.Second)
				}
				synctest.Wait()
				w.hosts[0].crash(true)
				w.settle()
				w.wantLive("db", untouched)
				w.wantMissing("db", "")
			})
		})
	}
}

func TestAnIncidentMakesADestroyedGuestMissing(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.applied(destroying("db"))
		w.merge(r)
		w.wantRefused(r, "/restore", record.RefuseNothingMissing)
		w.do(r, "/incident that was the wrong one")
		w.wantMissing("db", record.Mistaken)
		w.wantRefused(r, "/restore")
		w.wantLive("db", untouched)
		w.want(!strings.Contains(r.text(record.SummaryEffect), "never applied"), "the destroy is offered again")
		w.closeTicket()
		w.runFor(6 * time.Minute)
		w.do(r, "/incident for the record")
		w.wantMissing("db", "")
	})
}

func TestOverwritingAHealthyGuestTakesASecondPerson(t *testing.T) {
	for name, consent := range map[string]func(*world, *request){
		"an approval":      func(w *world, r *request) { w.approve(r, reviewer) },
		"the same command": (*world).merge,
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, settings{approvals: 1, wholeSeconds: true}, func(w *world) {
				r := w.planned(replacing("db"))
				w.approve(r, reviewer)
				w.do(r, w.offered(r))
				confirmed := w.overwrite(r, "/restore vm.g0")
				w.wantRefused(r, confirmed, record.RefuseOverwrite)
				w.wantRefused(r, confirmed, record.RefuseOverwrite)
				w.wantLive("db", replaced)
				consent(w, r)
				by := operator
				if r.State == forge.Merged {
					by = reviewer
				}
				w.wantRefusedTo(r, by, confirmed)
				w.wantLive("db", untouched)
			})
		})
	}
}

func TestASecondFailureStillLeadsToTheFirstBackup(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(replacing("db"))
		w.do(r, w.offered(r))
		w.do(r, "/incident")
		w.push(r, patch{{"db", 0}: {image: 3, size: 1}})
		w.settle()
		w.rig = func(e *engine) { e.failsToCreate = true }
		w.do(r, w.offered(r))
		w.wantTickets(2)
		w.wantIn(fmt.Sprint(w.services.tickets[len(w.services.tickets)-1].Ticket), "is `archive0`", "/restore")
		w.wantRefused(r, "/restore")
		w.wantLive("db", untouched)
	})
}

func TestARestoreThatWaitedForAFailedApplyUsesNoOlderBackup(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.applied(replacing("db"))
		w.push(r, patch{{"db", 0}: {image: 3, size: 1}})
		w.settle()
		_, e := w.applying(r)
		w.say(r, operator, "/restore vm.g0")
		w.runFor(time.Second)
		e.failsToCreate = true
		e.waits = false
		w.settle()
		w.wantMissing("db", record.NotReplaced)
		w.wantRefused(r, "/restore")
		w.wantLive("db", replaced)
	})
}

func TestARevertSaysHowToGetTheDataBack(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.applied(destroying("db"))
		w.merge(r)
		w.do(r, "/rollback")
		revert := w.forge.requests[len(w.forge.requests)-1]
		w.wantSummary(revert, "again empty", "`/restore vm.g0")
		w.wantRefused(r, "/restore vm.g0")
		w.wantStatus(revert, forge.Success)
	})
}

func TestTheNextStepNamesAllThatItDestroys(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.broken("db")
		w.push(r, destroying("net"))
		w.settle()
		w.wantSummary(r, "again **empty**, and **destroy** g0: `/apply --confirm")
	})
}

func TestAMissingGuestIsDismissedOnlyWithAReason(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.broken("db")
		w.push(r, destroying("db"))
		w.settle()
		w.wantStatus(r, forge.Pending)
		w.wantRefused(r, "/dismiss vm.g0 --root db", record.RefuseNoReason)
		w.wantRefused(r, "/dismiss vm.g1 --root db --reason typo", record.RefuseNotLost)
		w.wantRefused(r, "/dismiss vm.g0 --root db --reason it was to go anyway")
		w.wantMissing("db", "")
		w.wantStatus(r, forge.Success)
	})
}

func TestAGuestWithoutABackupCannotBeRestored(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.planned(replacing("db"))
		w.rig = func(e *engine) { e.failsToCreate = true }
		w.do(r, w.offered(r)+" --no-backup")
		w.wantIn(w.do(r, "/restor"), "Did you mean `/restore`?")
		w.wantRefused(r, "/restore", record.RefuseNoArchive)
		w.wantMissing("db", record.NotReplaced)
	})
}

func TestAnIncidentMarksWhatAnUnknownApplyTurnedOutToDestroy(t *testing.T) {
	tell(t, settings{replicas: 2}, func(w *world) {
		r := w.planned(replacing("db"))
		_, e := w.applying(r)
		e.crash(false)
		e.restart = time.Now().Add(time.Minute)
		w.runFor(2 * lease)
		w.wantMissing("db", record.MayBeGone)
		e.waits = false
		w.settle()
		w.wantMissing("db", "")
		w.do(r, "/incident that was the wrong one")
		w.wantMissing("db", record.Mistaken)
	})
}

func TestARestoreIsToldOfAnEarlierRestoreFromAnotherBackup(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		superseded := func(r *request) bool {
			id := w.say(r, operator, w.overwrite(r, "/restore vm.g0"))
			w.settle()
			run := read(w, func(tx *record.Tx) *record.Run { return tx.Run(record.RunKey(refOf(r.Number), id)) })
			return !run.Restore.Guests[0].Superseded.IsZero()
		}
		first := w.applied(replacing("db"))
		w.merge(first)
		second := w.applied(patch{{"db", 0}: {image: 3, size: 1}})
		w.want(!superseded(second), "the first restore is superseded")
		w.want(superseded(first), "the second restore does not know of the first")
	})
}

func TestAfterARestoreAndARollbackTheNextStepIsToClose(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.broken("db")
		w.do(r, "/restore")
		w.wantSummary(r, "to keep what was restored, comment `/rollback`")
		w.do(r, "/rollback")
		w.wantSummary(r, "to keep what was restored, close this merge request")
	})
}

func TestAfterARollbackARestoreBringsBackTheOriginal(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.applied(replacing("db"))
		w.do(r, "/rollback")
		w.do(r, w.offered(r))
		w.wantSummary(r, "Rolled back", "does not bring back data", "close")
		w.close(r)
		w.settle()
		w.wantSummary(r, "Closed after a rollback", "does not bring back data", "`/restore NAME`")
		w.want(!strings.Contains(r.text(record.SummaryEffect), "will be destroyed"), "the summary shows an old plan")
		id := w.say(r, operator, "/restore vm.g0")
		w.settle()
		run := read(w, func(tx *record.Tx) *record.Run { return tx.Run(record.RunKey(refOf(r.Number), id)) })
		w.want(run.Restore != nil && !run.Restore.Guests[0].Lost.ByRollback, "the original is not restored")
		w.wantSummary(r, "Closed after a rollback", "was restored from a backup")
	})
}

func TestAGuestThatARollbackDestroyedIsNotInTheTargetsCode(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.applied(adding("db"))
		w.do(r, "/rollback")
		w.do(r, w.offered(r))
		w.close(r)
		reply := w.do(r, "/restore vm.g1")
		w.want(strings.Contains(reply, "would destroy it again. To keep it, reopen"), "the reply is %s", reply)
		w.wantSummary(r, "was restored after the rollback", "To keep it, reopen")
	})
}
