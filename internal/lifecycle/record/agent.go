package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

// Agent is what is known of the agents with one name. It seldom changes, so any transaction may read it.
type Agent struct {
	// Repos are the entries of the agent's configuration file, as the host Teller reported them at the time Told.
	// Told is zero until a host has connected.
	Repos   []config.Profile `json:"repos,omitempty"`
	Teller  string           `json:"teller,omitempty"`
	Told    time.Time        `json:"told,omitzero"`
	Version string           `json:"version,omitempty"`
	// Offline is when the agent was found to have no host online. It is zero while a host is online,
	// and before the first check.
	Offline time.Time `json:"offline,omitzero"`
	// Untold is true while the agent's open requests must still be woken for a change to the fields above.
	Untold bool `json:"untold,omitempty"`
	// Orphans holds, by host, the keys of the runs whose outcome only that host can read.
	Orphans map[string][]string `json:"orphans,omitempty"`
}

// Agent returns the record of the agent with a name.
func (tx *Tx) Agent(name string) *Agent { return mutable[Agent](tx, agentPrefix+name) }

// Presence holds, by agent and then by host, when the host was last connected to a replica.
type Presence map[string]map[string]time.Time

// Presence returns the one record that every replica keeps up to date.
func (tx *Tx) Presence() *Presence { return mutable[Presence](tx, presenceKey) }

// AgentNews says that an agent has gone offline, or is online again.
type AgentNews struct {
	Name string `json:"name"`
	// Since is when it went offline.
	Since time.Time `json:"since"`
	Back  bool      `json:"back,omitempty"`
}
