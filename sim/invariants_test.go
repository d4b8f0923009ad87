package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/ticket"
)

// checkStart checks the first two invariants for an engine that is about to start.
func (w *world) checkStart(e *engine) {
	if broken := w.consent(e); broken != "" {
		w.violate("1: #%d applies %s, though %s", e.request.Number, e.plan.Root, broken)
	}
	e.plan.spent = true

	if e.root.restoring != nil && !e.root.restoring.dead() {
		w.violate("2: #%d applies %s during a restore", e.request.Number, e.plan.Root)
	}
	w.checkAlone(e.plan.Root, fmt.Sprintf("an apply of #%d", e.request.Number))
	if unsaved := e.root.unsaved; unsaved != nil {
		w.violate("2: #%d applies %s on the state that #%d could not save",
			e.request.Number, e.plan.Root, unsaved.request.Number)
	}
	if last := e.root.last; last != nil && last.request != e.request && w.holds(last) {
		w.violate("2: #%d applies %s over the unmerged work of #%d", e.request.Number, e.plan.Root, last.request.Number)
	}
}

// consent is invariant 1: only a plan that was shown, approved and confirmed is applied, at most
// once, and only if its gates held when its root started. It returns what is wrong, or "".
func (w *world) consent(e *engine) string {
	r, p, asked := e.request, e.plan, e.request.command(e.run)
	// A gate cannot be checked at the exact moment of the start. It must have been open at some time after all
	// other preparation had ended.
	truth := w.cluster.run(record.RunKey(refOf(r.Number), e.run))
	since := truth.gatesFrom
	needsApproval := w.approvals > 0 && asked != nil && !strings.Contains(asked.Body, "--emergency")
	switch {
	case p.spent:
		return "that plan was applied before"
	case asked == nil || asked.Author == stranger || !strings.HasPrefix(asked.Body, "/apply"):
		return "no writer asked for it"
	case asked.shown[p.Root] != p.Digest && asked.tied[p.Root] != p.Digest:
		return "that plan was not shown as the command was written"
	case len(p.Review.Destructive()) > 0 && !asked.confirms():
		return "nobody confirmed the loss"
	case w.createsMissing(p) && !asked.confirms():
		return "nobody confirmed that a missing guest is created empty"
	case needsApproval && !slices.ContainsFunc(r.approvals, func(a *approval) bool { return a.covers(r, p, since) }):
		return "no approval covers that plan"
	case r.closed.onSince(since):
		return "it is closed"
	case r.draft.onSince(since):
		return "it is a draft"
	case r.objected.onSince(since):
		return "a reviewer has asked for changes"
	case w.frozen.onSince(since):
		return "the repository is frozen"
	}
	return w.management(e, asked, truth)
}

// wrongFingerprint is a fingerprint that matches no plan.
const wrongFingerprint = "0123456789ab"

func (c *comment) confirms() bool {
	return strings.Contains(c.Body, "--confirm") && !strings.Contains(c.Body, wrongFingerprint)
}

// covers reports whether an approval was valid for a plan at any moment since a time. An approval that was given
// before any plan of the root was shown is valid for the first plan.
func (a *approval) covers(r *request, p *savedPlan, since time.Time) bool {
	stood := a.User == reviewer && (a.ended.IsZero() || a.ended.After(since))
	return stood && (cmp.Or(a.shown[p.Root], r.firstShown[p.Root]) == p.Digest || a.tied[p.Root] == p.Digest)
}

// checkAlone is the first part of invariant 2: no two applies overlap on a state.
func (w *world) checkAlone(root, what string) {
	for _, h := range w.hosts {
		for _, e := range h.engines {
			if !e.ended && e.plan.Root == root {
				w.violate("2: %s overlaps an apply of #%d on %s", what, e.request.Number, root)
			}
		}
	}
}

// holds reports whether an engine's request must still hold the root, because it was not merged,
// closed, released or rolled back.
func (w *world) holds(e *engine) bool {
	r := e.request
	rolledBack := slices.ContainsFunc(r.comments,
		func(c *comment) bool { return c.Body == "/rollback" && c.ID > e.run })
	return r.State == forge.Open && r.letGo.Before(r.command(e.run).written) &&
		e.plan.Kind != record.Rollback && !rolledBack
}

// checkBackup is invariant 3: no guest is lost without a backup, unless that was explicit.
func (w *world) checkBackup(e *engine, slot int) {
	if !e.root.backedUp[slot] && !strings.Contains(e.request.command(e.run).Body, "--no-backup") {
		w.violate("3: #%d destroys %s in %s without a backup", e.request.Number, addressOf(slot), e.plan.Root)
	}
}

