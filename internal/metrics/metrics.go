// Package metrics tells Prometheus what the service does. Anyone may read it,
// so no label names a repository, a root or a person.
package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Options describe the installation.
type Options struct {
	Version string
	Settings
}

// Settings are what a reload can change.
type Settings struct {
	// Forges has the names of the configured Git hosts.
	Forges []string
	Poll   time.Duration
	// BrokenFiles counts the included files that cannot be used.
	BrokenFiles int
	// Agents has the names of the configured agents.
	Agents []string
}

// Metrics counts what one replica does. It is safe for use by many goroutines.
type Metrics struct {
	registry *prometheus.Registry
	forges   atomic.Pointer[[]string]
	agents   atomic.Pointer[[]string]

	deliveries, plans, runs, effects *prometheus.CounterVec
	deliveryTime, planTime, runTime  prometheus.Histogram
	destructive                      prometheus.Counter
	lastPoll                         *prometheus.GaugeVec
	poll, brokenFiles                prometheus.Gauge
}

// New returns Metrics with a registry of their own.
func New(opts Options) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "planwarden"}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets ...float64) prometheus.Histogram {
		return add.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	buildInfo := gauge("planwarden_build_info", "Always 1, with the version as a label.", "version")
	buildInfo.WithLabelValues(opts.Version).Set(1)
	m := &Metrics{registry: registry}
	m.poll = gauge("planwarden_sweep_interval_seconds", "The time between polls.").WithLabelValues()
	m.lastPoll = gauge("planwarden_last_sweep_timestamp_seconds",
		"When this instance last polled a Git host, or 0.", "forge")
	m.brokenFiles = gauge("planwarden_broken_customer_files", "Included files that cannot be used.").WithLabelValues()
	m.deliveries = counter("planwarden_deliveries_total",
		"Webhook requests, by the HTTP status of the response.", "forge", "code")
	m.deliveryTime = histogram("planwarden_delivery_duration_seconds",
		"The time to answer a webhook request.", .005, .025, .1, .5, 2.5, 10)
	m.plans = counter("planwarden_plans_total", "Plans, counted for each root module.", "outcome")
	m.planTime = histogram("planwarden_plan_duration_seconds",
		"The time from asking for a plan to having it.", 1, 2.5, 5, 10, 30, 60, 120, 300, 900)
	m.runs = counter("planwarden_runs_total", "Applies, repairs and restores that ended, by their last phase.", "phase")
	m.runTime = histogram("planwarden_run_duration_seconds",
		"The time from a run's start to its outcome.", 5, 15, 60, 120, 300, 600, 1800, 3600, 7200)
	m.destructive = counter("planwarden_destructive_failures_total",
		"Applies that went wrong after a destructive step began, or may have begun.").WithLabelValues()
	m.effects = counter("planwarden_effect_failures_total",
		"Failed attempts to deliver a comment, status, ticket or message.", "kind")
	m.forges.Store(new([]string))
	m.Configure(opts.Settings)
	m.startAtZero()
	return m
}

// Configure applies new settings. The counters keep their values.
func (m *Metrics) Configure(settings Settings) {
	m.agents.Store(&settings.Agents)
	m.poll.Set(settings.Poll.Seconds())
	m.brokenFiles.Set(float64(settings.BrokenFiles))
	for _, name := range *m.forges.Swap(&settings.Forges) {
		if !slices.Contains(settings.Forges, name) {
			m.lastPoll.DeleteLabelValues(name) // Otherwise it would look as if its polls had stalled.
		}
	}
	for _, name := range settings.Forges {
		m.lastPoll.WithLabelValues(name)
		for _, code := range []int{http.StatusOK, http.StatusUnauthorized, http.StatusServiceUnavailable} {
			m.deliveries.WithLabelValues(name, strconv.Itoa(code))
		}
	}
}

// startAtZero makes the series exist, since Prometheus sees no increase in a first sample.
func (m *Metrics) startAtZero() {
	for _, outcome := range []record.Phase{record.Succeeded, record.Failed} {
		m.plans.WithLabelValues(string(outcome))
	}
	lastPhases := []record.Phase{
		record.Refused, record.Cancelled, record.Succeeded, record.Failed, record.Interrupted, record.Unknown,
	}
	for _, phase := range lastPhases {
		m.runs.WithLabelValues(string(phase))
	}
	for _, kind := range []string{"comment", "status", "ticket", "chat", "other"} {
		m.effects.WithLabelValues(kind)
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 16})
}

// Deliveries is the middleware for the webhook route, whose parameter "name" is the forge.
func (m *Metrics) Deliveries(c *gin.Context) {
	began := time.Now()
	c.Next()
	name := c.Param("name")
	if !slices.Contains(*m.forges.Load(), name) {
		name = "" // Otherwise anyone could create any number of series.
	}
	m.deliveries.WithLabelValues(name, strconv.Itoa(c.Writer.Status())).Inc()
	m.deliveryTime.Observe(time.Since(began).Seconds())
}

// Planned counts a finished plan, and the time since it was asked for.
func (m *Metrics) Planned(p *record.Plan, asked time.Time) {
	outcome := record.Succeeded
	if p.Review == nil {
		outcome = record.Failed
	}
	m.plans.WithLabelValues(string(outcome)).Inc()
	m.planTime.Observe(max(p.Made.Sub(asked), 0).Seconds())
}

// RunEnded counts a run's last phase. A run with an unknown outcome is counted again when its outcome is found.
func (m *Metrics) RunEnded(run *record.Run) {
	m.runs.WithLabelValues(string(run.Phase)).Inc()
	if !run.Started.IsZero() && run.Phase != record.Unknown {
		m.runTime.Observe(max(run.Ended.Sub(run.Started), 0).Seconds())
	}
}

// DestructiveFailure counts an apply that went wrong after a destructive step began.
func (m *Metrics) DestructiveFailure() { m.destructive.Inc() }

// EffectFailed counts a failed attempt to deliver an effect.
func (m *Metrics) EffectFailed(want record.Want) {
	kind := "other"
	switch {
	case want.Summary != nil || want.Reply != nil || want.Lines != "":
		kind = "comment"
	case want.Statuses != nil:
		kind = "status"
	case want.ForTicketSystem():
		kind = "ticket"
	case want.Chat != nil:
		kind = "chat"
	}
	m.effects.WithLabelValues(kind).Inc()
}

// Polled records the time at which a Git host answered a poll.
func (m *Metrics) Polled(forgeName string) { m.lastPoll.WithLabelValues(forgeName).SetToCurrentTime() }
