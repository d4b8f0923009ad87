package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/rules"
)

// findingOf returns the severity and the text of a plan's finding, or "".
func findingOf(result Result, rule string) string {
	findings := result.Plan.Review.Findings
	i := slices.IndexFunc(findings, func(f rules.Finding) bool { return f.Rule == rule })
	if i < 0 {
		return ""
	}
	return fmt.Sprint(findings[i].Severity, ": ", findings[i].Message, " ", findings[i].Fix)
}

func wantNoFinding(t *testing.T, result Result, rule string) {
	t.Helper()
	if text := findingOf(result, rule); text != "" {
		t.Errorf("%s was found: %s", rule, text)
	}
}

func TestATargetLimitsThePlanAndItsCheck(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Env = map[string]string{"TF_VAR_key": "CANARY-instance-key"}
	b.push(testbed.Files{
		"m/main.tf": resource(`"in the module"`),
		"r/main.tf": b.backend("r") + resource(`"left out"`) + `
variable "key" { sensitive = true }
resource "terraform_data" "ab" {}
module "m" {
  source   = "../m"
  for_each = toset([nonsensitive(var.key), "other"])
}`,
	})
	job := b.job("r")
	job.Target = []string{"terraform_data.ab", `module.m["othr"]`}
	result, err := b.Plan(t.Context(), job)
	must(t, err)
	wantAll(t, fmt.Sprint(result.Plan.Errors), `--target module.m["othr"] matches nothing`, "/plan without it")

	hidden := b.plan("r").Read.HideKeys(`module.m["CANARY-instance-key"]`)
	job.Target = []string{"terraform_data.ab", hidden}
	result = b.planJob(job)
	if text := fmt.Sprint(result.Plan.Review); len(result.Plan.Review.Changes) != 2 ||
		strings.Contains(text, "CANARY") {
		t.Fatalf("the review is %s", text)
	}
	wantAll(t, findingOf(result, "plan-partial"), "warn: This plan is partial", "terraform_data.ab", hidden)
	wantNoFinding(t, result, "engine-warning")
	wantAll(t, report.Headline(*result.Plan.Review), "The plan is partial")
	b.apply(b.job("r"), result.Bundle) // It fails if the check finds the rest.
	b.wantLive("r", "terraform_data.a", "")
}

func TestADataSourceCanBeATarget(t *testing.T) {
	testbed.Costly(t)
	b := newBench(t)
	b.push(testbed.Files{"r/main.tf": b.backend("r") + resource("1") + `
data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "net.json" }
}`, "r/net.json": `{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "l"}`})
	job := b.job("r")
	job.Target = []string{"data.terraform_remote_state.net"}
	wantAll(t, findingOf(b.planJob(job), "plan-partial"), "data.terraform_remote_state.net")
}

func TestAPlanSaysThatApplyEnvNeedsAnEphemeralVariable(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Env = map[string]string{"TF_VAR_token": "read", "TF_VAR_same": "1"}
	b.repo.Config.ApplyEnv = map[string]string{"TF_VAR_token": "write", "TF_VAR_same": "1", "TF_VAR_undeclared": "1"}
	b.push(testbed.Files{
		"r/main.tf": b.backend("r") + resource("1") + `variable "same" {}`, "r/t.tf": `variable "token" {}`,
	})
	wantAll(t, findingOf(b.plan("r"), "variable-fixed"), "block: ", "TF_VAR_token", "`ephemeral = true`")
	b.push(testbed.Files{"r/t.tf": `variable "token" { ephemeral = true }`})
	wantNoFinding(t, b.plan("r"), "variable-fixed")
}
