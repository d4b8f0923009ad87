package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
)

func (w *world) wantChat(part string) {
	said := func(m notify.Message) bool { return strings.Contains(m.Title, part) }
	w.want(slices.ContainsFunc(w.services.chat, said), "chat was never told %q", part)
}

func TestWorkWaitsForAnAgentThatIsOffline(t *testing.T) {
	tell(t, settings{agents: 1, replicas: 2}, func(w *world) {
		planned := w.planned(adding("db"))
		w.agentHosts()[0].disconnect(10*lease, false)
		command := w.say(planned, operator, "/apply")
		unplanned := w.open(adding("web"))
		refused := w.say(planned, stranger, "/apply")
		w.runFor(5 * lease)
		w.wantIn(planned.text(record.ReplyEffect(command)), "the agent `site`, which is offline or does not serve")
		w.wantIn(planned.text(record.ReplyEffect(refused)), "no write access")
		w.wantSummary(unplanned, "The agent site is offline")
		w.wantChat("The agent site is offline")

		w.settle()
		w.wantLive("db", grown)
		w.wantSummary(unplanned, "`/apply`")
		w.want(!strings.Contains(unplanned.text(record.SummaryEffect), "offline"),
			"the summary still has the agent offline")
		w.wantChat("The agent site is online again")
	})
}

func TestASilentAgentsApplyIsUnknownUntilItReturns(t *testing.T) {
	for name, agents := range map[string]int{"alone": 1, "in a pool": 2} {
		t.Run(name, func(t *testing.T) {
			tell(t, settings{agents: agents, replicas: 2}, func(w *world) {
				r := w.planned(adding("db"))
				command, e := w.applying(r)
				e.disconnect(10*lease, false)
				e.waits = false
				w.runFor(5 * lease)
				w.wantIn(r.text(record.ReplyEffect(command)), "unknown")
				w.wantStatus(r, forge.Failure)
				w.settle()
				w.wantIn(r.text(record.ReplyEffect(command)), "Applied")
				w.wantLive("db", grown)
			})
		})
	}
}

func TestAnApplyGoesOnWhileTheServerIsAway(t *testing.T) {
	tell(t, settings{agents: 2}, func(w *world) {
		r := w.planned(both(replacing("db"), adding("web")))
		command, e := w.applying(r)
		w.hosts[0].crash(true)
		w.hosts[0].restart = time.Now().Add(10 * lease)
		e.waits = false
		w.settle()
		w.wantIn(r.text(record.ReplyEffect(command)), "Applied")
		w.wantLive("web", grown)
		w.want(!w.happened["an outcome is unknown"], "the outcome was called unknown")
		w.wantTickets(0)
	})
}

func TestACancelEndsARunThatWaitsForItsAgent(t *testing.T) {
	tell(t, settings{agents: 1}, func(w *world) {
		r := w.planned(both(adding("db"), adding("web")))
		command, e := w.applying(r)
		e.waits = false
		w.runUntil(func() bool {
			step := read(w,
				func(tx *record.Tx) *record.Step { return tx.Run(record.RunKey(refOf(r.Number), command)).Steps[0] })
			return step.Phase == record.Succeeded
		})
		e.disconnect(20*lease, false)
		w.say(r, operator, "/cancel")
		w.runFor(6 * lease)
		w.wantIn(r.text(record.ReplyEffect(command)), "Applied in part")
		w.wantLive("web", untouched)
	})
}
