package bot

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/rules"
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

func TestTheLedgerOutlastsRedaction(t *testing.T) {
	dir := t.TempDir()
	p := &record.Plan{Review: &rules.Review{Changes: []plan.Change{{Address: "vm.CANARY-name", Action: plan.Create}}}}
	line := `{"type":"apply_complete","hook":{"resource":{"addr":"vm.CANARY-name"},"action":"create"}}` + "\n"
	must(t, os.WriteFile(engine.LogPath(dir), []byte(line), 0o600))
	first, err := finalLedger(dir, p, engine.Exit{}, nil)
	must(t, err)
	must(t, keepLedger(dir, first))

	// Without the plan's secrets, those of the configuration are still taken out.
	(&Bot{opts: Options{Secrets: redact.New("CANARY-name")}}).scrub(dir, nil)
	log, err := os.ReadFile(engine.LogPath(dir))
	must(t, err)
	if strings.Contains(string(log), "CANARY") || !strings.Contains(string(log), "apply_complete") {
		t.Errorf("the log is %s", log)
	}
	again, err := finalLedger(dir, p, engine.Exit{}, nil)
	if err != nil || first.Entries[0].Status != plan.Done || !reflect.DeepEqual(first, again) {
		t.Errorf("the ledger was %+v, and is %+v, %v", first, again, err)
	}
}

func TestAFailedFetchIsAwaitedUntilItLasts(t *testing.T) {
	err := fmt.Errorf("%w: %w", errFetch, retry.Final(os.ErrNotExist))
	for failures, want := range map[int]bool{0: true, patience: true, lastingFailures: false} {
		if got := (task{Task: queue.Task{Failures: failures}}).awaitsFetch(err); got != want {
			t.Errorf("after %d failures, awaitsFetch = %t", failures, got)
		}
	}
}
