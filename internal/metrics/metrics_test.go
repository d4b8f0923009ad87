package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/rules"
)

var (
	ref = record.Ref{Forge: "gitlab", Repo: "canary/repo", Number: 1}
)

func watching(t *testing.T) (*Metrics, store.Store) {
	s, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	m := New(Options{Version: "1.2.3", Settings: Settings{Forges: []string{"gitlab"}, Poll: time.Minute}})
	m.Watch(s, slog.New(slog.DiscardHandler))
	return m, s
}

func update(t *testing.T, s store.Store, change func(*record.Tx)) {
	t.Helper()
	if _, err := record.Update(context.Background(), s, func(tx *record.Tx) error {
		change(tx)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

// scrape fails unless the page has these samples, without their common prefix, and names nothing.
func scrape(t *testing.T, m *Metrics, samples ...string) string {
	t.Helper()
	answer := httptest.NewRecorder()
	m.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	page := answer.Body.String()
	if answer.Code != http.StatusOK || strings.Contains(page, "canary") {
		t.Fatalf("got status %d and:\n%s", answer.Code, page)
	}
	for _, sample := range samples {
		if !strings.Contains(page, "\nplanwarden_"+sample+"\n") {
			t.Errorf("%s is missing", sample)
		}
	}
	return page
}

func TestEventsAreCounted(t *testing.T) {
	m, _ := watching(t)
	scrape(t, m, "destructive_failures_total 0", `runs_total{phase="failed"} 0`, `effect_failures_total{kind="chat"} 0`,
		`deliveries_total{code="401",forge="gitlab"} 0`, `last_sweep_timestamp_seconds{forge="gitlab"} 0`)

	now := time.Now()
	m.Planned(&record.Plan{Root: "canary", Made: now, Review: &rules.Review{}}, now.Add(-2*time.Second))
	m.Planned(&record.Plan{Made: now}, now.Add(time.Hour)) // Another replica's clock is ahead.
	m.RunEnded(&record.Run{Ref: ref, Phase: record.Refused, Ended: now})
	m.RunEnded(&record.Run{Phase: record.Unknown, Started: now.Add(-time.Minute), Ended: now})
	m.RunEnded(&record.Run{Phase: record.Failed, Started: now.Add(-time.Minute), Ended: now})
	m.DestructiveFailure()
	m.EffectFailed(record.Want{Ticket: &record.TicketWork{}})
	m.EffectFailed(record.Want{Merge: "canary"})
	m.Polled("gitlab")
	page := scrape(t, m, `plans_total{outcome="succeeded"} 1`, `plans_total{outcome="failed"} 1`,
		"plan_duration_seconds_sum 2",
		`runs_total{phase="refused"} 1`, `runs_total{phase="unknown"} 1`, "run_duration_seconds_sum 60",
		"destructive_failures_total 1",
		`effect_failures_total{kind="ticket"} 1`, `effect_failures_total{kind="other"} 1`,
		`build_info{version="1.2.3"} 1`, "sweep_interval_seconds 60")
	if strings.Contains(page, `seconds{forge="gitlab"} 0`) {
		t.Error("the poll was not noted")
	}
}

func TestAStrangerMakesNoSeries(t *testing.T) {
	m, _ := watching(t)
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.POST("/webhooks/:name", m.Deliveries, func(c *gin.Context) { c.Status(http.StatusUnauthorized) })
	for _, name := range []string{"gitlab", "canary1", "canary2"} {
		router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/webhooks/"+name, nil))
	}
	scrape(t, m, `deliveries_total{code="401",forge="gitlab"} 1`, `deliveries_total{code="401",forge=""} 2`,
		"delivery_duration_seconds_count 3")
}

func TestGaugesCountWhatIsUnfinished(t *testing.T) {
	m, s := watching(t)
	now := time.Now()
	update(t, s, func(tx *record.Tx) {
		tx.Run("started").Phase, tx.Run("in line").Phase, tx.Run("early").Phase, tx.Run("over").Phase = record.Started,
			record.Queued, record.Queued, record.Failed
		*tx.Lock(record.RootLock(ref, "a")) = record.Lock{
			Queue: []string{"started", "in line"}, State: record.LockApplying, Holder: ref,
		}
		*tx.Lock(record.StateLock("a")) = record.Lock{
			Queue: []string{"started"}, State: record.LockApplying, Holder: ref,
		}
		tx.Lock(record.RootLock(ref, "b")).Become(record.LockUnknown, ref)
		tx.Lock(record.RootLock(ref, "c")).Changed = now
		*tx.Effect("ticket") = record.Effect{Want: record.Want{Ticket: &record.TicketWork{}}, Revision: 1}
		tx.Effect("comment").Revision = 1
		*tx.Effect("delivered") = record.Effect{Revision: 1, Done: 1}
		for _, key := range []string{"early", "in line", "over"} {
			tx.Wake(lifecycle.RunQueue, key)
		}
		for _, key := range []string{"ticket", "comment", "delivered"} {
			tx.Wake(lifecycle.OutboxQueue, key)
		}
		tx.Drift(ref).Roots = []record.DriftedRoot{{Path: "canary"}, {Path: "b"}, {Path: "c", Failed: true}}
		*tx.Drift(record.Ref{Forge: ref.Forge, Repo: "unreached"}) = record.Drift{Clean: 3, Trouble: "HTTP 502"}
		*tx.Freezes() = []record.Freeze{{Match: "canary/**"}, {Until: now.Add(time.Hour)}, {Until: now.Add(-time.Hour)}}
		tx.AddTicket(record.Ticket{Ref: ref, ID: 1, Opened: now})
		tx.AddTicket(record.Ticket{Ref: ref, ID: 2})
	})
	scrape(t, m, "store_up 1", "running_applies 1", "waiting_applies 2", "held_roots 2", "unknown_outcomes 1",
		"undelivered_effects 2",
		"undelivered_tickets 1", "open_tickets 1", "drifted_roots 2", "unchecked_roots 4", "freezes 2")
}

func TestGaugesCountLossesOnceAndGiveTheFirstTokenToExpire(t *testing.T) {
	m, s := watching(t)
	update(t, s, func(tx *record.Tx) {
		lock := record.Lock{
			Missing: []record.Missing{{Address: "canary.a"}, {Address: "canary.b"}},
			Unsaved: []record.UnsavedState{{Ref: ref}}, Queue: []string{"restore"},
		}
		*tx.Lock(record.RootLock(ref, "a")) = lock
		*tx.Lock(record.StateLock("a")) = lock
		*tx.Run("restore") = record.Run{Phase: record.Preparing, Started: time.Now(), Restore: &record.Restore{}}
		*tx.TokenExpiries() = []record.TokenExpiry{
			{Forge: "gitlab", Setting: "forges.gitlab.token", At: time.Unix(900, 0)},
			{Forge: "gitlab", Setting: "state_token", Customer: "canary/**", At: time.Unix(500, 0)},
		}
	})
	scrape(t, m, "missing_resources 2", "unsaved_states 1", "running_applies 1", "waiting_applies 0",
		`token_expiry_timestamp_seconds{forge="gitlab"} 500`)
}

func TestOnlyAConfiguredAgentCountsAsOffline(t *testing.T) {
	m, s := watching(t)
	m.Configure(Settings{Agents: []string{"canary-offline", "canary-online"}})
	update(t, s, func(tx *record.Tx) {
		tx.Agent("canary-offline").Offline = time.Now()
		tx.Agent("canary-retired").Offline = time.Now()
	})
	scrape(t, m, "offline_agents 1")
}

func TestAScheduledApplyIsNotWaitingAndAnUnopenedChangeIsUndelivered(t *testing.T) {
	m, s := watching(t)
	update(t, s, func(tx *record.Tx) {
		*tx.Run("saturday") = record.Run{Phase: record.Queued, Schedule: &record.Schedule{Head: "abc"}}
		*tx.Run("due") = record.Run{Phase: record.Queued, Schedule: &record.Schedule{Head: "abc", Opened: time.Now()}}
		tx.WakeAt(lifecycle.RunQueue, "saturday", time.Now().Add(time.Hour))
		tx.Wake(lifecycle.RunQueue, "due")
		tx.Change(ref, 2).Opened = time.Now()
		for _, id := range []int64{1, 2} {
			key := ref.Child(record.ChangeEffect(id))
			*tx.Effect(key) = record.Effect{Want: record.Want{Change: id}, Revision: 1}
			tx.Wake(lifecycle.OutboxQueue, key)
		}
	})
	scrape(t, m, "scheduled_applies 1", "waiting_applies 1", "undelivered_effects 2", "undelivered_tickets 1")
}

func TestATicketCountsWhileAWorkerTriesIt(t *testing.T) {
	_, s := watching(t)
	var last snapshot
	want := func(tickets int) {
		t.Helper()
		var err error
		if last, err = takeSnapshot(t.Context(), s, nil, last); err != nil || last.undeliveredTickets != tickets {
			t.Fatalf("got %d undelivered tickets (%v), want %d", last.undeliveredTickets, err, tickets)
		}
	}
	update(t, s, func(tx *record.Tx) {
		*tx.Effect("ticket") = record.Effect{Want: record.Want{Ticket: &record.TicketWork{}}, Revision: 1}
		tx.Wake(lifecycle.OutboxQueue, "ticket")
	})
	want(1)
	if _, ok, err := s.Claim(t.Context(), lifecycle.OutboxQueue, time.Hour); !ok {
		t.Fatal("nothing to claim:", err)
	}
	want(1)
	update(t, s, func(tx *record.Tx) { tx.Effect("ticket").Done = 1 })
	want(0)
}

func TestACensusServesForAWhileAndThenALostStoreGivesNoCounts(t *testing.T) {
	_, s := watching(t)
	m := New(Options{})
	g := &gauges{store: s, agents: &m.agents, log: slog.New(slog.DiscardHandler)}
	m.registry.MustRegister(g)
	scrape(t, m, "store_up 1")
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	g.taken = time.Now()
	scrape(t, m, "store_up 1", "held_roots 0")
	g.taken = time.Now().Add(-cacheTime)
	if page := scrape(t, m, "store_up 0"); strings.Contains(page, "held_roots") {
		t.Error("a count was sent that could not be read")
	}
}

func TestTheAlertsAndTheManualNameWhatExists(t *testing.T) {
	m, s := watching(t)
	update(t, s, func(tx *record.Tx) { *tx.TokenExpiries() = []record.TokenExpiry{{Forge: "gitlab", At: time.Now()}} })
	page := scrape(t, m)
	read := func(path string) string {
		data, err := os.ReadFile(filepath.Join("..", "..", path))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	manual, alerts := read("docs/monitoring.md"), read("deploy/prometheus/alerts.yaml")
	for _, name := range regexp.MustCompile(`planwarden_\w+`).FindAllString(manual+alerts, -1) {
		if !strings.Contains(page, "\n"+name) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, match := range regexp.MustCompile(`(?:# TYPE|- alert:) (\w+)`).FindAllStringSubmatch(page+alerts, -1) {
		if name := match[1]; !strings.HasPrefix(name, "planwarden_process_") &&
			!strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/monitoring.md lacks %s", name)
		}
	}
}
