package metrics

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/planwarden/planwarden/internal/store"
)

const (
	// cacheTime is how long a snapshot is reused. A scrape needs no login, so it must not be able to overload the
	// store.
	cacheTime = 5 * time.Second
	// snapshotTimeout leaves time to answer within the ten seconds that Prometheus waits.
	snapshotTimeout = 5 * time.Second
)

var storeUp = prometheus.NewDesc("planwarden_store_up", "1 when this instance can read the store.", nil, nil)

// tokenExpiry has no label for the token, which would name a repository.
var tokenExpiry = prometheus.NewDesc("planwarden_token_expiry_timestamp_seconds",
	"The earliest expiry of a token for a Git host.", []string{"forge"}, nil)

// Watch adds the gauges that are read from the store, and so are the same on every replica.
func (m *Metrics) Watch(s store.Store, log *slog.Logger) {
	m.registry.MustRegister(&gauges{store: s, agents: &m.agents, log: log})
}

type gauges struct {
	store store.Store
	// agents has the names of the agents that are configured now. The store also has agents that were removed.
	agents *atomic.Pointer[[]string]
	log    *slog.Logger

	mu    sync.Mutex
	taken time.Time
	up    bool
	// last is the last snapshot that succeeded.
	last snapshot
}

// Describe sends nothing, which lets Collect leave out what it cannot read.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

// Collect sends no count while the store is down, since a zero would end an alert.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	c, up := g.snapshot()
	if !up {
		out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, 1)
	send := func(name string, value int, help string) {
		desc := prometheus.NewDesc(name, help, nil, nil)
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	send("planwarden_running_applies", c.running, "Runs that have started and not ended.")
	send("planwarden_waiting_applies", c.waiting, "Runs that are due, and have not started.")
	send("planwarden_scheduled_applies", c.scheduled, "Applies that wait for a window or an approved change.")
	send("planwarden_held_roots", c.held, "Roots that a merge request has applied to, and holds.")
	send("planwarden_unknown_outcomes", c.unknown, "Roots that are held because an apply's outcome is unknown.")
	send("planwarden_missing_resources", c.missing, "Resources that were lost, or may have been lost.")
	send("planwarden_unsaved_states", c.unsaved, "Roots whose state could not be saved after an apply.")
	send("planwarden_undelivered_effects", len(c.effects),
		"Comments, statuses, tickets and messages that are not delivered yet.")
	send("planwarden_undelivered_tickets", c.undeliveredTickets, "Tickets that are not delivered yet.")
	send("planwarden_open_tickets", c.openTickets, "Tickets from planwarden that were open at the last check.")
	send("planwarden_drifted_roots", c.drifted, "Roots in which the last drift check found changes.")
	send("planwarden_unchecked_roots", c.unchecked, "Roots that the last drift check could not plan.")
	send("planwarden_freezes", c.freezes, "Active freezes that were set through the API, or after a loss of records.")
	send("planwarden_offline_agents", c.offlineAgents, "Agents that have no host online.")
	for forgeName, ends := range c.tokenEnds {
		out <- prometheus.MustNewConstMetric(tokenExpiry, prometheus.GaugeValue, float64(ends.Unix()), forgeName)
	}
}

func (g *gauges) snapshot() (c snapshot, up bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.taken) < cacheTime {
		return g.last, g.up
	}
	ctx, cancel := context.WithTimeout(context.Background(), snapshotTimeout)
	defer cancel()
	c, err := takeSnapshot(ctx, g.store, *g.agents.Load(), g.last)
	g.taken = time.Now()
	g.up = err == nil
	if g.up {
		g.last = c
	} else {
		g.log.Warn("cannot read the store for metrics", "error", err)
	}
	return g.last, g.up
}
