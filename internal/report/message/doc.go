// Package message turns the facts in the records into text for a reader. It is pure, and decides nothing.
//
//	reader.go  who reads, and so which other requests may be named
//	request.go how a request stands, from which the next two are made
//	summary*   the request's one comment
//	status.go  the commit statuses
//	run*       the reply to an /apply, a repair or a /restore
//	reply*     the replies to other commands
//	refusal*   why a command was not carried out
//	ticket*    tickets, their logs and their recovery steps
//	missing.go the names and commands for what is missing
//	casualty.go what a run has destroyed, and how bad that is
//	chat.go    chat messages
//	drift.go   the drift issue and its news
//	audit.go   the audit log's entries
package message
