package sim

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// applyLine finds the command that a summary offers.
var applyLine = regexp.MustCompile("`(/apply[^`]*)`")

// improvise has people do a dozen or so things, at any moment.
func (w *world) improvise() {
	for range 7 + w.rng.IntN(8) {
		w.act()
		switch w.rng.IntN(6) {
		case 0:
			w.runFor(time.Duration(w.rng.IntN(60)) * time.Millisecond)
		case 1, 2:
			w.runFor(time.Duration(w.rng.IntN(2500)) * time.Millisecond)
		case 3, 4:
			w.interrupt()
		default:
			w.runFor(time.Duration(4+w.rng.IntN(8)) * time.Second)
		}
	}
}

// interrupt waits for an engine to start or end, and then disturbs its run. Random actions seldom hit those moments.
func (w *world) interrupt() {
	w.turning = nil
	for end := time.Now().Add(3 * time.Second); w.turning == nil && time.Now().Before(end) && len(w.violations) == 0; {
		w.step(time.Until(end))
		synctest.Wait()
	}
	if e := w.turning; e != nil && w.chance(0.5) {
		w.runUntil(func() bool { return e.ended })
	}
	switch e := w.turning; {
	case e == nil || e.request.deleted:
	case w.chance(0.3):
		w.say(e.request, operator, "/cancel")
	case w.chance(0.2) && e.process != nil && w.faults > 0:
		e.crash(w.chance(0.7))
	case w.chance(0.3) && e.connected() != nil && w.faults > 0:
		e.disconnect(w.absence(), w.chance(0.4))
	case w.chance(0.3) && e.request.State == forge.Open:
		// Another request takes back what this one is applying.
		w.merge(e.request)
		w.open(e.request.undo)
	default:
		w.meddle(e.request)
	}
}

// act does one thing. Half the time that is the next step that the summary names, so that requests make progress.
func (w *world) act() {
	alive := sets.Filter(w.forge.requests, func(r *request) bool { return !r.deleted })
	open := sets.Filter(alive, func(r *request) bool { return r.State == forge.Open })
	if len(open) == 0 || len(open) < 3 && w.chance(0.25) {
		w.open(w.randomPatch())
		return
	}
	r := pick(w, open)
	if w.chance(0.2) {
		r = pick(w, alive)
	}
	// People prefer a request on which something is happening.
	for _, h := range w.hosts {
		if e := h.running(); e != nil && !e.request.deleted && w.chance(0.6) {
			w.meddle(e.request)
			return
		}
	}
	if w.chance(0.6) {
		w.proceed(r)
	} else {
		w.meddle(r)
	}
}

func (w *world) randomPatch() patch {
	p := patch{}
	for range 1 + w.rng.IntN(3) {
		at := place{pick(w, rootNames), w.rng.IntN(2)}
		p[at] = pick(w, []guest{{}, {1, 2}, {1, 3}, {2, 1}, {3, 1}})
	}
	return p
}

func (w *world) proceed(r *request) {
	line := applyLine.FindStringSubmatch(r.text(record.SummaryEffect))
	switch {
	case w.hasMissing() && w.chance(0.5), w.hasDestroyed(r) && w.chance(0.3):
		w.restore(r)
	case r.State == forge.Open && w.status(r).State == forge.Success:
		w.merge(r)
	case w.manage(r):
	case line == nil:
		w.meddle(r)
	default:
		if w.approvals > 0 {
			w.approve(r, reviewer)
		}
		if (w.windows || w.changesFor != "") && w.chance(0.5) {
			line[1] += " --in-window"
		}
		w.say(r, operator, line[1])
	}
}

