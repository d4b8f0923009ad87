package bot

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

type idleHost struct{ executor.Host }

func (idleHost) ID() string                             { return "host" }
func (idleHost) Prune(context.Context, time.Time) error { return nil }

func TestAFirstStartCountsEvenWhenItIsStoppedAtOnce(t *testing.T) {
	s := memory.New()
	b, err := New(Options{
		Setup: Setup{Config: &config.Server{Lease: time.Minute, ParallelPlans: 1}, Host: idleHost{}}, Store: s,
		Marks: upkeep.MarkFile(filepath.Join(t.TempDir(), "mark")), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	b.Run(stopped)
	installation, err := record.View(t.Context(), s, (*record.Tx).Installation)
	if err != nil || installation.ID == "" {
		t.Errorf("the store has the installation %+v: %v", installation, err)
	}
}
