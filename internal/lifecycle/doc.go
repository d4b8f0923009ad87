// Package lifecycle and the packages below it make every decision about a merge request, and every change to a
// record. Their only I/O is through the store, and they get the time from the caller. In their names and comments,
// "request" means a merge request, and "root" a root module.
//
// This package has the transaction that they share. The packages are, from the lowest layer up:
//
//	record      the stored records, their states and transitions
//	gate        whether an apply may start
//	view        a request's current state: the one source of its comment, statuses and page
//	outbox      what must be sent to other services, and the result of each attempt
//	locks       the queue for a lock, and holds
//	missing     the resources that are gone, and should not be
//	plans       which roots a request has, and which need a plan
//	inventory   the guests of each state, and the updates for the CMDB
//	changes     change tickets, and the plans that each covers
//	tickets     incidents and reviews
//	runs        an /apply, a repair or a /restore, from its comment to its outcome
//	command     the table of comment commands
//	requests    all that follows from one reading of the forge
//	hints       webhooks and polls, which only wake requests
//
// The packages agents, drift, freezes, expiry, sessions, migrate and recovery are beside these layers.
//
// A function that takes a *Tx is part of a transaction, and may run several times. A function
// that takes a context and a *Scope commits one, and is what a worker calls.
package lifecycle
