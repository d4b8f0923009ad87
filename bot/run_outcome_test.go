package bot

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/metrics"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/rules"
)

// started returns an open request whose run 5 has begun to apply a plan of a kind to the root "web".
func started(t *testing.T, kind record.PlanKind, wishes record.Wishes) *scope {
	db, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	log := slog.New(slog.DiscardHandler)
	s := &scope{
		Bot: &Bot{opts: Options{Config: &config.Server{}, Store: db, Secrets: redact.New(), Metrics: metrics.New(metrics.Options{})}, workers: queue.NewPool(db, time.Minute, log)},
		ref: record.Ref{Forge: "gitlab", Repo: "infra", Number: 1}, forge: dialectOnly{}, log: log,
	}
	s.do(t, func(c change) {
		c.tx.AddPlan(&record.Plan{ID: "p", Kind: kind, Root: "web", Locks: []string{"state:web"}, Review: &rules.Review{}}, nil)
		c.request.Ref, c.request.Facts = c.ref, forge.Request{State: forge.Open, Head: "head"}
		c.request.Roots = []*record.Root{{Path: "web", Plan: "p", Inputs: "inputs", Busy: 5, Wishes: wishes}}
		c.enqueue(record.Run{ID: 5, Head: "head", Source: record.Source{Tip: "tip", Head: "head"}, Steps: []*record.Step{{Root: "web", Plan: "p", Kind: kind}}})
		c.run(5).Phase, c.request.LastRun = record.Started, 5
		c.line(c.run(5), []string{"state:web"})
		c.beginStep(c.position(c.run(5).Key()))
	})
	return s
}

func (s *scope) do(t *testing.T, do func(change)) {
	t.Helper()
	must(t, s.commit(t.Context(), func(c change) error { do(c); return nil }))
}

func (c change) endStep(phase record.Phase) {
	c.run(5).Steps[0].Phase = phase
	c.conclude(c.run(5))
}

func TestAForgetOutlastsOnlyAFailure(t *testing.T) {
	for phase, want := range map[record.Phase]int{record.Failed: 1, record.Interrupted: 1, record.Succeeded: 0} {
		s := started(t, record.Change, record.Wishes{Replace: []string{"a.a"}, Forget: []address.Forget{{Address: "a.b"}}, Import: []record.Import{{Address: "a.c"}}})
		s.do(t, func(c change) {
			c.endStep(phase)
			if w := c.request.Root("web").Wishes; len(w.Replace)+len(w.Import) > 0 || len(w.Forget) != want {
				t.Errorf("%s left %+v", phase, w)
			}
		})
	}
}

func TestARollbackNeitherVouchesForTheHeadNorMergesIt(t *testing.T) {
	for kind, applies := range map[record.PlanKind]bool{record.Change: true, record.Rollback: false} {
		started(t, kind, record.Wishes{}).do(t, func(c change) {
			if from := c.request.AppliedFrom["web"]; (from.Head != "") != applies {
				t.Errorf("after a %s, a repair would run %+v", kind, from)
			}
			if c.endStep(record.Succeeded); c.view().Complete() != applies {
				t.Errorf("after a %s, complete is %t", kind, !applies)
			}
		})
	}
}

func TestAnEmptyPlanOnAnUnsavedStateFreesNothing(t *testing.T) {
	started(t, record.Change, record.Wishes{}).do(t, func(c change) {
		c.run(5).Steps[0].ErroredState = "errored.tfstate"
		c.endStep(record.Failed)
		root := c.request.Root("web")
		root.Inputs, root.Head, root.Rollback = "inputs", "head", 6
		if c.settleRollbacks(); len(c.request.Holds) != 1 || len(c.view().Unapplied()) != 1 {
			t.Errorf("it holds %q, and has %d roots unapplied", c.request.Holds, len(c.view().Unapplied()))
		}
		c.request.Facts.State = forge.Merged
		for _, root.Unsaved = range []bool{true, false} {
			c.noteUnsaved()
			if c.releaseEnded(false); c.tx.Lock("state:web").Stops(c.ref.With(2)) != root.Unsaved {
				t.Errorf("merged, unsaved: %t, and it holds %q", root.Unsaved, c.request.Holds)
			}
		}
	})
}

func TestAnOutcomeLearntAfterItsReleaseOutdatesThePlans(t *testing.T) {
	started(t, record.Change, record.Wishes{}).do(t, func(c change) {
		run := c.run(5)
		c.takeOver(run)
		c.request.LastRun = 0 // As if another root was applied since.
		if c.cancelOrder(order{comment: forge.Comment{ID: 6, Author: forge.User{Login: "operator"}}}); !run.Cancelled() {
			t.Error("the /cancel did not reach the run")
		}
		if reply := c.effect(replyEffect(6)).Want.Comment; reply == nil || !strings.Contains(reply.Body, "may still be running") {
			t.Errorf("the /cancel got %+v", reply)
		}
		c.letGo("operator")
		root, lock := c.request.Root("web"), c.tx.Lock("state:web")
		root.Inputs, lock.Changed, run.Steps[0].ErroredState = "planned since", time.Time{}, "errored.tfstate"
		if c.learnLate(c.position(run.Key())); root.Inputs != "" || !root.Unsaved || lock.Changed.IsZero() || lock.Holder != nil {
			t.Errorf("got %+v and %+v", root, lock)
		}
	})
}

func TestACancelWhileARootIsStagedStartsNoEngine(t *testing.T) {
	st := &stage{scope: started(t, record.Change, record.Wishes{})}
	st.do(t, func(c change) { c.run(5).Steps[0].Phase = record.Queued })
	at, err := read(t.Context(), st.scope, func(c change) position { return c.position(c.run(5).Key()) })
	must(t, err)
	st.do(t, func(c change) { c.run(5).CancelledBy.Login = "operator" })
	if err := st.move(t.Context(), at, change.beginStep); !errors.Is(err, errOvertaken) {
		t.Errorf("got %v", err)
	}
}

func TestReleaseTakesAnUnservedRunOutOfLine(t *testing.T) {
	s := started(t, record.Change, record.Wishes{})
	if refusal, err := s.Release(t.Context(), s.ref, "admin"); err != nil || !strings.Contains(refusal, "serve its repository again") {
		t.Fatalf("got %q, %v", refusal, err)
	}
	s.do(t, func(c change) { c.run(5).Phase = record.Queued })
	if refusal, err := s.Release(t.Context(), s.ref, "admin"); err != nil || refusal != "" {
		t.Fatalf("got %q, %v", refusal, err)
	}
	s.do(t, func(c change) {
		if lock := c.tx.Lock("state:web"); len(lock.Line) > 0 || lock.Holder != nil || c.run(5).Phase != record.Cancelled {
			t.Errorf("got %+v, and the run is %s", lock, c.run(5).Phase)
		}
	})
}

func TestADestroyDoesNotStandForCodeThatStays(t *testing.T) {
	started(t, record.Destroy, record.Wishes{}).do(t, func(c change) {
		c.endStep(record.Succeeded)
		root := c.request.Root("web")
		root.Destroy = true
		for _, want := range []struct {
			applied, gone, merges bool
			status                forge.StatusState
		}{{true, true, true, forge.Success}, {true, false, false, forge.Success}, {false, false, false, forge.Pending}} {
			root.Applied, root.Gone = want.applied, want.gone
			if view := c.view(); view.Complete() != want.merges || message.Statuses(view)[0].State != want.status {
				t.Errorf("want %+v, got complete: %t and %+v", want, view.Complete(), message.Statuses(view)[0])
			}
		}
	})
}
