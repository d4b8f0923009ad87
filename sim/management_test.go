package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/memory"
	"github.com/planwarden/planwarden/internal/ticket"
	"github.com/planwarden/planwarden/rules"
)

// The operator's policy, where there is one, blocks a guest of this size, and a second guest of this image.
// Only the first can be waived.
const (
	tooBig, tooBigRule     = 3, "too-big"
	badImage, badImageRule = 3, "state-shared"
)

// configureManagement gives the repository the windows, change tickets and waivers of the world's settings.
// The clock starts at midnight.
func (w *world) configureManagement(repo *config.Repo) {
	repo.Emergency = &config.People{Users: []string{operator.Login}}
	if w.windows {
		var utc config.Zone
		_ = utc.UnmarshalText([]byte("UTC")) // That zone always exists.
		repo.Windows = []config.Window{
			{From: 1, To: 2, Zone: utc, Covers: config.CoversDisruptive},
			{From: 4, To: 6, Zone: utc, Covers: config.CoversDisruptive},
		}
	}
	if w.changesFor != "" {
		repo.ITop = &config.ITop{Changes: &config.Changes{For: w.changesFor}, CMDB: &config.CMDB{}}
	}
	if w.policy {
		repo.Waivers = &config.People{Users: []string{reviewer.Login, author.Login}}
	}
}

// blocks returns the findings of the operator's policy.
func (w *world) blocks(wanted guests, changes []plan.Change) (findings []rules.Finding) {
	for _, change := range changes {
		finding := rules.Finding{Severity: rules.Block, Address: change.Address}
		switch slot := slotOf(change.Address); {
		case !w.policy:
		case wanted[slot].size == tooBig:
			finding.Rule = tooBigRule
			finding.AfterWaiver = rules.Warn
			findings = append(findings, finding)
		case wanted[slot].image == badImage && slot == 1:
			finding.Rule = badImageRule
			findings = append(findings, finding)
		}
	}
	return findings
}

// manage takes the step of change management that a request's summary names, and reports whether there was one.
func (w *world) manage(r *request) bool {
	summary, filed := r.text(record.SummaryEffect), w.changesOf(r)
	switch {
	case strings.Contains(summary, "`/waive"):
		w.say(r, reviewer, fmt.Sprintf("/waive %s %s --reason agreed", tooBigRule, addressOf(w.rng.IntN(2))))
	case strings.Contains(summary, "`/change`"):
		w.say(r, operator, "/change")
	case strings.Contains(summary, "approval of change") && len(filed) > 0:
		w.approveChange(filed[len(filed)-1], pick(w, []time.Duration{0, 0, 5 * time.Second}), time.Hour)
		return false // The summary will not know for a while.
	default:
		return false
	}
	return true
}

// meddleWithManagement does a random action on changes, windows or waivers.
func (w *world) meddleWithManagement(r *request) {
	confirmed := w.offered(r)
	pick(w, []func(){
		func() { w.meddleWithChange(r) },
		func() { w.meddleWithChange(r) },
		func() { w.say(r, operator, pick(w, []string{"/change", confirmed + " --emergency it is down"})) },
		func() { w.say(r, operator, confirmed+" --in-window") },
		func() {
			by := pick(w, []forge.User{reviewer, reviewer, author, operator})
			w.say(r, by,
				"/waive "+pick(w, []string{tooBigRule, tooBigRule, badImageRule, "replace"})+" --reason agreed")
		},
		func() { w.runFor(40 * time.Second) },
	})()
}

// management is the rest of invariant 1: a plan is applied only past its waived blocks, under the approved change
// that describes it, and in its window. A scheduled apply also needs its own commit. It returns what is wrong, or "".
func (w *world) management(e *engine, asked *comment, truth *runTruth) string {
	r, p, since := e.request, e.plan, truth.gatesFrom
	for _, finding := range p.Review.Findings {
		if finding.Severity == rules.Block && !r.waived(p, finding) {
			return "nobody who may has waived " + finding.Rule + " for that plan"
		}
		w.happened["a waived plan is applied"] = w.happened["a waived plan is applied"] ||
			finding.Severity == rules.Block
	}
	if first := len(truth.engines) == 0; first && !truth.scheduled.IsZero() {
		w.happened["a scheduled apply starts"] = true
		if r.pushed.After(truth.scheduled) && r.pushed.Before(since) {
			return "there was a push while it waited"
		}
	}

	disruptive := len(p.Review.Destructive()) > 0
	needsChange := w.changesFor == config.ChangesForAll || w.changesFor != "" && disruptive
	switch {
	case strings.Contains(asked.Body, "--emergency"):
		truth.owesEmergency = truth.owesEmergency || needsChange
	case disruptive && !w.windowWasOpen(since):
		return "no window is open"
	case needsChange && !slices.ContainsFunc(w.changesOf(r), func(c *filedChange) bool { return c.allowed(p, since) }):
		return "no approved change allows that plan now"
	}
	return ""
}

