package bot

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
	"github.com/planwarden/planwarden/internal/support/retry"
)

func (b *Bot) runsDir() string { return filepath.Join(b.opts.Config.DataDir, "runs") }

// probeSize is less than any plan needs, and more than a full disk frees by chance.
const probeSize = 256 << 10

// CheckDisk fails when data_dir cannot be written, so that this replica can neither plan nor apply.
func (b *Bot) CheckDisk() error {
	path := filepath.Join(b.opts.Config.DataDir, "probe")
	if err := os.WriteFile(path, make([]byte, probeSize), 0o600); err != nil {
		// Anyone can read this at /readyz, so it names no path.
		return fmt.Errorf("write to data_dir: %w", cmp.Or(errors.Unwrap(err), err))
	}
	_ = os.Remove(path) // Another probe may have been first.
	return nil
}

// pruneDaily removes the folders of old applies, now and then once a day.
func (b *Bot) pruneDaily(ctx context.Context) {
	for {
		if err := pruneRuns(ctx, b.runsDir(), time.Now().Add(-b.opts.Config.Limits.Keep())); err != nil {
			b.opts.Log.Warn("cannot remove the logs of old applies", "error", err)
		}
		if !retry.Sleep(ctx, 24*time.Hour) {
			return
		}
	}
}

// pruneRuns removes the applies' folders that last changed before a time, and are no longer needed.
func pruneRuns(ctx context.Context, runs string, before time.Time) error {
	entries, err := os.ReadDir(runs)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := filepath.Join(runs, entry.Name())
		if info, statErr := entry.Info(); statErr == nil && info.IsDir() && info.ModTime().Before(before) && !runNeeded(ctx, dir) {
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

// tidyIfOver is dropCheckouts, if the request is over.
func (s *scope) tidyIfOver(ctx context.Context) {
	if over, err := read(ctx, s, change.over); over && err == nil {
		s.dropCheckouts(ctx)
	}
}

// dropCheckouts frees the disk of a request that is over. Whatever needs its
// commits later fetches them again.
func (s *scope) dropCheckouts(ctx context.Context) {
	s.warnUnremoved(s.planner.Drop(s.ref.Key()))
	remote, err := s.forge.Remote(ctx, s.path, s.ref.Number)
	if err == nil {
		err = s.mirror.Forget(ctx, remote.HeadRef)
	}
	if err != nil {
		s.log.Warn("cannot drop a request's commits from the mirror", "error", err)
	}
}

func (s *scope) warnUnremoved(err error) {
	if err != nil {
		s.log.Warn("cannot remove a checkout", "error", err)
	}
}
