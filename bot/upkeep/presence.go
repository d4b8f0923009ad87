package upkeep

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/agents"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Presence tells the store which agents are connected to this replica, and remembers
// which are connected to any. It implements work.Presence.
type Presence struct {
	mu      sync.Mutex
	present record.Presence
	// steadySince is the time since which no report was late. last is the time of the last report.
	steadySince, last time.Time
	lease             time.Duration
	// admitted has, for each agent, the time since which its token has been configured.
	admitted map[string]time.Time
}

// ReportInterval is how often Report is to be called.
func ReportInterval(env *work.Env) time.Duration { return env.Config.Lease / 4 }

// Report commits which agents are connected now.
func (p *Presence) Report(ctx context.Context, env *work.Env) error {
	if len(env.Config.Agents) == 0 {
		return nil
	}
	var here []agents.Connection
	for _, m := range env.Agents.Members() {
		here = append(here,
			agents.Connection{Agent: m.Agent, Host: m.Host, Version: m.Version, Since: m.Told, Repos: m.Repos})
	}
	p.mu.Lock()
	steady := p.steady()
	p.mu.Unlock()
	present, err := agents.Report(ctx, env.Service, here, steady)
	if err != nil {
		return err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.lease = env.Config.Lease
	if time.Since(p.last) > p.lease/2+ReportInterval(env) {
		p.steadySince = time.Now()
	}
	p.last = time.Now()
	p.present = present
	p.noteAdmitted(env.Config.Agents)
	return nil
}

// noteAdmitted records which agents can connect. The agent of a customer whose file is broken cannot, if its token is
// unknown.
func (p *Presence) noteAdmitted(configured map[string]config.AgentAccess) {
	admitted := map[string]time.Time{}
	for name, access := range configured {
		if access.Token != "" {
			admitted[name] = cmp.Or(p.admitted[name], time.Now())
		}
	}
	p.admitted = admitted
}

// steady reports whether the agents have had time to connect, and the other replicas to record that. It is false just
// after a start or an outage of the store.
func (p *Presence) steady() bool {
	return !p.last.IsZero() && time.Since(p.last) < p.lease && time.Since(p.steadySince) > p.lease*3/2
}

// Elsewhere implements work.Presence.
func (p *Presence) Elsewhere(agent string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.present[agent]) > 0
}

// Silent implements work.Presence.
func (p *Presence) Silent(agent, host string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, present := p.present[agent][host]
	since, admitted := p.admitted[agent]
	return p.steady() && admitted && time.Since(since) > p.lease*3/2 && !present
}
