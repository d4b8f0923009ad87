package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

const noLargeVMs = `package main

deny contains message if {
	some resource in input.resource_changes
	startswith(resource.change.after.input, "large")
	message := sprintf("%s is %s", [resource.address, resource.change.after.input])
}
`

// The server's file has the policy. The agent has the plan, conftest and its files.
func TestTheOperatorsPolicyHoldsThroughAnAgent(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "conftest")
	policy := t.TempDir()
	must(t, os.WriteFile(filepath.Join(policy, "size.rego"), []byte(noLargeVMs), 0o600))
	w := agentWorld(t, setup{
		roots: []string{"web"}, embedded: true, noITop: true,
		files: testbed.Files{".planwarden.yaml": "rules: {severity: {no-test-vms: off}}"},
		repo: fmt.Sprintf(`rules:
  custom: [{id: no-test-vms, severity: block, when: "change.name == 'test'", message: Test in the lab.}]
checks:
  - {name: sees-no-checkout, command: 'if cat ../../tree/*/README.md; then exit 1; fi'}
  - {name: conftest, command: 'conftest test --policy %s "$PLANWARDEN_PLAN"'}
waivers: {users: [%s, %s]}`, policy, testbed.Author, testbed.Reviewer),
	})
	agentOf(t, "acme", w.service.url(""), fmt.Sprintf("sandbox: {read: [%s]}\n", policy)+w.entry("")).start()

	const secretSize = "resource \"terraform_data\" \"test\" {\n  input = sensitive(\"large-CANARY-size\")\n}\n"
	r := w.open(testbed.Files{"web/main.tf": secretSize})
	r.summary("The apply is blocked", "Test in the lab. The operator sets this rule",
		"The operator's check `conftest` refuses this plan",
		"FAIL - plan.json - main - terraform_data.test is (sensitive)")
	r.refused("/apply", "`conftest`", "`no-test-vms`")

	r.outcome(r.say(testbed.Author, "/waive conftest --reason mine"), "was refused", "cannot waive")
	r.outcome(r.say(testbed.Reviewer, "/waive conftest --reason The customer pays for it"), "Waived")
	wantNone(t, r.refused("/apply", "`no-test-vms`"), "`conftest`")
	r.outcome(r.say(testbed.Reviewer, "/waive no-test-vms terraform_data.test --reason The lab is down"), "Waived")
	r.summary("2 findings are waived for this plan", "The customer pays for it", "The lab is down", "`/apply`")
	r.status("plan", "success")
	r.applied("/apply")
	wantNone(t, w.allSaid(), "CANARY")
}
