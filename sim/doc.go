// Package sim runs the real lifecycle and workers in one process, against a store, a forge, an
// executor, a cluster and a ticket system in memory, on a virtual clock. It has only tests.
//
// A seed chooses what people do, which worker takes the next turn, and which call fails, loses its
// answer or is cut off by a crash. One seed always gives one history. The fakes record what
// really happened, and the invariants are checked against that.
//
//	world_test.go       the scheduler
//	replica_test.go     a process of the service, and how its calls fail
//	people_test.go      what people do
//	forge_test.go, executor_test.go, engine_test.go, services_test.go
//	                    the fakes
//	restore_test.go     missing guests: their real state, their restores, and their invariants
//	invariants_test.go  what must always hold
//	*_stories_test.go   fixed stories, each played in several orders, with the helpers in script_test.go
package sim
