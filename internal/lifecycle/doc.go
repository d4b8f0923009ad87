// Package lifecycle and the packages below it make every decision about a merge request, and
// every change to a record. They do no I/O but through the store, and are told the time.
//
// This package has the transaction that they share. From the bottom up, they are:
//
//	record      the stored records, their states and transitions
//	gate        whether an apply may start
//	view        how a request stands: the one source of its comment, statuses and page
//	outbox      what other services are owed, and how a delivery went
//	locks       the queue for a lock, and holds
//	missing     the resources that are gone, and should not be
//	plans       which roots a request has, and which need a plan
//	inventory   the guests of each state, and what the CMDB is owed
//	changes     change tickets, and the plans that each covers
//	tickets     incidents and reviews
//	runs        an /apply, a repair or a /restore, from its comment to its outcome
//	command     the table of comment commands
//	requests    one reading of the forge, taken in as a whole
//	hints       deliveries and sweeps, which only wake requests
//
// Beside them, agents, drift, freezes, expiry, sessions, migrate and recovery each own what their name says.
//
// A function that takes a *Tx is part of a transaction, and may run several times. A function
// that takes a context and a *Scope commits one, and is what a worker calls.
package lifecycle