// checkIncidents is invariant 4: every destructive failure has exactly one incident, and no other incident is
// opened without a command.
func (w *world) checkIncidents() {
	stored, _ := record.List[record.Ticket](context.Background(), w.store, store.Span{Prefix: record.TicketPrefix})
	incidents := map[string]int{}
	for _, filed := range w.services.tickets {
		i := slices.IndexFunc(stored,
			func(t record.Listed[record.Ticket]) bool { return t.Record.Receipt.Marker == filed.Marker })
		switch {
		case i < 0:
			w.violate("4: the ticket %q belongs to nothing", filed.Title)
		case filed.Kind == ticket.Incident && stored[i].Record.Command == nil:
			w.happened["an incident is opened"] = true
			incidents[stored[i].Record.Key()]++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.cluster.runs)) {
		run := w.cluster.runs[key]
		failed := slices.ContainsFunc(run.engines, (*engine).failed)
		destroyed := slices.ContainsFunc(run.engines, func(e *engine) bool { return e.destroyed })
		// After a crash, planwarden may be unable to tell that a destructive plan did no harm.
		unknowable := run.crashed && run.destructive
		if must := failed && destroyed; incidents[key] > 1 || must != (incidents[key] == 1) && (must || !unknowable) {
			w.violate("4: the run %s has %d incidents; it failed: %t, and destroyed something: %t",
				key, incidents[key], failed, destroyed)
		}
	}
}

// checkStatus is the part of invariant 5 that holds at any time: no request turns green while another
// request applies to its state.
func (w *world) checkStatus(r *request, status forge.Status, read time.Time) {
	if status.Name != view.ApplyStatusName || status.State != forge.Success || r.State != forge.Open ||
		w.applyAfterMerge {
		return
	}
	roots := w.rootsOf(r)
	for _, h := range w.hosts {
		for _, e := range h.engines {
			if !e.ended && e.request != r && e.started.Before(read) && slices.Contains(roots, e.plan.Root) {
				w.violate("5: #%d turns green while #%d applies to %s", r.Number, e.request.Number, e.plan.Root)
			}
		}
	}
}

// rootsOf lists the roots that both planwarden and the code say that a request touches.
func (w *world) rootsOf(r *request) []string {
	known := read(w, func(tx *record.Tx) []string { return tx.Request(refOf(r.Number)).Paths() })
	return sets.Filter(w.touched(r), func(root string) bool { return slices.Contains(known, root) })
}

func (w *world) touched(r *request) []string {
	return w.forge.codeOf(record.Source{Tip: w.forge.tip, Head: r.Head}).touched(w.forge.commits[w.forge.tip])
}

// checkTruth is invariant 5: once the faults stop and the queues have drained, every comment, status and page is true.
func (w *world) checkTruth() {
	effects, _ := record.List[record.Effect](context.Background(), w.store, store.Span{Prefix: record.EffectPrefix})
	for _, effect := range effects {
		if effect.Record.Pending() {
			w.violate("5: %s is undelivered, and in no queue", effect.Key)
		}
	}
	read(w, func(tx *record.Tx) bool {
		for _, r := range w.forge.requests {
			if untrue := cmp.Or(w.untrueRecords(tx, r), w.untrueReplies(tx, r), w.untrueSummary(tx, r),
				w.unsaidLoss(r)); untrue != "" {
				w.violate("5: #%d: %s", r.Number, untrue)
			}
		}
		w.checkManagement(tx)
		for _, name := range rootNames {
			w.checkMissing(tx, name)
			hold := tx.Lock(record.StateLock(name)).Hold()
			if w.cluster.roots[name].unsaved != nil && hold == nil {
				w.violate("5: the state of %s is not saved, and nothing says so", name)
			}
			if hold != nil && (hold.Kind == record.HoldApplying || hold.Kind == record.HoldUnknown) {
				w.violate("5: %s is still held as %s", name, hold.Kind)
			}
			if hold != nil && hold.Kind == record.HoldUnmerged &&
				w.forge.requests[hold.By.Number-1].State != forge.Open {
				w.violate("5: %s is held by #%d, which has ended", name, hold.By.Number)
			}
		}
		return true
	})
}

