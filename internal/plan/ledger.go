package plan

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// Status says how far the apply got with one change.
type Status string

// The statuses of an Entry.
const (
	Done   Status = "done"
	Failed Status = "failed"
	// Begun means that the change may have happened, wholly or in part.
	Begun      Status = "begun"
	NotStarted Status = "not_started"
)

// Ledger is what an apply did. It holds no secret, and is stored as JSON.
type Ledger struct {
	// Entries has one entry for each change, in the plan's order.
	Entries []Entry      `json:"entries"`
	Errors  []Diagnostic `json:"errors,omitempty"`
	// Warnings has the first few warnings, without duplicates.
	Warnings []Diagnostic `json:"warnings,omitempty"`
	// Complete is set when the engine reported the end of the apply, and no error.
	Complete bool `json:"complete"`
}

// Entry is the outcome of one change.
type Entry struct {
	Address     string `json:"address"`
	Label       string `json:"label"`
	Action      Action `json:"action"`
	Destructive bool   `json:"destructive"`
	Status      Status `json:"status"`
	// Gone is set when the old object's delete completed.
	Gone bool `json:"gone"`
	// Spared is set when a destructive change stopped before its destructive step. An example is a
	// create-before-destroy whose create fails.
	Spared bool   `json:"spared,omitempty"`
	Error  string `json:"error,omitempty"`
}

// ledgerBuilder follows an apply through its events.
type ledgerBuilder struct {
	trackers []tracker
	// byAddress has the indexes in trackers of the changes at each address. It never changes.
	byAddress map[string][]int
	// hidden has the addresses with an alias for a key. It never changes.
	hidden       []string
	failures     failureLog
	warnings     []Diagnostic
	began, ended bool
}

func newLedgerBuilder(changes []Change, r *redact.Redactor) *ledgerBuilder {
	b := &ledgerBuilder{
		byAddress: map[string][]int{},
		failures:  failureLog{secrets: r, limit: maxErrors + len(changes)},
	}
	for i, c := range changes {
		b.trackers = append(b.trackers, newTracker(c))
		b.byAddress[c.Address] = append(b.byAddress[c.Address], i)
		if HasHiddenKey(c.Address) {
			b.hidden = append(b.hidden, c.Address)
		}
	}
	return b
}

// clone returns a builder that can take events, and finish, without changing b.
func (b *ledgerBuilder) clone() *ledgerBuilder {
	c := *b
	c.trackers = slices.Clone(b.trackers)
	c.warnings = slices.Clone(b.warnings)
	c.failures.errors = slices.Clone(b.failures.errors)
	return &c
}

func (b *ledgerBuilder) trackersAt(address string) (found []*tracker) {
	indexes, listed := b.byAddress[address]
	if !listed {
		indexes = b.byAddress[b.shownAs(address)]
	}
	for _, i := range indexes {
		found = append(found, &b.trackers[i])
	}
	return found
}

// shownAs returns the address with hidden keys that stands for one in the log, or "".
func (b *ledgerBuilder) shownAs(address string) string {
	if len(b.hidden) == 0 {
		return ""
	}
	// An apply usually knows the same secrets as its plan.
	if shown := hideKeys(address, b.failures.secrets); b.byAddress[shown] != nil {
		return shown
	}
	if i := slices.IndexFunc(b.hidden, func(shown string) bool { return SameAddress(shown, address) }); i >= 0 {
		return b.hidden[i]
	}
	return ""
}

func (b *ledgerBuilder) addEvent(e event) {
	b.failures.addEvent(e)
	warning, ok := e.asWarning(b.failures.secrets)
	if ok && len(b.warnings) < maxWarnings && !slices.Contains(b.warnings, warning) {
		b.warnings = append(b.warnings, warning)
	}
	switch {
	case e.Type == "apply_start":
		b.began = true
	case e.Type == "change_summary" && e.Changes.Operation != "plan":
		b.ended = true
	}
	record(b.trackersAt(e.Hook.Resource.Address), e)
}

// finish returns the ledger. The builder must not be used afterwards.
func (b *ledgerBuilder) finish() Ledger {
	errs := b.failures.errors
	l := Ledger{Warnings: b.warnings, Complete: b.ended && len(errs) == 0}
	if !l.Complete {
		l.Errors = b.failures.diagnostics()
	}
	for _, d := range errs {
		attachError(b.trackersAt(d.Address), d)
	}
	for _, t := range b.trackers {
		if b.began && t.write == "" && t.remove == "" {
			t.write = unloggedStatus(t.Action, len(errs) > 0)
		}
		l.Entries = append(l.Entries, t.entry(l.Complete))
	}
	return l
}

