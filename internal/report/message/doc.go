// Package message words what the bot says about a merge request. It is pure.
//
//	view.go    how a request stands, from which the next two are made
//	summary*   the request's one comment
//	status.go  the commit statuses
//	run*       the reply to an /apply or a repair
//	reply*     the replies to other commands, and refusals
//	ticket*    tickets, their logs and their recovery steps
//	chat.go    chat messages, and the comments that call a request out
//	drift.go   the drift issue and its news
package message