// waived reports whether the reviewer has waived a finding of a plan that they were shown.
func (r *request) waived(p *savedPlan, finding rules.Finding) bool {
	return finding.Rule == tooBigRule && slices.ContainsFunc(r.comments, func(c *comment) bool {
		words := strings.Fields(c.Body)
		waives := c.Author == reviewer && words[0] == "/waive" && words[1] == finding.Rule
		shown := c.shown[p.Root] == p.Digest || c.tied[p.Root] == p.Digest
		return waives && shown && (words[2] == "--reason" || words[2] == finding.Address)
	})
}

// windowWasOpen reports whether a disruptive apply could have started at any moment since a time.
func (w *world) windowWasOpen(since time.Time) bool {
	for at := since.Truncate(time.Minute); !at.After(time.Now()); at = at.Add(time.Minute) {
		if slices.ContainsFunc(w.config.Repos[0].Windows,
			func(window config.Window) bool { return window.Contains(at) }) {
			return true
		}
	}
	return !w.windows
}

// sleeps reports whether a key only waits for a time that people have chosen.
func (w *world) sleeps(place memory.Place) bool {
	switch {
	case !w.windows && w.changesFor == "":
		return false
	case place.Queue == lifecycle.ReconcileQueue:
		return strings.HasSuffix(place.Key, ":change")
	case place.Queue == lifecycle.RunQueue:
		// Once a run has ended, only the wake-up that it scheduled for itself may be left.
		run := read(w, func(tx *record.Tx) *record.Run { return tx.Run(place.Key) })
		return run.Schedule != nil && (run.Wait.ForOpening() || !run.Ended.IsZero())
	}
	return place.Queue == lifecycle.ChangeQueue
}

// stillWaits reports whether a run that has not ended has reason to wait for its time.
func (w *world) stillWaits(r *request, run *record.Run) bool {
	if !run.Scheduled() || !run.Wait.ForOpening() || run.Schedule.Head != r.Head || r.State == forge.Closed {
		return false
	}
	if at := run.Wait.At.Time; run.Wait.Kind == record.WaitWindow {
		return at.After(time.Now()) || at.IsZero() && w.frozen.on()
	}
	return w.services.change(run.Wait.Change.Receipt.Marker).state.Stage == ticket.Pending
}

// checkManagement is the part of invariant 5 that is about change tickets, the inventory and the CMDB.
func (w *world) checkManagement(tx *record.Tx) {
	for _, key := range slices.Sorted(maps.Keys(w.cluster.runs)) {
		run := tx.Run(key)
		if run.Change == nil {
			w.want(!w.cluster.runs[key].owesEmergency, "5: the emergency %s has filed no change", key)
			continue
		}
		filed := w.services.change(tx.Change(run.Ref, run.Change.ID).Receipt.Marker)
		w.want(filed != nil, "5: the change of %s was never opened", key)
		if filed != nil && len(run.Touched()) > 0 {
			w.want(len(filed.log) > 0, "5: the change of %s does not have its outcome", key)
			w.want(run.Incident == nil || len(filed.incidents) > 0, "5: the incident of %s is not tied to its change",
				key)
		}
	}
	for _, name := range rootNames {
		w.checkInventory(tx.GuestList(refOf(0), record.StateLock(name)), name)
	}
}

func (w *world) checkInventory(list *record.GuestList, name string) {
	root := w.cluster.roots[name]
	if list.Lock == "" || list.Applied || root.unsaved != nil {
		return // It says itself that it waits for a plan.
	}
	var listed []plan.ManagedGuest
	for _, guest := range list.Guests {
		listed = append(listed, guest.ManagedGuest)
	}
	want := inventoryOf(name, root.state).Guests
	w.want(fmt.Sprint(listed) == fmt.Sprint(want), "5: the inventory has %v, and the state %v", listed, want)
	if w.changesFor == "" || root.last == nil {
		return
	}
	for _, guest := range want {
		machine := w.services.machines[guest.Name]
		w.want(!machine.Gone && machine.Cores == guest.Cores, "5: the CMDB has %+v for %+v", machine, guest)
	}
}

// inventoryOf lists the guests of a root's state.
func inventoryOf(root string, state guests) *plan.Inventory {
	found := &plan.Inventory{}
	for slot, g := range state {
		if g != (guest{}) {
			named := plan.Guest{Kind: plan.VM, Name: fmt.Sprint(root, slot)}
			found.Guests = append(found.Guests,
				plan.ManagedGuest{Address: addressOf(slot), Guest: named, Cores: g.size})
		}
	}
	return found
}
