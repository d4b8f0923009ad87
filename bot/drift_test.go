package bot

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
)

// emptyForge has no repository.
type emptyForge struct{ dialectOnly }

func (emptyForge) DefaultBranch(context.Context, string) (string, error) {
	return "", forge.ErrNotFound
}

func TestDriftEndsWithItsRepository(t *testing.T) {
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	db, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	defer func() { _ = db.Close() }()
	cfg := &config.Server{Repos: []config.Repo{{Match: "deleted"}}, Drift: &config.Drift{Schedule: "@daily"}, Chat: []config.Chat{{Kind: config.Slack}}}
	b := &Bot{
		opts:    Options{Config: cfg, Store: db, Secrets: redact.New(), Log: log, Forges: map[string]forge.Forge{"gitlab": emptyForge{}}},
		workers: queue.NewPool(db, time.Minute, log), mirrors: git.New(t.TempDir(), ""),
	}
	refs := map[string]record.Ref{}
	must(t, b.update(ctx, func(tx *record.Tx) error {
		for _, path := range []string{"deleted", "unserved-and-due", "unserved"} {
			ref := tx.Identify("gitlab", forge.Repo{Path: path})
			*tx.Drift(ref) = record.Drift{Repo: ref, Roots: []record.DriftedRoot{{Path: "web"}}}
			*tx.DriftSchedule(ref) = record.DriftSchedule{Line: cfg.Drift.Line(), Due: time.Now().Add(-time.Hour)}
			refs[path] = ref
		}
		return nil
	}))
	check := func(path string, failures int) error {
		_, err := b.driftChecks().Work(ctx, queue.Task{Key: refs[path].Key(), Failures: failures})
		return err
	}
	wantLeft := func(n int) {
		t.Helper()
		if left, err := record.List[record.Drift](ctx, db, store.Span{Prefix: record.DriftPrefix}); len(left) != n || err != nil {
			t.Fatalf("want the drift of %d repositories, got %d, %v", n, len(left), err)
		}
	}

	must(t, check("unserved-and-due", 0))
	wantLeft(2)
	must(t, b.forgetUnservedDrift(ctx))
	if check("deleted", 0) == nil {
		t.Fatal("a first \"not found\" is believed")
	}
	wantLeft(1)
	must(t, check("deleted", lastingFailures))
	wantLeft(0)
	news, err := record.PendingNews(ctx, db, refs["deleted"])
	if err != nil || len(news) != 1 || !strings.Contains(news[0].Record.Want.Chat.Message.Title, "could not be checked") {
		t.Errorf("chat got %+v, %v", news, err)
	}
}
