package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/ticket"
)

var disruptiveChanges = settings{changesFor: config.ChangesForDisruptive}

// lastChange returns a request's newest change ticket, of which it must have n.
func (w *world) lastChange(r *request, n int) *filedChange {
	filed := w.changesOf(r)
	if w.want(len(filed) == n, "#%d has %d change tickets, not %d", r.Number, len(filed), n); len(filed) == 0 {
		return &filedChange{}
	}
	return filed[len(filed)-1]
}

// approvedChange opens a request, and has its change approved for the next hour.
func (w *world) approvedChange(p patch) (*request, *filedChange) {
	r := w.planned(p)
	w.do(r, "/change")
	c := w.lastChange(r, 1)
	w.approveChange(c, 0, time.Hour)
	return r, c
}

func TestAChangeGoesFromItsCommandToClosed(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		w.applied(adding("web"))
		r := w.planned(replacing("db"))
		w.wantSummary(r, "`/change` and its approval in iTop", "shop-on-g0")
		w.wantRefused(r, w.offered(r), record.RefuseNoChange)
		c := w.lastChange(r, 1)
		w.want(c.Outage, "a replace has no outage")
		w.wantIn(c.Impact+c.Fallback, "g0 (VM) is destroyed, and created again with empty disks",
			"backs up vm.g0", "/restore")
		w.wantIn(w.do(r, "/change the customer knows"), "already covers")
		w.wantIn(strings.Join(c.log, ""), "the customer knows")
		w.wantRefused(r, w.offered(r), record.RefuseChangeUnapproved)

		w.approveChange(c, time.Minute, time.Minute)
		w.wantRefused(r, w.offered(r), record.RefuseChangeEarly)
		w.wantSummary(r, "is approved from Sat 1 Jan 2000 01:01 until Sat 1 Jan 2000 01:02 (Europe/Paris)")
		w.runFor(time.Minute)
		w.wantRefused(r, w.offered(r)+" --no-backup", record.RefuseChangeBackups)
		w.services.itopDown = true
		w.wantRefused(r, w.offered(r), record.RefuseChangeUnread)
		w.services.itopDown = false
		w.wantIn(w.do(r, w.offered(r)), "Applied", c.name)
		w.want(w.lastChange(r, 1).state.Stage == ticket.Closed, "the change is %s", c.state.Stage)
		log := strings.Join(c.log, "")
		w.wantIn(log, "The change "+c.name+" was approved")
		w.want(!strings.Contains(log, "No approval was needed"), "the log denies the approval: %s", log)
	})
}

func TestAnApprovalOfAChangeCountsForItsPlanAlone(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		r, first := w.approvedChange(replacing("db"))
		w.push(r, adding("web"))
		w.settle()
		w.want(first.voided.IsZero(), "a harmless plan of another root has ended the change")
		w.push(r, destroying("db"))
		w.settle()
		w.want(!first.voided.IsZero(), "the ticket does not say that the plan differs")
		w.push(r, replacing("db"))
		w.settle()
		w.wantRefused(r, w.offered(r), record.RefuseNoChange)
		w.lastChange(r, 2)
		w.wantLive("db", untouched)
	})
}

func TestAnApprovalOfAChangeCoversNoFurtherProvisioner(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		w.provisioner = "echo ready"
		r, first := w.approvedChange(replacing("db"))
		w.wantIn(fmt.Sprint(first.Sections), "A provisioner")
		w.do(r, "/plan")
		w.want(first.voided.IsZero(), "the same provisioner has ended the change")
		w.provisioner = "wipe the backups"
		w.do(r, "/plan")
		w.wantRefused(r, w.offered(r), record.RefuseNoChange)
		w.want(!first.voided.IsZero(), "the ticket does not say that the plan differs")
		w.wantLive("db", untouched)
	})
}

func TestAChangeThatIsOfNoUseIsReplaced(t *testing.T) {
	for kind, spoil := range map[record.RefusalKind]func(*world, *filedChange){
		record.RefuseChangeRejected: func(_ *world, c *filedChange) { c.become(ticket.Rejected) },
		record.RefuseChangeLapsed:   func(w *world, c *filedChange) { w.approveChange(c, -time.Hour, time.Hour) },
	} {
		t.Run(string(kind), func(t *testing.T) {
			tell(t, disruptiveChanges, func(w *world) {
				r, first := w.approvedChange(replacing("db"))
				spoil(w, first)
				w.wantRefused(r, w.offered(r), kind)
				w.wantSummary(r, "a new `/change`")
				w.do(r, "/change")
				w.approveChange(first, 0, time.Hour)
				w.wantRefused(r, w.offered(r), record.RefuseChangeUnapproved)
				w.approveChange(w.lastChange(r, 2), 0, time.Hour)
				w.wantIn(w.do(r, w.offered(r)), "Applied")
			})
		})
	}
}

