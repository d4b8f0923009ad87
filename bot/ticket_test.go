package bot

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/ticket"
	"github.com/planwarden/planwarden/rules"
)

func TestAskingAboutATicketSlowsAndStops(t *testing.T) {
	const day = 24 * time.Hour
	for age, want := range map[time.Duration]time.Duration{0: 5 * time.Minute, 20 * time.Hour: time.Hour, 89 * day: 6 * time.Hour, 91 * day: 0} {
		if got := nextAsking(age, 5*time.Minute); got != want {
			t.Errorf("at %s: got %s, want %s", age, got, want)
		}
	}
}

func TestWhichRunsAnIncidentFollows(t *testing.T) {
	ours := record.Ref{Forge: "gitlab", Repo: "infra", Number: 1}
	on := func(root string, phase record.Phase) []*record.Step {
		return []*record.Step{{Root: root, Phase: phase}}
	}
	for name, c := range map[string]struct {
		run  record.Run
		want bool
	}{
		"its request, on any root":      {record.Run{Ref: ours, Steps: on("dns", record.Failed)}, true},
		"another on its root":           {record.Run{Ref: ours.With(2), Steps: on("web", record.Succeeded)}, true},
		"another's repair of its root":  {record.Run{Ref: ours.With(2), Repair: &record.Repair{Root: "web"}}, true},
		"another on another root":       {record.Run{Ref: ours.With(2), Steps: on("dns", record.Succeeded)}, false},
		"another that never reached it": {record.Run{Ref: ours.With(2), Steps: on("web", record.Queued)}, false},
	} {
		for _, kind := range []ticket.Kind{ticket.Incident, ticket.Review} {
			k := record.Case{Ref: ours, Kind: kind, Roots: []string{"web"}}
			if got := k.Follows(&c.run); got != (c.want && kind == ticket.Incident) {
				t.Errorf("%s, %s: got %v", kind, name, got)
			}
		}
	}
}

func TestEachNamedGuestIsLinkedOnce(t *testing.T) {
	p := &record.Plan{Review: &rules.Review{Changes: []plan.Change{
		{Guest: &plan.Guest{Name: "web01"}, Destructive: true}, {Guest: &plan.Guest{Name: "db01"}},
		{Guest: &plan.Guest{}, Destructive: true}, {Destructive: true},
	}}}
	var k record.Case
	for _, p := range []*record.Plan{p, p, nil, {}} {
		linkGuests(&k, p, func(c plan.Change) bool { return c.Destructive })
	}
	if !slices.Equal(k.Unlinked, []string{"web01"}) {
		t.Errorf("got %q", k.Unlinked)
	}
}

// dialectOnly is a forge that is never called.
type dialectOnly struct{ forge.Forge }

func (dialectOnly) Dialect() forge.Dialect {
	return forge.Dialect{Noun: "merge request", Sigil: "!", CommentLimit: 10_000}
}

func TestATicketFromItsOpeningUntilItIsSeenResolved(t *testing.T) {
	ctx, site, log := t.Context(), itop.New(t), slog.New(slog.DiscardHandler)
	site.UseSimpleModel()
	db, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	defer func() { _ = db.Close() }()
	s := &scope{
		Bot: &Bot{opts: Options{Config: &config.Server{Poll: time.Minute}, Store: db, Secrets: redact.New()}, workers: queue.NewPool(db, time.Minute, log)},
		ref: record.Ref{Forge: "gitlab", Repo: "infra", Number: 1}, forge: dialectOnly{}, log: log,
		repo: config.Repo{ITop: &config.ITop{URL: site.URL(), Token: itop.Token, Org: itop.Org}},
	}
	turn := func(work func(context.Context, task) (time.Duration, error), name string) (time.Duration, error) {
		return work(ctx, task{Task: queue.Task{Key: s.key(name)}, name: name})
	}
	wantOpen := func(n int) {
		t.Helper()
		if open, err := record.OpenTickets(ctx, db); len(open) != n || err != nil {
			t.Fatalf("want %d open tickets, got %+v, %v", n, open, err)
		}
	}

	must(t, s.commit(ctx, func(c change) error {
		failed := c.run(5)
		*failed = record.Run{Ref: s.ref, ID: 5, Phase: record.Failed, Steps: []*record.Step{{Root: "web", Plan: "p", Phase: record.Failed}}}
		review, ledger := &rules.Review{}, &failed.Steps[0].Ledger
		for name, status := range map[string]plan.Status{"VM1": plan.Failed, "VM2": plan.NotStarted, "unlisted": plan.Done} {
			review.Changes = append(review.Changes, plan.Change{Address: name, Destructive: true, Guest: &plan.Guest{Name: name}})
			ledger.Entries = append(ledger.Entries, plan.Entry{Address: name, Destructive: true, Status: status})
		}
		c.tx.AddPlan(&record.Plan{ID: "p", Review: review}, nil)
		c.openIncident(failed)
		for range 2 {
			c.logRun(failed)
			for i, phase := range []record.Phase{record.Refused, record.Failed, record.Succeeded} {
				c.logRun(&record.Run{Ref: s.ref.With(2), ID: int64(i), Phase: phase, Repair: &record.Repair{Command: "force-unlock", Root: "web"}})
			}
		}
		return nil
	}))
	_, err = turn(s.wakeCase, "5")
	must(t, err)
	wantOpen(0)
	_, err = turn(s.wakeEffect, "ticket:5")
	must(t, err)
	wantOpen(1)

	site.LoseNextReply()
	if _, err := turn(s.wakeCase, "5"); err == nil {
		t.Fatal("a lost reply is not tried again")
	}
	if again, err := turn(s.wakeCase, "5"); again != time.Minute || err != nil {
		t.Fatalf("got %s, %v", again, err)
	}
	got := site.Tickets()[0]
	if len(got.Log) != 2 || !strings.Contains(got.Log[0], "Outcome: failed") || !strings.Contains(got.Log[1], "Outcome: succeeded") || !slices.Equal(got.Machines, []string{"VM1"}) {
		t.Errorf("got the log %q and the machines %q", got.Log, got.Machines)
	}

	site.Resolve(got.Ref)
	if again, err := turn(s.wakeCase, "5"); again != 0 || err != nil {
		t.Fatalf("got %s, %v", again, err)
	}
	wantOpen(0)
}
