package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/planwarden/planwarden/internal/executor/engine"
)

func (h *Host) runsDir() string { return filepath.Join(h.opts.Config.DataDir, "runs") }

// probeSize is the size of the test file: less than any plan needs, and more than a full disk frees by chance.
const probeSize = 256 << 10

// CheckDisk implements executor.Host.
func (h *Host) CheckDisk() error {
	path := filepath.Join(h.opts.Config.DataDir, "probe")
	if err := os.WriteFile(path, make([]byte, probeSize), 0o600); err != nil {
		// Anyone can read this at /readyz, so it names no path.
		return fmt.Errorf("write to data_dir: %w", cmp.Or(errors.Unwrap(err), err))
	}
	_ = os.Remove(path) // A concurrent check may have removed it.
	return nil
}

// Prune implements executor.Host.
func (h *Host) Prune(ctx context.Context, before time.Time) error {
	return pruneRuns(ctx, h.runsDir(), before)
}

// pruneRuns removes the applies' folders that last changed before a time, and are no longer needed.
func pruneRuns(ctx context.Context, runs string, before time.Time) error {
	entries, err := os.ReadDir(runs)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := filepath.Join(runs, entry.Name())
		info, statErr := entry.Info()
		if statErr == nil && info.IsDir() && info.ModTime().Before(before) && !runNeeded(ctx, dir) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

// runNeeded reports whether the apply in dir is running, left a state that its
// backend lacks, or has an outcome that was not read yet.
func runNeeded(ctx context.Context, dir string) bool {
	if engine.Occupies(dir) || engine.ErroredState(dir) != "" {
		return true
	}
	_, read := keptLedger(dir)
	exit, err := engine.Await(ctx, dir)
	return err != nil || exit.Started && !read
}
