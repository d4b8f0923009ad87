package plan_test

import (
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
)

func TestAWarningInProseIsNoError(t *testing.T) {
	const (
		intro  = "There are some problems with the CLI configuration:\n"
		framed = "╷\n│ Warning: Unable to open CLI configuration file\n│\n│ The file does not exist.\n╵\n\n"
		bare   = "\nWarning: Provider development overrides are in effect\n\nThe behavior may\nnot match.\n\n"
		ssh    = "Warning: Permanently added a host.\nPermission denied.\n"
	)
	for log, want := range map[string]string{
		intro + framed: "", bare: "", framed + "Killed\n": "Killed", ssh: "Permission denied.",
	} {
		got := ""
		for _, d := range plan.ReadLedger(nil, strings.NewReader(log), nil).Errors {
			got += d.Summary + d.Detail
		}
		if !strings.HasSuffix(got, want) || want == "" && got != "" || strings.Contains(got, "CLI") {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}
