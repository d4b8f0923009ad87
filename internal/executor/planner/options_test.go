package planner

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/testbed"
)

// Terraform destroys what a removed block names unless it is told not to, and Terragrunt runs a copy of the root.
func TestForgetDestroysNothingWithAnyEngine(t *testing.T) {
	testbed.Costly(t)
	for engine, files := range map[string]testbed.Files{
		"terraform":  {config.ProjectFile: "roots: [{path: r, engine: terraform}]"},
		"terragrunt": {"r/terragrunt.hcl": ""},
	} {
		t.Run(engine, func(t *testing.T) {
			testbed.Tool(t, engine)
			b := newBench(t)
			files["r/main.tf"] = b.backend("r") + `resource "terraform_data" "old" {}`
			b.merge(files)
			b.deploy("r")
			b.push(testbed.Files{"r/main.tf": b.backend("r")})
			job := b.job("r")
			job.Forget = []address.Forget{{Address: "terraform_data.old"}}
			if p := b.planJob(job).Plan; p.Review == nil || p.Review.Counts != (plan.Counts{Forget: 1}) {
				t.Fatalf("want one forget, got %+v", p)
			}

			co, _, err := b.Open(t.Context(), b.job("r"))
			must(t, err)
			defer func() { must(t, co.Close()) }()
			wantAll(t, fmt.Sprint(co.Diagnose(co.ForceUnlock(t.Context(), "1234"))), "is not locked")
			lock, err := http.NewRequest("LOCK", b.stateURL+"/r",
				strings.NewReader(`{"ID":"0a1b2c3d-0000-4000-8000-000000000001"}`))
			must(t, err)
			answer, err := http.DefaultClient.Do(lock)
			must(t, errors.Join(err, answer.Body.Close()))
			wantAll(t, fmt.Sprint(co.Diagnose(co.ForceUnlock(t.Context(), "1234"))),
				"has the ID 0a1b2c3d-0000-4000-8000-000000000001")
			if err := co.ForceUnlock(t.Context(), "0a1b2c3d-0000-4000-8000-000000000001"); err != nil ||
				b.states.Locked("r") {
				t.Fatalf("still locked: %v", co.Diagnose(err))
			}
		})
	}
}
