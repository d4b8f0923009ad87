package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
)

func TestARefusedTokenIsOneErrorWithItsCause(t *testing.T) {
	for _, summary := range []string{
		"error retrieving VM: received an HTTP 401 response - Reason: invalid token value!",
		"401 authentication failure",
	} {
		var errs []plan.Diagnostic
		for i := range 12 {
			errs = append(errs, plan.Diagnostic{Summary: summary, Address: fmt.Sprintf("a.b[%d]", i)})
		}
		text := Diagnostics(errs, 0)
		mustSay(t, text, "**Cause:** Proxmox does not accept", "(`a.b[0]`)", "11 more times: `a.b[1]`, ", "`a.b[11]`.")
		if strings.Count(text, "**Error:**") != 1 {
			t.Errorf("got:\n%s", text)
		}
	}
}
