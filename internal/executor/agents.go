package executor

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

// ErrDisconnected means that an agent did not get a call, or that its answer was lost. The call may or may not have
// run.
var ErrDisconnected = errors.New("the agent is not connected")

// Agents are the executors that have connected to this replica from elsewhere.
type Agents interface {
	// Members lists them, the longest connected first.
	Members() []Member
}

// Member is one process of an agent. Several with one name are a pool.
type Member struct {
	Agent string
	// Host is the Host.ID of its data folder.
	Host    string
	Version string
	// Told is when it last sent its Status.
	Told time.Time
	Status
	// Plans counts the plans that it is running.
	Plans int
	For   func(Target) Worksite
}

// Status is what a member reports about itself. It holds no secret.
type Status struct {
	Repos         []config.Profile `json:"repos"`
	ParallelPlans int              `json:"parallel_plans"`
	// Draining is true once it is shutting down, and starts no further apply.
	Draining bool `json:"draining"`
}

// AgentsLock returns the server's name for a lock that an agent has named.
func AgentsLock(agent, lock string) string {
	kind, name, _ := strings.Cut(lock, ":")
	return kind + ":@" + agent + ":" + name
}

var agentInLock = regexp.MustCompile(`^(\w+):@[^:]+:`)

// HostsLock undoes AgentsLock for any agent, since a repository may have moved to another one. It returns any other
// name unchanged.
func HostsLock(lock string) string { return agentInLock.ReplaceAllString(lock, "$1:") }
