package planner

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

// needsWriteToken is a module whose apply fails unless it gets the token from apply_env.
const needsWriteToken = `
variable "token" { ephemeral = true }
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "test ${var.token} = write-token" }
}`

func TestAValueThatOverridesApplyEnvBlocksThePlan(t *testing.T) {
	const native, json = `token = "read-token"`, `{"token": "read-token"}`
	const listed = "roots: [{path: r, var_files: [../site.tfvars]}]"
	for name, c := range map[string]struct {
		committed          testbed.Files
		placed, hook, want string
	}{
		"committed": {committed: testbed.Files{"r/terraform.tfvars": native}, want: "`r/terraform.tfvars`"},
		"json":      {committed: testbed.Files{"r/a.auto.tfvars.json": json}, want: "`r/a.auto.tfvars.json`"},
		"placed":    {placed: "r/terraform.tfvars", want: "`r/terraform.tfvars`"},
		"var_files": {
			committed: testbed.Files{config.ProjectFile: listed}, placed: "site.tfvars", want: "`site.tfvars`",
		},
		"written by a hook": {
			committed: testbed.Files{config.ProjectFile: pick("decrypt")},
			hook:      "echo '" + native + "' >a.auto.tfvars", want: "`r/a.auto.tfvars`",
		},
		"argument": {want: "`-var`", committed: testbed.Files{"atlantis.yaml": `
version: 3
projects: [{dir: r, workflow: w}]
workflows: {w: {plan: {steps: [init, {plan: {extra_args: [-var, token=read-token]}}]}}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.repo.Config.ApplyEnv = map[string]string{"TF_VAR_token": "write-token"}
			if c.placed != "" {
				b.repo.Config.Files = map[string]string{c.placed: write(t, filepath.Join(t.TempDir(), "f"), native)}
			}
			if c.hook != "" {
				b.repo.Config.Hooks = []config.Hook{{Name: "decrypt", When: config.BeforePlan, Command: c.hook}}
			}
			b.merge(c.committed)
			b.push(testbed.Files{"r/main.tf": b.backend("r") + needsWriteToken})
			result := b.plan("r")
			if exit, _ := b.run(b.job("r"), result.Bundle); exit == succeeded {
				t.Error("the apply got the token from apply_env, so nothing needs to be blocked")
			}
			wantAll(t, findingOf(result, "variable-fixed"), "block: ", "`TF_VAR_token`", c.want, "under `env`")
			if review := fmt.Sprint(result.Plan.Review); strings.Contains(review, "-token") {
				t.Errorf("a token is shown in %s", review)
			}
		})
	}
}

func TestOtherVarFilesLeaveApplyEnvAlone(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Env = map[string]string{"TF_VAR_token": "read-token"}
	b.repo.Config.ApplyEnv = map[string]string{"TF_VAR_token": "write-token", "TF_VAR_undeclared": "1"}
	b.push(testbed.Files{
		"r/main.tf":          b.backend("r") + needsWriteToken + "\n" + `variable "size" {}`,
		"r/terraform.tfvars": "size = 1\nundeclared = 2\n# token = \"old\"", "r/unread.tfvars": `token = "old"`,
	})
	result := b.plan("r")
	wantNoFinding(t, result, "variable-fixed")
	b.apply(b.job("r"), result.Bundle)
}

func TestAUnitsVarFileOverridesApplyEnvButItsInputsDoNot(t *testing.T) {
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		const unit = include + `
terraform {
  source = "../modules//app"
  extra_arguments "site" {
    commands           = ["plan", "apply"]
    required_var_files = ["${get_terragrunt_dir()}/site.tfvars"]
  }
}
inputs = { token = "read-token" }`
		b.push(testbed.Files{"r/site.tfvars": `token = "read-token"`})
		b.repo.Config.ApplyEnv = map[string]string{"TF_VAR_token": "write-token"}
		b.push(testbed.Files{"modules/app/main.tf": needsWriteToken, "r/terragrunt.hcl": unit + `
generate "token" {
  path      = "token.auto.tfvars"
  if_exists = "overwrite"
  contents  = "token = \"read-token\""
}`})
		wantAll(t, findingOf(b.plan("r"), "variable-fixed"), "block: ", "`token.auto.tfvars`")

		b.push(testbed.Files{"r/terragrunt.hcl": unit})
		result := b.plan("r")
		wantNoFinding(t, result, "variable-fixed")
		b.apply(b.job("r"), result.Bundle)
	})
}
