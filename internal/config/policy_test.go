package config

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestMistakesInTheOperatorsPolicy(t *testing.T) {
	for text, want := range map[string]string{
		"rules:\n      severity:\n        destroi: block": "" +
			`p.yaml:7: repos[0].rules.severity.destroi: there is no rule`,
		"rules: {proxmox: {vmid_range: 9-1}}":                        "p.yaml:5: repos[0].rules.proxmox.vmid_range: ",
		"checks: [{command: x}]":                                     "repos[0].checks[0].name: expected up to 64",
		"checks: [{name: a}]":                                        "repos[0].checks[0].command: is missing",
		"checks: [{name: state-local, command: x}]":                  "there is a rule state-local already",
		"checks: [{name: recreate-empty, command: x}]":               "there is a rule recreate-empty already",
		"checks: [{name: a, command: x}, {name: a, command: y}]":     "checks[1].name: an earlier check",
		"checks: [{name: a, command: x, timeout: 0s}]":               "checks[0].timeout: must be longer",
		"checks: [{name: a, command: 'cat \"${PLANWARDEN_PLAN}\"'}]": "PLANWARDEN_PLAN",
		"waivers: {users: []}":                                       "repos[0].waivers: names nobody",
	} {
		if _, err := load(t, minimal+"    "+text+"\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestThePolicyHashChangesWithThePolicyAlone(t *testing.T) {
	hash := func(text string) string { return mustLoad(t, minimal+"    "+text+"\n").Repos[0].PolicyHash() }
	for _, text := range []string{"approvals: 2", "rules: {}", "checks: []", "waivers: {users: [a]}"} {
		same(t, "", hash(text))
	}
	seen := map[string]string{"": "no policy"}
	for _, text := range []string{
		"rules: {severity: {drift: block}}", "rules: {severity: {drift: off}}", "rules: {disposable: []}",
		"rules: {unstable: []}", "checks: [{name: a, command: x}]", "checks: [{name: a, command: y}]",
	} {
		if other, taken := seen[hash(text)]; taken {
			t.Errorf("%s has the hash of %s", text, other)
		}
		seen[hash(text)] = text
	}
	same(t, hash("rules: {severity: {drift: off, destroy: block}}"),
		hash("rules: {severity: {destroy: block, drift: off}}"))
}

func TestOnlyCommandsSayThatTheServerKnowsMoreRules(t *testing.T) {
	entry := mustLoad(t, minimal).Repos[0]
	for text, wantHint := range map[string]bool{
		"rules: {severity: {small: block}}":               true,
		"rules: {exceptions: [{rule: small, reason: r}]}": true,
		"rules: {severity: {destroy: off}}":               false,
		"rules: {severity: {small: loud}}":                false,
	} {
		repo := fstest.MapFS{ProjectFile: {Data: []byte(text)}}
		_, readErr := ReadProject(repo)
		_, parseErr := ParseProject(ProjectFile, []byte(text))
		for _, err := range []error{readErr, parseErr} {
			if err == nil || strings.Contains(err.Error(), "only the server knows") != wantHint {
				t.Errorf("in a command, %s: %v", text, err)
			}
		}
		if _, err := entry.ReadProject(repo); err == nil || strings.Contains(err.Error(), "only the server knows") {
			t.Errorf("in the server, %s: %v", text, err)
		}
	}
}

func TestARepositoryMayNameTheOperatorsRules(t *testing.T) {
	entry := mustLoad(t, minimal+"    rules: {custom: [{id: small, when: 'true', message: m}]}\n").Repos[0]
	repo := fstest.MapFS{ProjectFile: {Data: []byte("rules: {severity: {small: block}}")}}
	if _, err := entry.ReadProject(repo); err != nil {
		t.Error(err)
	}
	if _, err := ReadProject(repo); err == nil {
		t.Error("without the operator's policy, the rule is known")
	}
}
