// Package message turns the facts in the records into text for a reader. It does no I/O, and decides nothing.
//
// A text says what happened, and then what to do. It calls a merge request by its Git host's own word,
// which is forge.Dialect.Noun.
//
//	reader.go         who reads a text, and which other merge requests the text may name
//	request.go        the input for the summary and the statuses
//	summary*          the summary comment
//	status.go         the commit statuses
//	run*              the reply to an /apply, a repair or a /restore
//	reply*            the replies to other commands
//	refusal*          why a command was not carried out
//	ticket*           incident and review tickets, their logs and their recovery steps
//	change*           change tickets
//	missing.go        the names and commands for missing resources
//	lost_resource.go  what a run has destroyed, and how serious that is
//	chat.go           chat messages
//	drift.go          the drift issue and its chat messages
//	audit.go          the entries of the audit log
package message