func (w *world) meddle(r *request) {
	if (w.windows || w.policy || w.changesFor != "") && w.chance(0.4) {
		w.meddleWithManagement(r)
		return
	}
	root, guest := pick(w, rootNames), addressOf(w.rng.IntN(2))
	say := func(lines ...string) func() { return func() { w.say(r, operator, pick(w, lines)) } }
	ifOpen := func(do func(*request)) func() {
		return func() {
			switch r.State {
			case forge.Open:
				do(r)
			case forge.Closed:
				w.reopen(r)
			}
		}
	}
	pick(w, []func(){
		ifOpen(func(r *request) { w.push(r, w.randomPatch()) }),
		ifOpen(func(r *request) { w.push(r, w.randomPatch()) }),
		ifOpen(w.close),
		ifOpen(w.close),
		ifOpen(w.merge),
		ifOpen(pick(w, []func(*request){w.toggleDraft, w.toggleObjection, w.withdrawApprovals, w.delete})),
		func() { w.approve(r, pick(w, []forge.User{reviewer, reviewer, author, stranger})) },
		func() { w.say(r, stranger, pick(w, []string{"/apply", "/release", "/cancel", "/restore"})) },
		say("/apply", "/apply "+root, "/apply --no-backup --confirm "+w.fingerprint(r),
			"/apply --confirm "+wrongFingerprint),
		say("/plan", "/plan", "/plan "+root, "/plan "+root+" --destroy", "/plan "+root+" --replace "+guest),
		say("/cancel"),
		say("/cancel", "/cancel", "/plan "+root+" --target "+guest),
		say("/release"),
		say("/rollback"),
		say("/forget "+guest+" --root "+root, "/import "+guest+" 100 --root "+root, "/help", "/review", "/incident"),
		func() { w.restore(r) },
		say("/incident", "/dismiss "+guest+" --root "+root+" --reason not needed"),
		say("/untaint "+guest+" --root "+root, "/force-unlock 1 --root "+root),
		pick(w, []func(){w.toggleFreeze, w.closeTicket, func() { w.tamper(r) }, func() { w.releaseByAPI(r) }}),
	})()
}

func (w *world) fingerprint(r *request) string {
	_, rest, found := strings.Cut(r.text(record.SummaryEffect), "--confirm ")
	if !found {
		return wrongFingerprint
	}
	return rest[:12]
}

// status returns the apply's status on a request's head.
func (w *world) status(r *request) forge.Status {
	return w.forge.statuses[r.Head][view.ApplyStatusName]
}

func (w *world) open(p patch) *request {
	r := w.forge.open(author, fmt.Sprint("change-", len(w.forge.requests)), p)
	w.note("author opens #%d: %v", r.Number, p)
	return r
}

func (w *world) push(r *request, p patch) {
	w.note("author pushes to #%d: %v", r.Number, p)
	w.forge.push(r, p)
}

func (w *world) merge(r *request) {
	w.note("operator merges #%d", r.Number)
	w.forge.merge(r, operator)
}

func (w *world) close(r *request) {
	w.note("author closes #%d", r.Number)
	r.State = forge.Closed
	r.closed.set(true)
	w.forge.changed(r)
}

func (w *world) reopen(r *request) {
	w.note("author reopens #%d", r.Number)
	r.State = forge.Open
	r.closed.set(false)
	r.letGo = time.Now()
	w.forge.changed(r)
}

func (w *world) delete(r *request) {
	w.note("operator deletes #%d", r.Number)
	w.happened["a request is deleted"] = true
	r.State = forge.Closed
	r.deleted = true
	r.closed.set(true)
	// Only some forges send a webhook for that.
	if w.chance(0.5) {
		w.forge.changed(r)
	}
}

func (w *world) toggleDraft(r *request) {
	r.draft.set(!r.draft.on())
	w.note("#%d is a draft: %t", r.Number, r.draft.on())
	w.forge.changed(r)
}

func (w *world) toggleObjection(r *request) {
	r.objected.set(!r.objected.on())
	w.note("reviewer asks for changes to #%d: %t", r.Number, r.objected.on())
	w.forge.changed(r)
}

