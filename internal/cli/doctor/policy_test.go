package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
)

func TestTheOperatorsChecksAreTried(t *testing.T) {
	d := doctor{Options{Config: &config.Server{}}}
	for command, want := range map[string]string{
		`grep -q resource_changes "$PLANWARDEN_PLAN"`: "ok runs",
		"echo no owner; exit 1":                       "warn starts, but refuses an empty plan (exit code 1) no owner",
		"no-such-program test":                        "FAIL could not start a program (exit code 127)",
		"echo 'unclosed":                              "FAIL /bin/sh cannot read",
	} {
		r := d.tryCheck(t.Context(), "check", engine.CheckJob{Check: config.Check{Command: command}})
		if got := fmt.Sprintf("%s %s %v", r.Status, r.Text, r.Cause); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
