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

Every review runs these rules. For a short list, run ` + "`planwarden rules`" + `.
[Policy](policy.md) explains the severities and how to change them.
You can also [add a rule](../CONTRIBUTING.md#adding-a-rule).

Rules that start with "pve-" are for bpg/proxmox and Telmate/proxmox. A *guest* is a VM or a container.
The rules from [pve-also-lost](#pve-also-lost) on run only in the service.
Most of those need [access to the cluster](proxmox.md).
`

func rulesPage() string {
	var page strings.Builder
	page.WriteString(rulesIntroduction)
	for _, rule := range append(All(), Recreating) {
		severity := fmt.Sprintf("`%s`", rule.Severity)
		if rule.Lowest == rule.Severity {
			severity += ", never lower"
		} else if rule.Lowest > Off {
			severity += fmt.Sprintf(", never lower than `%s`", rule.Lowest)
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s. Severity: %s.\n\n%s\n", rule.ID, rule.Summary, severity, rule.Explanation)
	}
	return page.String()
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
		if seen[rule.ID] || !ruleID.MatchString(rule.ID) || rule.Summary == "" || rule.Explanation == "" ||
			rule.Severity < max(Info, rule.Lowest) {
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
