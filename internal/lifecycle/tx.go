package lifecycle

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// MaxCommandAge is the age after which a command's author may no longer be watching for its result.
const MaxCommandAge = time.Hour

// longestQuote is how many bytes of a user's text, or of an error, a refusal keeps.
const longestQuote = 4000

// Tx is a transaction on one request's records. It has no way to reach the network.
type Tx struct {
	Records *record.Tx
	Ref     record.Ref
	// Path is the repository's current path on the forge.
	Path   string
	Repo   config.Repo
	Config *config.Server

	service *Service
	request *record.Request
}

// Within returns a transaction on the scope's request, as part of a transaction on the whole store.
func (s *Scope) Within(records *record.Tx) *Tx {
	return &Tx{Records: records, Ref: s.Ref, Path: s.Path, Repo: s.Repo, Config: s.Config, service: s.Service}
}

// Now returns the time on the service's clock.
func (tx *Tx) Now() time.Time { return tx.service.Now() }

// Since returns the time at which a condition began: began if that is set, and otherwise now. It returns the zero
// time if the condition does not hold.
func (tx *Tx) Since(began time.Time, holds bool) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case began.IsZero():
		return tx.Now()
	}
	return began
}

// Request returns the request's record.
func (tx *Tx) Request() *record.Request {
	if tx.request == nil {
		tx.request = tx.Records.Request(tx.Ref)
	}
	return tx.request
}

// Run returns one of the request's runs.
func (tx *Tx) Run(id int64) *record.Run { return tx.Records.Run(record.RunKey(tx.Ref, id)) }

// Ticket returns one of the request's tickets.
func (tx *Tx) Ticket(id int64) *record.Ticket { return tx.Records.Ticket(record.TicketKey(tx.Ref, id)) }

// Effect returns one of the request's effects.
func (tx *Tx) Effect(name string) *record.Effect { return tx.Records.Effect(tx.Ref.Child(name)) }

// PastRuns returns the request's runs that have started, oldest first.
func (tx *Tx) PastRuns() (runs []*record.Run) {
	for _, id := range append([]int64{record.OnMerge}, tx.Request().Seen...) {
		if run := tx.Run(id); !run.Started.IsZero() {
			runs = append(runs, run)
		}
	}
	slices.SortStableFunc(runs, func(a, b *record.Run) int { return a.Started.Compare(b.Started) })
	return runs
}

// Applying reports whether one of the request's runs has started, and not ended.
func (tx *Tx) Applying() bool {
	return slices.ContainsFunc(tx.Request().Runs, func(id int64) bool { return tx.Run(id).Phase == record.Started })
}

// WakeRequest queues the request to be reconciled.
func (tx *Tx) WakeRequest() { tx.Records.Wake(ReconcileQueue, tx.Ref.Key()) }

// WakeWaitingRuns wakes the request's runs that have not started, so that they check the gates again.
func (tx *Tx) WakeWaitingRuns() {
	for _, id := range tx.Request().Runs {
		if run := tx.Run(id); run.Pending() {
			tx.Records.Wake(RunQueue, run.Key())
		}
	}
}

// Audit appends an entry about the request to the audit log.
func (tx *Tx) Audit(entry record.Audit) {
	entry.Ref = tx.Ref
	entry.Detail = tx.Hide(entry.Detail)
	tx.Records.Audit(entry, tx.Now())
}

// Marker returns the text by which the ticket with a key is found again in the ticket system. With a name, it
// returns the marker of an entry in that ticket's log. Markers differ between installations.
func (tx *Tx) Marker(key []string, name ...string) string {
	return hashing.Sum(slices.Concat([]string{tx.Records.Installation().ID}, key, name)...)[:12]
}

// Hide removes the service's secrets from a text.
func (tx *Tx) Hide(text string) string { return tx.service.Hide(text) }

// Redact returns a copy of the refusals that is safe to store. They may quote a user's text, so it removes secrets
// and shortens long quotes.
func (tx *Tx) Redact(refusals []record.Refusal) []record.Refusal {
	refusals = slices.Clone(refusals)
	for i := range refusals {
		for _, quote := range []*string{&refusals[i].Subject, &refusals[i].Cause, &refusals[i].Command} {
			*quote = markdown.Cut(tx.Hide(*quote), longestQuote)
		}
	}
	return refusals
}

// Observe calls tell with the service's observer, once the transaction has committed.
func (tx *Tx) Observe(tell func(Observer)) { tx.Records.Then(func() { tell(tx.service.Observer) }) }

// Log writes a line to the service's log, once the transaction has committed.
func (tx *Tx) Log(message string, args ...any) {
	log := tx.service.Log.With("forge", tx.Ref.Forge, "repo", tx.Path, "request", tx.Ref.Number)
	tx.Records.Then(func() { log.Info(message, args...) })
}