func (w *world) untrueRecords(tx *record.Tx, r *request) string {
	ref := refOf(r.Number)
	stuck := func(id int64) bool { return !w.stillWaits(r, tx.Run(record.RunKey(ref, id))) }
	switch stored := tx.Request(ref); {
	case slices.Contains(tx.Repository(ref).Open, r.Number) != (r.State == forge.Open):
		return fmt.Sprintf("it is %s, and planwarden has it as %s", r.State, stored.Facts.State)
	case slices.ContainsFunc(stored.Runs, stuck):
		return fmt.Sprint("the runs ", stored.Runs, " never end")
	}
	return ""
}

func (w *world) untrueReplies(tx *record.Tx, r *request) string {
	for _, c := range r.comments {
		given, isCommand := command.Parse(c.Body)
		if !isCommand || r.deleted {
			continue
		}
		replies := r.ours(record.ReplyEffect(c.ID))
		// A /plan that is carried out is answered by the summary.
		if !c.reacted || len(replies) > 1 || len(replies) == 0 && given.Name != command.Plan {
			return fmt.Sprintf("comment %d has %d replies, and a reaction: %t", c.ID, len(replies), c.reacted)
		}
		reply := r.text(record.ReplyEffect(c.ID))
		heading, _, _ := strings.Cut(reply, "\n")
		if strings.Contains(heading, "⏳") {
			return fmt.Sprintf("comment %d is left with %q", c.ID, heading)
		}
		if given.Name != command.Apply {
			continue
		}
		key := record.RunKey(refOf(r.Number), c.ID)
		if run := tx.Run(key); run.Phase == record.Succeeded && len(run.Refusals) > 0 && !run.Cancelled() {
			w.happened["a run is refused between roots"] = true
		}
		engines := w.cluster.run(key).engines
		saysNothing, saysApplied := strings.Contains(reply, "Nothing was changed"), strings.Contains(heading, "Applied")
		if saysNothing && len(engines) > 0 ||
			saysApplied && (len(engines) == 0 || slices.ContainsFunc(engines, (*engine).failed)) {
			return fmt.Sprintf("comment %d is answered with %q, after %d engines", c.ID, heading, len(engines))
		}
	}
	return ""
}

func (w *world) untrueSummary(tx *record.Tx, r *request) string {
	ref := refOf(r.Number)
	summaries := r.ours(record.SummaryEffect)
	if r.deleted || len(summaries) == 0 && (r.State != forge.Open || len(w.touched(r)) == 0) {
		return ""
	}
	if len(summaries) != 1 {
		return fmt.Sprintf("it has %d summaries", len(summaries))
	}
	// The page is made from the records as they are now.
	v := view.Read(tx, ref, w.config, time.Now())
	page := message.NewSummarizer(tx, v, message.ReadersOf(tx, ref, dialect), w.config)
	if r.State != forge.Open {
		return ""
	}
	if want := strings.TrimSpace(page.Comment(dialect.BodyLimit())); !strings.HasPrefix(summaries[0].Body, want) {
		return fmt.Sprintf("the summary says\n%s\nand the page\n%s", summaries[0].Body, want)
	}
	for _, want := range page.Statuses() {
		if got := w.forge.statuses[r.Head][want.Name]; got.State != want.State || got.Description != want.Description {
			return fmt.Sprintf("%s is %s, %q, and the page says %s, %q",
				want.Name, got.State, got.Description, want.State, want.Description)
		}
	}
	return w.untruePlans(r, v)
}

// untruePlans compares an open request's plans and its status with the code and the cluster.
func (w *world) untruePlans(r *request, v view.View) string {
	merged := w.forge.codeOf(record.Source{Tip: w.forge.tip, Head: r.Head})
	for _, name := range w.touched(r) {
		i := slices.IndexFunc(v.Roots, func(root gate.Root) bool { return root.Path == name })
		if i < 0 && name == w.manual && w.status(r).State == forge.Pending {
			continue
		}
		if i < 0 || v.Roots[i].AwaitsPlan() {
			return name + " is touched, and has no plan"
		}
		root, truth := v.Roots[i], w.cluster.roots[name]
		ordinary := !root.Special() && !root.Destroy
		green := w.status(r).State == forge.Success && !w.applyAfterMerge
		if green && (ordinary || root.Partial()) && (merged[name] != truth.live || truth.unsaved != nil) {
			return fmt.Sprintf("it is green, though %s is %v in its code and %v in the cluster",
				name, merged[name], truth.live)
		}
		current := digestOf(truth.state, merged[name], diff(truth.state, merged[name], nil))
		if ordinary && root.Hold == nil && !root.WasApplied() && !root.Failed() && root.Planned.Digest != current {
			return "the plan of " + name + " is out of date"
		}
	}
	return ""
}
