package main

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// onLog returns a logger that calls do for each message that holds a text.
func onLog(text string, do func()) *slog.Logger {
	return slog.New(slog.NewTextHandler(writerFunc(func(line []byte) {
		if strings.Contains(string(line), text) {
			do()
		}
	}), nil))
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func TestOnlyAMoveWaitsForARedisThatIsDown(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server := redis.Start(t)
	server.Stop()
	cfg := &config.Server{DataDir: t.TempDir(), RedisURL: server.URL()}
	s, err := openStore(cfg)
	must(err)
	defer func() { _ = s.Close() }()
	must(prepareStore(t.Context(), cfg, s, onLog("waiting", func() { t.Fatal("it waited with nothing to move") })))

	embedded, err := store.OpenEmbedded(cfg.StoreFile())
	must(err)
	must(embedded.Commit(t.Context(), store.Change{Put: map[string][]byte{"hold": []byte("kept")}}))
	must(embedded.Close())

	// Going on after a signal would write to Redis, which then could not take the move.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if prepareStore(ctx, cfg, s, onLog("waiting", stop)) == nil {
		t.Fatal("the start went on without the move")
	}

	must(prepareStore(t.Context(), cfg, s, onLog("waiting", server.Restart)))
	if record, err := s.Get(t.Context(), "hold"); err != nil || string(record.Value) != "kept" {
		t.Errorf("Get = %+v, %v", record, err)
	}
}
