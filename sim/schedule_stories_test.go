package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/ticket"
)

// scheduled opens a request that replaces a guest, and has its apply wait.
func (w *world) scheduled() (r *request, reply func() string) {
	r = w.planned(replacing("db"))
	if w.approvals > 0 {
		w.approve(r, reviewer)
	}
	command := w.say(r, operator, w.offered(r)+" --in-window")
	w.settle()
	reply = func() string { return r.text(record.ReplyEffect(command)) }
	w.wantIn(reply(), "The apply is scheduled")
	return r, reply
}

func (w *world) wantToldOfNoStart() {
	told := slices.ContainsFunc(w.services.chat, func(m notify.Message) bool {
		return strings.Contains(m.Title, "will not start")
	})
	w.want(told, "chat was not told: %v", w.services.chat)
}

func TestAScheduledApplyStartsWhenItsWindowOpens(t *testing.T) {
	tell(t, settings{windows: true}, func(w *world) {
		r, reply := w.scheduled()
		w.wantIn(reply(), "Sat 1 Jan 2000 at 00:01 (UTC)")
		w.wantSummary(r, "scheduled, or `/cancel` it")
		w.wantRefused(r, w.offered(r)+" --in-window", record.RefuseAlreadyWaiting)
		queue := read(w, func(tx *record.Tx) []string { return tx.Lock(record.StateLock("db")).Queue })
		w.want(len(queue)+len(w.cluster.archives) == 0, "it has taken a lock or a backup")

		// A condition that would refuse the apply only during the wait does not count.
		w.toggleDraft(r)
		w.settle()
		w.toggleDraft(r)
		w.hosts[0].crash(true)
		w.runFor(70 * time.Second)
		w.wantIn(reply(), "Applied")
		w.wantLive("db", replaced)
	})
}

func TestAScheduledApplyMustPassTheOtherGatesFirst(t *testing.T) {
	tell(t, settings{windows: true, approvals: 1}, func(w *world) {
		r := w.planned(replacing("db"))
		w.wantIn(w.do(r, "/apply --in window"), "Did you mean `--in-window`?")
		w.wantRefused(r, "/apply --in-window", record.RefuseApprovals, record.RefuseUnconfirmed)
		w.approve(r, reviewer)
		w.toggleFreeze()
		w.wantRefused(r, w.offered(r)+" --in-window", record.RefuseFrozen)
	})
}

func TestAScheduledApplyEnds(t *testing.T) {
	for name, c := range map[string]struct {
		do    func(*world, *request)
		reply string
	}{
		"with a push of the same plan": {func(w *world, r *request) { w.push(r, patch{}) }, "was pushed"},
		"with another plan": {func(w *world, r *request) { w.do(r, "/plan db --destroy") },
			"no longer the one"},
		"with a cancel":    {func(w *world, r *request) { w.do(r, "/cancel") }, "Cancelled"},
		"with its request": {(*world).close, "is closed"},
		"at the gates":     {(*world).withdrawApprovals, "approval"},
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, settings{windows: true, approvals: 1}, func(w *world) {
				r, reply := w.scheduled()
				c.do(w, r)
				w.settle()
				w.want(name == "at the gates" || strings.Contains(reply(), c.reply), "it still waits: %s", reply())
				w.runFor(70 * time.Second)
				w.wantIn(reply(), c.reply, "Nothing was changed")
				w.wantLive("db", untouched)
				w.wantToldOfNoStart()
			})
		})
	}
}

func TestAScheduledApplyWaitsOutAFreeze(t *testing.T) {
	tell(t, settings{windows: true}, func(w *world) {
		_, reply := w.scheduled()
		w.toggleFreeze()
		w.runFor(150 * time.Second)
		w.wantIn(reply(), "freeze")
		w.toggleFreeze()
		w.settle()
		w.wantIn(reply(), "00:04")
		w.runFor(2 * time.Minute)
		w.wantLive("db", replaced)
	})
}

func TestAScheduledApplyNeedsBothItsChangeAndItsWindow(t *testing.T) {
	tell(t, settings{windows: true, changesFor: config.ChangesForAll}, func(w *world) {
		r, reply := w.scheduled()
		c := w.lastChange(r, 1)
		w.want(c.Start.Format("15:04") == "00:01" && c.End.Format("15:04") == "00:02", "it proposes %s to %s",
			c.Start, c.End)
		w.runFor(90 * time.Second)
		w.wantIn(reply(), "the approval of change")
		w.approveChange(c, time.Minute, time.Hour)
		w.runFor(90 * time.Second)
		w.wantIn(reply(), "00:04")

		w.services.itopDown = true
		w.runFor(70 * time.Second)
		w.wantIn(reply(), "iTop to say")
		w.services.itopDown = false
		w.runFor(70 * time.Second)
		w.wantLive("db", replaced)
	})
}

func TestAScheduledApplyEndsWithItsChange(t *testing.T) {
	for want, spoil := range map[string]func(*world, *filedChange){
		"is rejected":           func(_ *world, c *filedChange) { c.become(ticket.Rejected) },
		"no longer counts":      func(_ *world, c *filedChange) { c.become(ticket.Gone) },
		"allow no apply before": func(w *world, c *filedChange) { w.approveChange(c, 10*time.Minute, time.Hour) },
	} {
		t.Run(want, func(t *testing.T) {
			tell(t, settings{windows: true, changesFor: config.ChangesForAll}, func(w *world) {
				r, reply := w.scheduled()
				spoil(w, w.lastChange(r, 1))
				w.runFor(2 * poll)
				w.wantIn(reply(), want, "Nothing was changed")
				w.wantToldOfNoStart()
			})
		})
	}
}

// The configuration needs no change ticket for this plan. But someone has asked for one, so the apply waits for it.
func TestAScheduledApplyDoesNotStartBecauseItsChangeIsClosed(t *testing.T) {
	tell(t, disruptiveChanges, func(w *world) {
		r := w.planned(adding("db"))
		w.do(r, "/change")
		command := w.say(r, operator, "/apply --in-window")
		w.settle()
		w.lastChange(r, 1).become(ticket.Closed)
		w.runFor(2 * poll)
		w.wantLive("db", untouched)
		w.wantIn(r.text(record.ReplyEffect(command)), "no longer counts", "Nothing was changed")
		w.wantToldOfNoStart()
	})
}

func TestAConflictDoesNotKeepAScheduledApplyWaitingPastItsTime(t *testing.T) {
	for name, c := range map[string]struct {
		settings
		before, after func(*world, *request)
	}{
		"its change is approved": {
			disruptiveChanges,
			func(*world, *request) {},
			func(w *world, r *request) { w.approveChange(w.lastChange(r, 1), 0, time.Hour) },
		},
		"a freeze is lifted": {
			settings{windows: true},
			func(w *world, _ *request) { w.toggleFreeze() },
			func(w *world, _ *request) { w.toggleFreeze() },
		},
	} {
		t.Run(name, func(t *testing.T) {
			tell(t, c.settings, func(w *world) {
				other := w.applied(adding("web"))
				r, reply := w.scheduled()
				c.before(w, r)
				w.settle()
				w.conflicting = r.Head
				w.merge(other)
				w.runFor(2 * poll)
				w.wantSummary(r, "conflict")
				w.wantIn(reply(), "The apply is scheduled")

				c.after(w, r)
				w.runFor(3 * poll)
				w.wantIn(reply(), "conflict", "Nothing was changed")
				w.wantToldOfNoStart()
				w.close(r)
			})
		})
	}
}
