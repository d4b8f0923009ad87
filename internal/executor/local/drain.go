package local

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Applying reports whether an engine is at work on an apply, whichever process has started it.
func (h *Host) Applying() bool { return len(h.runningApplies()) > 0 }

// Interrupt tells each running engine to save its state and exit, for a shutdown.
func (h *Host) Interrupt() (err error) {
	for _, dir := range h.runningApplies() {
		err = errors.Join(err, engine.Stop(dir, string(record.StoppedByShutdown)))
	}
	return err
}

func (h *Host) runningApplies() []string {
	entries, _ := os.ReadDir(h.runsDir()) // Without the folder there is none.
	var dirs []string
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(h.runsDir(), entry.Name()))
	}
	return sets.Filter(dirs, engine.Running)
}
