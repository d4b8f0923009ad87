package lifecycle

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Lateness is the age past which whoever wrote a command may no longer be watching.
const Lateness = time.Hour

// longestQuote is how many bytes a refusal keeps of what someone wrote, or of an error.
const longestQuote = 4000

// Tx is a transaction on one request's records. It has no way to reach the network.
type Tx struct {
	Records *record.Tx
	Ref     record.Ref
	// Path is the repository's on the forge today.
	Path   string
	Repo   config.Repo
	Config *config.Server

	service *Service
	request *record.Request
}

// Within returns the scope's part of a transaction.
func (s *Scope) Within(records *record.Tx) *Tx {
	return &Tx{Records: records, Ref: s.Ref, Path: s.Path, Repo: s.Repo, Config: s.Config, service: s.Service}
}

// Now returns the time on the service's clock.
func (tx *Tx) Now() time.Time { return tx.service.Now() }

// Since keeps the time at which a condition began, for as long as it holds.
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

// WakeRequest has the request reconciled.
func (tx *Tx) WakeRequest() { tx.Records.Wake(ReconcileQueue, tx.Ref.Key()) }

// WakeWaitingRuns has the request's runs that have not started look at the gates again.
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

// Hide takes the service's secrets out of a text.
func (tx *Tx) Hide(text string) string { return tx.service.Hide(text) }

// Redact makes refusals fit to store. They may quote what someone wrote.
func (tx *Tx) Redact(refusals []record.Refusal) []record.Refusal {
	refusals = slices.Clone(refusals)
	for i := range refusals {
		for _, quote := range []*string{&refusals[i].Subject, &refusals[i].Cause, &refusals[i].Command} {
			*quote = markdown.Cut(tx.Hide(*quote), longestQuote)
		}
	}
	return refusals
}

// Observe tells the service's observer something, once the transaction has committed.
func (tx *Tx) Observe(tell func(Observer)) { tx.Records.Then(func() { tell(tx.service.Observer) }) }

// Log writes a line to the service's log, once the transaction has committed.
func (tx *Tx) Log(message string, args ...any) {
	log := tx.service.Log.With("forge", tx.Ref.Forge, "repo", tx.Path, "request", tx.Ref.Number)
	tx.Records.Then(func() { log.Info(message, args...) })
}