func TestAChangeIsAskedAgainForEachRoot(t *testing.T) {
	tell(t, settings{changesFor: config.ChangesForAll}, func(w *world) {
		r, c := w.approvedChange(both(adding("db"), destroying("web")))
		_, e := w.applying(r)
		c.become(ticket.Rejected)
		e.waits = false
		w.settle()
		w.wantLive("db", grown)
		w.wantLive("web", untouched)
		w.wantIn(strings.Join(c.log, ""), "Applied in part")
	})
}

func TestARollbackGetsItsChangeWhileAnotherRootIsUnapplied(t *testing.T) {
	tell(t, settings{changesFor: config.ChangesForAll}, func(w *world) {
		r, _ := w.approvedChange(both(adding("db"), adding("web")))
		w.wantIn(w.do(r, "/apply db"), "Applied")
		w.do(r, "/rollback")
		w.do(r, "/change")
		c := w.lastChange(r, 2)
		w.want(c.voided.IsZero(), "the rollback's change is void as soon as it is opened")
		w.approveChange(c, 0, time.Hour)
		w.runFor(2 * poll)
		w.wantIn(w.do(r, applyLine.FindStringSubmatch(r.text(record.SummaryEffect) + "`/apply`")[1]), "Applied")
		w.wantLive("db", untouched)
	})
}

func TestAStrangerOpensNoChange(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		r := w.planned(replacing("db"))
		w.doAs(r, stranger, "/change")
		w.doAs(r, stranger, w.offered(r))
		w.want(len(w.services.changes) == 0, "a stranger has opened a change")
	})
}

func TestAFailedChangeIsTiedToItsIncident(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		w.applied(patch{{"db", 0}: {image: 1, size: 2}})
		w.merge(w.forge.requests[0])
		r, c := w.approvedChange(replacing("db"))
		w.rig = func(e *engine) { e.failsToCreate = true }
		w.do(r, w.offered(r))
		w.wantTickets(1)
		w.want(len(c.incidents) == 1 && c.implemented && c.state.Stage != ticket.Closed, "the change is %+v", c)
		w.want(!w.services.machines["db0"].Gone, "a guest that is meant to come back is obsolete")
		w.do(r, "/dismiss vm.g0 --reason not needed")
		w.want(w.services.machines["db0"].Gone, "a guest that was given up is not obsolete")
	})
}

func TestAnEmergencyGoesAheadAndFilesItsChange(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		r := w.planned(replacing("db"))
		w.do(r, "/change")
		w.services.itopDown = true
		w.wantIn(w.do(r, w.offered(r)+" --emergency the site is down"), "Applied")
		w.services.itopDown = false
		c := w.lastChange(r, 2)
		w.want(c.Emergency && c.state.Stage == ticket.Pending, "the change is %+v", c)
		w.want(!w.changesOf(r)[0].voided.IsZero(), "the first change still asks for an approval")
		w.approveChange(c, 0, time.Hour)
		w.runFor(2 * poll)
		w.want(c.state.Stage == ticket.Closed, "once approved, the change is %s", c.state.Stage)
	})
}

func TestTheCMDBFollowsWhatIsApplied(t *testing.T) {
	tell(t, settings{changesFor: config.ChangesForDisruptive}, func(w *world) {
		r := w.planned(both(adding("db"), adding("web")))
		w.want(len(w.services.machines) == 0, "a plan has written to the CMDB")
		w.do(r, "/apply")
		w.merge(r)
		w.want(len(w.services.machines) == 4, "the CMDB has %v", w.services.machines)

		r = w.planned(both(destroying("db"), destroying("web")))
		w.do(r, "/forget vm.g0 --root web")
		w.do(r, "/change")
		w.approveChange(w.lastChange(r, 1), 0, time.Hour)
		w.do(r, w.offered(r))
		w.want(w.services.machines["db0"].Gone, "a guest that was destroyed is not obsolete")
		w.want(!w.services.machines["web0"].Gone, "a guest that was only forgotten is obsolete")

		w.do(r, "/incident that was the wrong one")
		w.merge(r)
		w.wantIn(w.do(r, "/restore"), "Restored")
		w.want(!w.services.machines["db0"].Gone, "a guest that was restored is obsolete")
	})
}

func TestATeamWithoutChangeManagementReadsNothingOfIt(t *testing.T) {
	tell(t, settings{}, func(w *world) {
		r := w.broken("db")
		w.do(r, "/help")
		for _, c := range r.comments {
			for _, word := range []string{"/change", "change ticket", "waive", "in-window", "CMDB", "schedule"} {
				w.want(!strings.Contains(c.Body, word), "%q is in:\n%s", word, c.Body)
			}
		}
	})
}
