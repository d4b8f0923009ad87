// Package bot runs one replica of the service: it wires the workers to their queues, and shuts them down.
//
// A worker does the I/O for one kind of work. It asks package lifecycle what to do, and tells it
// what happened. No worker decides anything, and none imports another.
//
//	intake      stores webhooks, and polls the forges for changes that no webhook announced
//	reconcile   reads a merge request from the forge
//	planning    makes one root's plan
//	apply       prepares a run, follows its engines, and carries out repairs
//	deliver     sends the comments, statuses, tickets and chat messages in the outbox
//	drift       plans default branches to find drift
//	upkeep      watches the store and the agents, expires records, frees the disk, and asks about tickets
//
// Package work has what the workers share, and package schedule chooses which due key comes next. A turn is one attempt
// of a worker at one key of a queue.
package bot
