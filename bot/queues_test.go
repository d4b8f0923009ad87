package bot

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
)

func TestAFirstStartCountsEvenWhenItIsStoppedAtOnce(t *testing.T) {
	s, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	b := &Bot{opts: Options{Store: s}, born: time.Now(), workers: queue.NewPool(s, time.Second, nil)}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	err = b.resume(stopped)
	if since, _ := record.View(t.Context(), s, func(tx *record.Tx) time.Time { return tx.Installation().Since() }); since.IsZero() {
		t.Fatalf("the start was not noted: %v", err)
	}
}
