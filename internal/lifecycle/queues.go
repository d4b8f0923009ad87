package lifecycle

import "github.com/planwarden/planwarden/internal/lifecycle/record"

// The queues whose keys are a request's, or start with one. None shares its name with one of
// format 1, so that a replica of an earlier release takes no work that it cannot do.
const (
	ReconcileQueue = "reconcile"
	PlanQueue      = "planning"
	RunQueue       = record.RunQueue
	OutboxQueue    = "outbox"
	// TicketQueue asks whether an open ticket still is.
	TicketQueue = "ticket-status"
	// ChangeQueue asks how a change ticket stands.
	ChangeQueue = "change-status"
	// DriftQueue has a repository's Ref, with the number 0.
	DriftQueue = "drift"
)

const (
	// SweepQueue has a key for each forge.
	SweepQueue = "sweep"
	// ExpiryQueue has one key.
	ExpiryQueue = "expire"
)

// OrphanQueue holds the runs that were declared unknown while their host was away. Only that host serves it.
func OrphanQueue(host string) string { return "orphans-" + host }

// OwnNews follows a request's key in ReconcileQueue when only our own records have changed,
// as when a plan is ready. The request and its branches then need not be read again.
const OwnNews = "own-news"
