package lifecycle

import "github.com/planwarden/planwarden/internal/lifecycle/record"

// The queues whose keys are a request's key, or start with one. Their names all differ from those of format 1, so
// that a replica of an earlier release takes no work that it cannot do.
const (
	ReconcileQueue = "reconcile"
	PlanQueue      = "planning"
	RunQueue       = record.RunQueue
	OutboxQueue    = "outbox"
	// TicketQueue checks whether an open ticket has been closed.
	TicketQueue = "ticket-status"
	// ChangeQueue reads the status of a change ticket.
	ChangeQueue = "change-status"
	// The keys of DriftQueue are those of a repository's Ref, with the number 0.
	DriftQueue = "drift"
)

const (
	// PollQueue has a key for each forge.
	PollQueue = "poll"
	// ExpiryQueue has one key.
	ExpiryQueue = "expire"
)

// OrphanQueue holds the runs that were declared unknown while their host was away. Only that host serves it.
func OrphanQueue(host string) string { return "orphans-" + host }

// OwnNews is a suffix for a request's key in ReconcileQueue. It means that only planwarden's own records have
// changed, as when a plan is ready, so the request and its branches need not be read from the forge again.
const OwnNews = "own-news"