// unloggedStatus returns the status of a move, an import or a forget in an apply that began and did not complete.
// The engine logs nothing for these actions. If it got as far as reporting errors, it has saved its moves and
// imports. A forget may still be waiting for the resource that failed.
func unloggedStatus(action Action, reportedErrors bool) Status {
	if reportedErrors && action != Forget {
		return Done
	}
	return Begun
}

// tracker follows the steps of one change. A replace has two.
type tracker struct {
	Change
	// write is the create, the update or the unknown action. A step that the change lacks is empty.
	write, remove Status
	err           string
}

func newTracker(c Change) tracker {
	t := tracker{Change: c}
	if c.Action == Delete || c.Action == Replace {
		t.remove = NotStarted
	}
	if c.Action == Create || c.Action == Update || c.Action == Replace || c.Action == Unknown {
		t.write = NotStarted
	}
	return t
}

func (t *tracker) step(action string) *Status {
	if action == "delete" && t.Action != Unknown {
		return &t.remove
	}
	return &t.write
}

// record passes an event to one of the changes at its address. An address has several changes only if it has
// deposed objects. The log gives their ids only in start events, so they are assumed to end in the order of the
// plan.
func record(trackers []*tracker, e event) {
	var from []Status
	var to Status
	switch e.Type {
	case "apply_start":
		from, to = []Status{NotStarted, Done}, Begun
	case "apply_complete":
		from, to = []Status{Begun, NotStarted}, Done
	case "apply_errored":
		from, to = []Status{Begun, NotStarted}, Failed
	default:
		return
	}
	for _, status := range from {
		var chosen *tracker
		for _, t := range trackers {
			if *t.step(e.Hook.Action) == status && (chosen == nil || t.ID == e.Hook.ID && chosen.ID != e.Hook.ID) {
				chosen = t
			}
		}
		if chosen != nil {
			*chosen.step(e.Hook.Action) = to
			return
		}
	}
}

// attachError attaches an error to the change at its address that has the worst status.
func attachError(trackers []*tracker, d Diagnostic) {
	for _, status := range []Status{Failed, Begun, NotStarted, Done} {
		for _, t := range trackers {
			if t.status() != status {
				continue
			}
			if t.err != "" {
				t.err += "\n"
			}
			t.err += d.Summary
			if d.Detail != "" {
				t.err += ": " + d.Detail
			}
			return
		}
	}
}

func (t *tracker) status() Status {
	all := func(s Status) bool { return (t.write == "" || t.write == s) && (t.remove == "" || t.remove == s) }
	switch {
	case t.write == Failed || t.remove == Failed:
		return Failed
	case all(NotStarted):
		return NotStarted
	case all(Done):
		return Done
	}
	return Begun
}

func (t *tracker) entry(complete bool) Entry {
	e := Entry{
		Address: t.Address, Label: t.Label(), Action: t.Action, Destructive: t.Destructive,
		Status: t.status(), Gone: t.remove == Done, Error: t.err,
	}
	switch {
	case complete:
		e.Status, e.Gone = Done, t.remove != ""
		return e
	case t.err != "" && e.Status != Done:
		// A failed condition or provisioner has an error and may have no event.
		e.Status = Failed
	}
	harmful := t.remove
	if harmful == "" {
		harmful = t.write
	}
	e.Spared = t.Destructive && e.Status != NotStarted && harmful == NotStarted
	return e
}

// CatchUp copies into the ledger any progress that only the stored copy has, and reports whether there was any.
// This is needed because a power failure can lose the end of a log.
func (l *Ledger) CatchUp(stored Ledger) (behind bool) {
	for i, was := range stored.Entries[:min(len(stored.Entries), len(l.Entries))] {
		if was.progress() > l.Entries[i].progress() {
			l.Entries[i] = was
			behind = true
		}
	}
	return behind
}

func (e Entry) progress() int {
	switch {
	case e.Status == NotStarted:
		return 0
	case e.Status != Begun:
		return 4
	case e.Spared:
		return 1
	case !e.Gone:
		return 2
	}
	return 3
}
