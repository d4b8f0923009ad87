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
	// shelfLife is how long a census serves: a scrape needs no login, and must not be able to load the store.
	shelfLife = 5 * time.Second
	// censusTimeout leaves time to answer within the ten seconds that Prometheus waits.
	censusTimeout = 5 * time.Second
)

var storeUp = prometheus.NewDesc("planwarden_store_up", "1 when this replica can read the store.", nil, nil)

// tokenExpiry has no label for the token, which would name a repository.
var tokenExpiry = prometheus.NewDesc("planwarden_token_expiry_timestamp_seconds",
	"When the first of the tokens for a forge expires.", []string{"forge"}, nil)

// Watch adds the gauges that are read from the store, and so are the same on every replica.
func (m *Metrics) Watch(s store.Store, log *slog.Logger) {
	m.registry.MustRegister(&gauges{store: s, agents: &m.agents, log: log})
}

type gauges struct {
	store store.Store
	// agents names those that the configuration has now. The store also has earlier ones.
	agents *atomic.Pointer[[]string]
	log    *slog.Logger

	mu    sync.Mutex
	taken time.Time
	up    bool
	// last is the last census that succeeded.
	last census
}

// Describe sends nothing, which lets Collect leave out what it cannot read.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

// Collect sends no count while the store is down, since a zero would end an alert.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	c, up := g.census()
	if !up {
		out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, 1)
	send := func(name string, value int, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, float64(value))
	}
	send("planwarden_running_applies", c.running, "Runs that have started and not ended.")
	send("planwarden_waiting_applies", c.waiting, "Runs that are due, and have not started.")
	send("planwarden_scheduled_applies", c.scheduled, "Applies that wait for a window or an approved change.")
	send("planwarden_held_roots", c.held, "Roots that a merge request has applied to, and holds.")
	send("planwarden_unknown_outcomes", c.unknown, "Roots that are held because an apply's outcome is unknown.")
	send("planwarden_missing_resources", c.missing, "Resources that are gone, or may be, and should not be.")
	send("planwarden_unsaved_states", c.unsaved, "Roots whose backend lacks the state that an apply left.")
	send("planwarden_undelivered_effects", len(c.effects), "Comments, statuses, tickets and messages that are not delivered yet.")
	send("planwarden_undelivered_tickets", c.undeliveredTickets, "Tickets that are not delivered yet.")
	send("planwarden_open_tickets", c.openTickets, "Tickets of ours that were open when last asked.")
	send("planwarden_drifted_roots", c.drifted, "Roots in which the last drift check found changes.")
	send("planwarden_unchecked_roots", c.unchecked, "Roots that the last drift check could not plan.")
	send("planwarden_freezes", c.freezes, "Freezes in force that were set through the API, or after a loss of records.")
	send("planwarden_offline_agents", c.offlineAgents, "Agents of which no host is online.")
	for forgeName, ends := range c.tokenEnds {
		out <- prometheus.MustNewConstMetric(tokenExpiry, prometheus.GaugeValue, float64(ends.Unix()), forgeName)
	}
}

func (g *gauges) census() (c census, up bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.taken) < shelfLife {
		return g.last, g.up
	}
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	c, err := takeCensus(ctx, g.store, *g.agents.Load(), g.last)
	if g.taken, g.up = time.Now(), err == nil; g.up {
		g.last = c
	} else {
		g.log.Warn("cannot read the store for metrics", "error", err)
	}
	return g.last, g.up
}
