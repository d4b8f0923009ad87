// Package bot runs one replica of the service: it wires the workers to their queues, and shuts them down.
//
// A worker does the I/O for one kind of work. It asks package lifecycle what to do, and tells it
// what happened. No worker decides anything, and none imports another.
//
//	intake      stores deliveries, and sweeps the forges for what none announced
//	reconcile   reads a merge request from the forge
//	planning    makes one root's plan
//	apply       prepares a run, follows its engines, and carries out repairs
//	deliver     empties the outbox
//	drift       plans default branches
//	upkeep      watches the store and the agents, expires records, frees the disk, and asks about tickets
//
// Package work has what they share, and package schedule chooses which due key comes next.
package bot
