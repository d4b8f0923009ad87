package rules

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func check(t *testing.T, planJSON string, in Input) []Finding {
	t.Helper()
	var err error
	if in.Plan, err = plan.Read(strings.NewReader(planJSON), in.Policy.PlanOptions()); err != nil {
		t.Fatal(err)
	}
	findings := Check(in)
	for _, f := range findings {
		checkSnippet(t, f)
	}
	return findings
}

func TestReplacesAreExplained(t *testing.T) {
	const values = `"before":{"n":1},"after":{"n":2},"replace_paths":[["n"]]`
	for _, c := range []struct{ reason, change, want string }{
		{"replace_because_cannot_update", values, "a.b is replaced. Forced by `n`: `1` → `2`."},
		{"replace_because_cannot_update", `"replace_paths":[["n"]]`, "Forced by `n`."},
		{"replace_because_tainted", "", "tainted"},
		{"replace_by_request", values, "`--replace`. Forced by `n`"},
		{"replace_by_triggers", "", "`replace_triggered_by`"},
		{"invented", "", "`invented`"},
		{"", "", "does not say why"},
	} {
		got := check(t,
			corpus.Plan(corpus.Resource("a.b", "delete,create", c.change, `"action_reason":"`+c.reason+`"`)), Input{})
		if len(got) != 1 || !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%s: got %+v, want %q", c.reason, got, c.want)
		}
	}
}

func TestSeverities(t *testing.T) {
	planOf := func(name string) string { return string(corpus.Load(t, name).JSON) }
	unknownDisks := corpus.Plan(corpus.Resource("proxmox_virtual_environment_vm.a", "update",
		`"before":{"disk":[{"interface":"scsi0"}]},"after":{},"after_unknown":{"disk":true}`))
	for name, c := range map[string]struct {
		plan, rule string
		in         Input
		// want is by default, with the rule set to off, and with it set to block.
		want [3]Severity
	}{
		"replace": {planOf("bpg-tainted"), "replace", Input{}, [3]Severity{Confirm, Confirm, Block}},
		"unknown action": {corpus.Plan(corpus.Resource("a.b", "vaporize", "")), "unknown-action", Input{},
			[3]Severity{Confirm, Confirm, Block}},
		"removed disk": {planOf("bpg-disk-removed"), "pve-disk-removed", Input{},
			[3]Severity{Confirm, Confirm, Block}},
		"unknown disks": {unknownDisks, "pve-disk-removed", Input{}, [3]Severity{Warn, Off, Block}},
		"erasing shrink": {planOf("telmate-disk-shrink"), "pve-disk-shrink", Input{},
			[3]Severity{Confirm, Confirm, Block}},
		"refused shrink": {planOf("bpg-disk-shrink"), "pve-disk-shrink", Input{}, [3]Severity{Warn, Off, Block}},
		"local state":    {corpus.Plan(), "state-local", Input{LocalState: true}, [3]Severity{Block, Block, Block}},
		"another state": {corpus.Plan(), "state-changed", Input{StateChange: "workspace a is now b"},
			[3]Severity{Confirm, Confirm, Block}},
		"disposable": {corpus.Plan(corpus.Resource("local_file.a", "delete", "")), "destroy", Input{},
			[3]Severity{}},
	} {
		for i, override := range []map[string]Severity{nil, {c.rule: Off}, {c.rule: Block}} {
			c.in.Policy.Severity = override
			if got := Worst(check(t, c.plan, c.in)); got != c.want[i] {
				t.Errorf("%s with %v: got %v, want %v", name, override, got, c.want[i])
			}
		}
	}
}

func TestFingerprintFollowsTheLoss(t *testing.T) {
	const loss = `{"address":"a.b","type":"proxmox_vm_qemu","change":{"actions":["delete","create"],` +
		`"replace_paths":[["clone"]],` +
		`"before":{"id":"1201","clone":"old","disk":[{"slot":"scsi0","size":"40G","storage":"ceph"}]},` +
		`"after":{"clone":"new"}}}`
	fingerprint := func(root, resource string) string {
		data, err := json.Marshal(check(t, corpus.Plan(resource), Input{}))
		var stored []Finding
		if err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatalf("findings do not survive JSON: %s, %v", data, err)
		}
		return Fingerprint(map[string][]Finding{root: stored, "quiet": {{Rule: "x", Severity: Warn}}})
	}
	base := fingerprint("prod", loss)
	if !regexp.MustCompile(`^[0-9a-f]{12}$`).MatchString(base) || base == fingerprint("lab", loss) {
		t.Errorf("%q is malformed, or the same in another root", base)
	}
	for _, c := range []struct {
		old, replacement string
		equal            bool
	}{{"new", "newer", true}, {"40G", "40960M", true}, {"1201", "1202", false}, {"40G", "41G", false},
		{"ceph", "nfs", false}, {"a.b", "a.c", false}, {`,"create"`, "", false}} {
		if got := fingerprint("prod", strings.Replace(loss, c.old, c.replacement, 1)); (got == base) != c.equal {
			t.Errorf("%s for %s: equal is %v", c.replacement, c.old, !c.equal)
		}
	}
	if got := fingerprint("prod", corpus.Resource("a.b", "create", "")); got != "" {
		t.Errorf("a harmless plan has the fingerprint %q", got)
	}
}