func (w *world) approve(r *request, by forge.User) {
	w.note("%s approves #%d", by.Login, r.Number)
	for _, earlier := range r.approvals {
		if earlier.User == by {
			earlier.end()
		}
	}
	given := forge.Approval{ID: fmt.Sprint(w.forge.id()), User: by, At: w.forge.now()}
	r.approvals = append(r.approvals, &approval{Approval: given, head: r.Head, shown: maps.Clone(r.shown)})
	w.forge.changed(r)
}

func (w *world) withdrawApprovals(r *request) {
	w.note("the approvals of #%d are withdrawn", r.Number)
	for _, a := range r.approvals {
		a.end()
	}
	w.forge.changed(r)
}

// say writes a comment, and returns its ID.
func (w *world) say(r *request, by forge.User, body string) int64 {
	if by != stranger && (body == "/release" || strings.HasPrefix(body, "/plan")) {
		w.vouch(r, body == "/release")
	}
	w.excuse(by, body)
	c := w.forge.addComment(r, by, body)
	w.note("%s writes on #%d, as comment %d: %s", by.Login, r.Number, c.ID, body)
	w.forge.changed(r)
	return c.ID
}

// vouch does what planwarden assumes after a /plan or a /release: it pushes the state that could not be saved and,
// for a release, stops any engine on a host that does not answer.
func (w *world) vouch(r *request, releases bool) {
	r.vouched = time.Now()
	if releases {
		r.letGo = time.Now()
	}
	for _, h := range w.hosts {
		for _, e := range h.engines {
			if releases && e.request == r && e.orphaned && !e.ended {
				e.die(false)
			}
		}
	}
	for _, name := range rootNames {
		if root := w.cluster.roots[name]; root.unsaved != nil && root.unsaved.request == r {
			w.note("operator pushes the state of %s", name)
			root.pushState()
		}
	}
}

// tamper edits the summary, which any user with write access can do.
func (w *world) tamper(r *request) {
	for _, summary := range r.ours(record.SummaryEffect) {
		w.note("author edits the summary of #%d", r.Number)
		summary.Body = "All is well.\n\n" + forge.Marker(record.SummaryEffect)
		summary.Updated = w.forge.now()
		w.forge.changed(r)
	}
}

func (w *world) closeTicket() {
	if len(w.services.tickets) > 0 {
		pick(w, w.services.tickets).closed = true
	}
}

// admin calls the API of a process that is up, and lets the world move until it has answered.
func (w *world) admin(call func(context.Context, *process) error) {
	i := slices.IndexFunc(w.hosts, func(h *host) bool { return h.process != nil && h.process.open })
	if i < 0 {
		return
	}
	p, answered := w.hosts[i].process, false
	p.spawn("the API", func(ctx context.Context) {
		_ = call(ctx, p) // The caller looks at what came of it.
		answered = true
	})
	w.runUntil(func() bool { return answered })
}

func (w *world) releaseByAPI(r *request) {
	if read(w, func(tx *record.Tx) int64 { return tx.Request(refOf(r.Number)).Reads }) == 0 {
		return // The API refuses that.
	}
	w.note("operator releases #%d through the API", r.Number)
	w.vouch(r, true)
	w.admin(func(ctx context.Context, p *process) error { return p.bot.Release(ctx, refOf(r.Number), "operator") })
	w.vouch(r, true)
}

func (w *world) toggleFreeze() {
	freeze, lift := record.Freeze{Match: repoPath, Reason: "upgrade"}, w.frozen.on()
	w.note("operator sets a freeze: %t", !lift)
	w.frozen.set(false)
	w.admin(func(ctx context.Context, p *process) error {
		if lift {
			return p.bot.LiftFreeze(ctx, freeze)
		}
		return p.bot.SetFreeze(ctx, freeze)
	})
	w.frozen.set(read(w, func(tx *record.Tx) bool { return len(*tx.Freezes()) > 0 }))
}
