package local

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

func TestALogIsReadOnceAndItsLedgerOutlastsRedaction(t *testing.T) {
	dir := t.TempDir()
	changes := []plan.Change{{Address: "vm.CANARY-name", Action: plan.Create}}
	line := `{"type":"apply_complete","hook":{"resource":{"addr":"vm.CANARY-name"},"action":"create"}}` + "\n"
	logs := newStepLogs(dir, changes, nil)
	for _, written := range []string{line[:30], line} {
		must(t, os.WriteFile(engine.LogPath(dir), []byte(written), 0o600))
		must(t, logs.readOn())
	}
	first := logs.final(engine.Exit{}).Ledger
	if logs.size != int64(len(line)) || first.Entries[0].Status != plan.Done {
		t.Fatalf("%d bytes of %d were read, and gave %+v", logs.size, len(line), first)
	}

	// Without the plan's secrets, those of the configuration are still taken out.
	must(t, logs.close(first, redact.New("CANARY-name")))
	log, err := os.ReadFile(engine.LogPath(dir))
	must(t, err)
	if strings.Contains(string(log), "CANARY") || !strings.Contains(string(log), "apply_complete") {
		t.Errorf("the log is %s", log)
	}
	restarted := newStepLogs(dir, changes, nil)
	must(t, restarted.readOn())
	if again := restarted.final(engine.Exit{}).Ledger; !reflect.DeepEqual(first, again) {
		t.Errorf("the ledger was %+v, and is %+v", first, again)
	}
}

func TestTheEngineAndTheRecordsAgreeOnWhyAnApplyIsStopped(t *testing.T) {
	for ours, engines := range map[record.StopReason]string{
		record.StoppedByCancel: engine.StoppedByCancel, record.StoppedByShutdown: engine.StoppedByShutdown,
		record.StoppedByTimeout: engine.StoppedByTimeout, record.StoppedByLog: engine.StoppedByLog,
	} {
		if string(ours) != engines {
			t.Errorf("%q is not %q", ours, engines)
		}
	}
}

func TestAColourCodeDoesNotKeepASecretInAHooksOutput(t *testing.T) {
	dir := t.TempDir()
	path := engine.HookLogPath(dir, "show")
	must(t, os.WriteFile(path, []byte("got CANARY\x1b[0m-value\n"), 0o600))
	logs := newStepLogs(dir, nil, redact.New("CANARY-value"))
	must(t, logs.readOn())
	ledger := logs.final(engine.Exit{Hook: "show"}).Ledger
	must(t, logs.close(ledger, nil))
	kept, err := os.ReadFile(path)
	must(t, err)
	for _, text := range []string{fmt.Sprint(ledger.Errors), string(kept)} {
		if !strings.Contains(text, "got (sensitive)") {
			t.Errorf("got %q", text)
		}
	}
}

func TestWarningsAreNotShownWithoutTheSavedPlan(t *testing.T) {
	dir := t.TempDir()
	line := `{"type":"diagnostic","diagnostic":{"severity":"warning","summary":"Weak","detail":"CANARY"}}` + "\n"
	must(t, os.WriteFile(engine.LogPath(dir), []byte(line), 0o600))
	logs := newStepLogs(dir, nil, nil)
	must(t, logs.readOn())
	shown := fmt.Sprint(logs.final(engine.Exit{}).Ledger.Warnings)
	if strings.Contains(shown, "CANARY") || !strings.Contains(shown, engine.LogPath(dir)) {
		t.Errorf("the warnings are %s", shown)
	}
}
