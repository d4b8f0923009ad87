package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
)

// orders is how many seeds each story is played with. Each has the workers take their turns in another order.
const orders = 4

// tell plays a story in which nothing fails by chance. The invariants are checked as in any history.
func tell(t *testing.T, s settings, story func(*world)) {
	t.Parallel()
	for seed := uint64(1); seed <= orders; seed++ {
		s.replicas = cmp.Or(s.replicas, 1)
		if w := play(t, seed, s, story); len(w.violations) > 0 {
			t.Fatalf("%s\n\n%s", w.violations[0], w.history.String())
		}
	}
}

// Changes to the first guest of a root, which exists, and to the second, which does not.
func replacing(root string) patch  { return patch{{root, 0}: {image: 2, size: 1}} }
func destroying(root string) patch { return patch{{root, 0}: {}} }
func adding(root string) patch     { return patch{{root, 1}: {image: 1, size: 1}} }

func both(a, b patch) patch {
	maps.Copy(a, b)
	return a
}

// planned opens a request, and waits for its plans.
func (w *world) planned(p patch) *request {
	r := w.open(p)
	w.settle()
	return r
}

// do gives a command, and returns its reply once all is done.
func (w *world) do(r *request, line string) string { return w.doAs(r, operator, line) }

func (w *world) doAs(r *request, by forge.User, line string) string {
	id := w.say(r, by, line)
	w.settle()
	return r.text(record.ReplyEffect(id))
}

// offered returns the /apply that a request's plans need.
func (w *world) offered(r *request) string {
	fingerprint := read(w, func(tx *record.Tx) string {
		return gate.Fingerprint(view.Read(tx, refOf(r.Number), w.config, time.Now()).Unapplied())
	})
	if fingerprint == "" {
		return "/apply"
	}
	return "/apply --confirm " + fingerprint
}

// applied opens a request and applies it.
func (w *world) applied(p patch) *request {
	r := w.planned(p)
	w.wantIn(w.do(r, w.offered(r)), "Applied")
	return r
}

// broken opens a request whose replace destroys its guest, and then fails.
func (w *world) broken(root string) *request {
	r := w.planned(replacing(root))
	w.rig = func(e *engine) { e.failsToCreate = true }
	w.do(r, w.offered(r))
	w.wantLive(root, guests{})
	return r
}

// applying gives the /apply of a request, and returns its first engine, which is paused.
func (w *world) applying(r *request) (command int64, e *engine) {
	w.rig = func(started *engine) {
		e = started
		e.waits = true
	}
	command = w.say(r, operator, w.offered(r))
	w.runUntil(func() bool { return e != nil })
	return command, cmp.Or(e, &engine{}) // There is none once an invariant has failed.
}

func (w *world) want(holds bool, format string, args ...any) {
	if !holds {
		w.violate(format, args...)
	}
}

func (w *world) wantIn(text string, parts ...string) {
	for _, part := range parts {
		w.want(strings.Contains(text, part), "%q is not in:\n%s", part, text)
	}
}

func (w *world) wantSummary(r *request, parts ...string) {
	w.wantIn(r.text(record.SummaryEffect), parts...)
}

func (w *world) wantStatus(r *request, state forge.StatusState) {
	w.want(w.status(r).State == state, "#%d is %s, not %s", r.Number, w.status(r).State, state)
}

func (w *world) wantLive(root string, want guests) {
	live := w.cluster.roots[root].live
	w.want(live == want, "%s has %v, not %v", root, live, want)
}

func (w *world) wantTickets(n int) {
	w.want(len(w.services.tickets) == n, "there are %d tickets, not %d", len(w.services.tickets), n)
}

// wantRefused gives a command, which must be refused for exactly these reasons.
func (w *world) wantRefused(r *request, line string, kinds ...record.RefusalKind) {
	w.wantRefusedTo(r, operator, line, kinds...)
}

func (w *world) wantRefusedTo(r *request, by forge.User, line string, kinds ...record.RefusalKind) {
	id := w.say(r, by, line)
	w.settle()
	var got []record.RefusalKind
	for _, refusal := range w.refusals(r, id) {
		got = append(got, refusal.Kind)
	}
	w.want(slices.Equal(got, kinds), "%s is refused for %v, not %v", line, got, kinds)
}

func (w *world) refusals(r *request, command int64) []record.Refusal {
	return read(w, func(tx *record.Tx) []record.Refusal {
		ref := refOf(r.Number)
		if reply := tx.Effect(ref.Child(record.ReplyEffect(command))).Want.Reply; reply != nil && reply.Run == 0 {
			return reply.Refusals
		}
		return tx.Run(record.RunKey(ref, command)).Refusals
	})
}

// wantMissing checks that planwarden counts a root's first guest as missing for a cause. With
// "", nothing may be missing.
func (w *world) wantMissing(root string, cause record.MissingCause) {
	var got record.MissingCause
	for _, m := range read(w, func(tx *record.Tx) []record.Missing { return tx.Lock(record.StateLock(root)).Missing }) {
		got += m.Cause
	}
	w.want(got == cause, "%s has %q missing, not %q", root, got, cause)
}

var (
	untouched = guests{{image: 1, size: 1}}
	grown     = guests{{image: 1, size: 1}, {image: 1, size: 1}}
	replaced  = guests{{image: 2, size: 1}}
)
