package rules

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

var update = flag.Bool("update", false, "write docs/rules.md")

const rulesIntroduction = `# Rules

<!-- Generated from the rules: go generate ./rules -->

Every review runs these rules. Those that begin with "pve-" know bpg/proxmox and Telmate/proxmox; the others work with any provider.
From "pve-also-lost" down, they run only in the service, and most of them need its [Proxmox cluster](proxmox.md).
[Policy](policy.md) says what the severities mean and how to change them, and [Adding a rule](../CONTRIBUTING.md#adding-a-rule) how to write one.

| Rule | Severity | Finds |
|---|---|---|
`

func rulesPage() string {
	var table, sections strings.Builder
	for _, rule := range append(All(), Recreating) {
		fmt.Fprintf(&table, "| [`%s`](#%[1]s) | %s | %s |\n", rule.ID, rule.Severity, rule.Summary)
		lowest := ""
		if rule.Lowest > Off {
			lowest = fmt.Sprintf(", and never lower than `%s`", rule.Lowest)
		}
		fmt.Fprintf(&sections, "\n## %s\n\n%s. Severity: `%s`%s.\n\n%s\n", rule.ID, rule.Summary, rule.Severity, lowest, rule.Explanation)
	}
	return rulesIntroduction + table.String() + sections.String()
}

func TestRulesPageIsCurrent(t *testing.T) {
	const name = "../docs/rules.md"
	if *update {
		if err := os.WriteFile(name, []byte(rulesPage()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(name); err != nil || string(page) != rulesPage() {
		t.Errorf("%s is out of date (%v): run go generate ./rules", name, err)
	}
}

func TestEveryRuleIsDescribed(t *testing.T) {
	seen := map[string]bool{}
	for _, rule := range All() {
		if seen[rule.ID] || !ruleID.MatchString(rule.ID) || rule.Summary == "" || rule.Explanation == "" || rule.Severity < max(Info, rule.Lowest) {
			t.Errorf("%q is incomplete, or is there twice", rule.ID)
		}
		seen[rule.ID] = true
	}
}

func TestPolicyPageHasValidExamples(t *testing.T) {
	page, err := os.ReadFile("../docs/policy.md")
	examples := regexp.MustCompile("(?s)```yaml\n(rules:.*?)```").FindAllSubmatch(page, -1)
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		var project struct{ Rules Policy }
		err := yaml.UnmarshalWithOptions(example[1], &project, yaml.Strict())
		if err == nil {
			err = project.Rules.Validate()
		}
		if err != nil {
			t.Errorf("%v in:\n%s", err, example[1])
		}
	}
}
