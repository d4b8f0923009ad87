package upkeep

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/recovery"
	"github.com/planwarden/planwarden/internal/support/atomicfile"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// guardInterval is how often the store is checked against the mark.
const guardInterval = time.Second

// Marks keeps a replica's mark outside the store. The mark is the last value of the store's counter that the replica
// saw, so a store with a lower counter has lost records.
type Marks interface {
	// Load returns the zero mark if none was saved.
	Load() (record.Mark, error)
	Save(record.Mark) error
}

// MarkFile is the path of a file that keeps the mark.
type MarkFile string

// Load implements Marks.
func (path MarkFile) Load() (mark record.Mark, err error) {
	data, err := os.ReadFile(string(path))
	if errors.Is(err, fs.ErrNotExist) {
		return mark, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &mark)
	}
	if err != nil {
		return mark, fmt.Errorf("reading %s: %w; if you are sure that the store has lost no records, delete that file",
			path, err)
	}
	return mark, nil
}

// Save implements Marks.
func (path MarkFile) Save(mark record.Mark) error {
	data, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return atomicfile.Write(string(path), data, 0o600)
}

// Guard notices a store that has lost records.
type Guard struct {
	marks Marks
	// changed is true when something may have been committed since the counter was last raised.
	changed atomic.Bool

	mu   sync.Mutex
	mark record.Mark
}

// NewGuard returns a Guard with the mark of the replica's last process.
func NewGuard(marks Marks) (*Guard, error) {
	mark, err := marks.Load()
	mark.Replica = cmp.Or(mark.Replica, rand.Text())
	return &Guard{marks: marks, mark: mark}, err
}

// Mark returns the newest mark that this replica has seen.
func (g *Guard) Mark() record.Mark {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mark
}

// NoteCommit makes the next check raise the counter.
func (g *Guard) NoteCommit() { g.changed.Store(true) }

// Watch checks the store until ctx ends.
func (g *Guard) Watch(ctx context.Context, s *lifecycle.Service) {
	for retry.Sleep(ctx, guardInterval) {
		// The queues already log a store that is down.
		_ = g.Check(ctx, s)
	}
}

// Check verifies the store, and recovers from a loss.
func (g *Guard) Check(ctx context.Context, s *lifecycle.Service) error {
	return g.check(ctx, s, g.changed.Swap(false))
}

// Checkpoint is a Check that always raises the counter, so that the loss of any earlier commit is noticed.
func (g *Guard) Checkpoint(ctx context.Context, s *lifecycle.Service) error {
	return g.check(ctx, s, true)
}

func (g *Guard) check(ctx context.Context, s *lifecycle.Service, changed bool) error {
	// The guard's own commits are no reason to raise the counter again.
	quiet := *s
	quiet.Committed = func(...string) {}
	mark, lost, err := recovery.Verify(ctx, &quiet, changed)
	if lost && err == nil {
		s.Log.Error("the store has lost records: every apply is frozen", "remedy", recovery.Remedy)
	}
	if err != nil {
		g.changed.CompareAndSwap(false, changed)
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if newer := mark.ID != g.mark.ID || mark.Counter > g.mark.Counter; !newer {
		return nil
	}
	g.mark = mark
	if err := g.marks.Save(mark); err != nil {
		// The mark in memory still protects this process. A full disk must not stop work that needs no disk.
		s.Log.Warn("cannot save the store's mark", "error", err)
	}
	return nil
}
