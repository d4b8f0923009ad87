package overview

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// OfflineAgent is an agent that has no host online.
type OfflineAgent struct {
	Name  string
	Since time.Time
}

// offlineAgents lists the offline agents by name. A name can reveal a customer, so a viewer sees only the agents that
// serve a repository which the viewer may read.
func (l *lookup) offlineAgents() (offline []OfflineAgent) {
	for _, name := range slices.Sorted(maps.Keys(l.Config.Agents)) {
		if since := l.tx.Agent(name).Offline; !since.IsZero() {
			offline = append(offline, OfflineAgent{Name: name, Since: since})
		}
	}
	if len(offline) == 0 || l.viewer.Admin() {
		return offline
	}
	served := l.reposByAgent()
	return slices.DeleteFunc(offline, func(agent OfflineAgent) bool {
		loadAccess(l, served[agent.Name], itself)
		return !slices.ContainsFunc(served[agent.Name], l.canRead)
	})
}

func (l *lookup) reposByAgent() map[string][]record.Ref {
	served := map[string][]record.Ref{}
	for _, known := range all[record.Repository](l, record.RepositoryPrefix) {
		ref := record.ParseRepoKey(strings.TrimPrefix(known.Key, record.RepositoryPrefix))
		if entry, ok := l.Config.Repo(ref.Forge, known.Record.Path); ok {
			served[entry.Agent] = append(served[entry.Agent], ref)
		}
	}
	return served
}
