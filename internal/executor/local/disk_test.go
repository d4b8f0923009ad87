package local

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOldRunsArePruned(t *testing.T) {
	runs, old := t.TempDir(), time.Now().Add(-config.DefaultLimits.Keep()-time.Hour)
	for name, files := range map[string][]string{
		"done":    {"started", ledgerFile},
		"errored": {"started", ledgerFile, "errored.tfstate"},
		"recent":  {"started", ledgerFile},
		"running": {"runner.lock"},
		"unread":  {"started"},
	} {
		dir := filepath.Join(runs, name)
		must(t, os.Mkdir(dir, 0o700))
		for _, file := range files {
			must(t, os.WriteFile(filepath.Join(dir, file), []byte("{}"), 0o600))
		}
		if name != "recent" {
			must(t, os.Chtimes(dir, old, old))
		}
	}
	lock, err := os.Open(filepath.Join(runs, "running", "runner.lock"))
	must(t, err)
	defer func() { _ = lock.Close() }()
	must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	must(t, pruneRuns(t.Context(), runs, time.Now().Add(-config.DefaultLimits.Keep())))
	left, err := os.ReadDir(runs)
	must(t, err)
	if got := fmt.Sprint(left); got != "[d errored/ d recent/ d running/ d unread/]" {
		t.Errorf("left %s", got)
	}
}
