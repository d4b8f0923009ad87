package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestASecretKeyIsHiddenAndStillFollowed(t *testing.T) {
	const first, second, public = `module.m["CANARY-one"].a.b["web"]`, `a.b["x-CANARY-two"]`, `a.b["web"]`
	read, err := plan.Read(strings.NewReader(corpus.Plan(
		corpus.Resource(first, "delete", "", `"module_address":`+corpus.Quote(`module.m["CANARY-one"]`)),
		corpus.Resource(second, "delete", "", `"previous_address":`+corpus.Quote(`a.c["CANARY-two"]`)),
		corpus.Resource(public, "delete", ""),
	)), plan.Options{Secrets: []string{"CANARY-one", "CANARY-two"}})
	if err != nil {
		t.Fatal(err)
	}
	for i, actual := range []string{first, second, public} {
		for j, change := range read.Changes {
			if plan.SameAddress(change.Address, actual) != (i == j) {
				t.Errorf("%s is taken for %s: %t", change.Address, actual, i != j)
			}
		}
	}

	const event = `{"@level":"info","type":%q,"hook":{"resource":{"addr":%q},"action":"delete"}}` + "\n"
	log := fmt.Sprintf(event, "apply_start", first) + fmt.Sprintf(event, "apply_complete", first) +
		fmt.Sprintf(event, "apply_start", second) +
		fmt.Sprintf(
			`{"@level":"error","type":"diagnostic","diagnostic":{"severity":"error","summary":"No","address":%q}}`,
			second,
		)
	// The apply no longer knows the first secret.
	ledger := plan.ReadLedger(read.Changes, strings.NewReader(log), redact.New("CANARY-two"))
	if got := fmt.Sprintln(
		ledger.Entries[0].Status,
		ledger.Entries[1].Status,
		ledger.Entries[2].Status,
	); got != "done failed not_started\n" {
		t.Errorf("got %s", got)
	}
	if stored, err := json.Marshal([]any{read, ledger}); err != nil || strings.Contains(string(stored), "CANARY") {
		t.Errorf("%v: %s", err, stored)
	}
}
