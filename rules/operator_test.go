package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// underOperator returns the service's input for a plan under both policies.
func underOperator(t *testing.T, operator, repository, top string, resources ...string) Input {
	t.Helper()
	var own Policy
	if err := yaml.UnmarshalWithOptions([]byte(expand(repository)), &own, yaml.Strict()); err != nil {
		t.Fatal(err)
	}
	policy := own.Under(policyOf(t, operator))
	if err := policy.Validate(); err != nil {
		t.Fatal(err)
	}
	top = strings.TrimSuffix("'configuration':{'root_module':{}},"+top, ",")
	read, err := plan.Read(strings.NewReader(expand(corpus.PlanWith(top, resources...))), policy.PlanOptions())
	if err != nil {
		t.Fatal(err)
	}
	return Input{Plan: read, Policy: policy, InService: true}
}

// outline words each finding as "SEVERITY RULE", with "!" if it tells that it is the operator's,
// and ">SEVERITY" for what a waiver leaves.
func outline(findings []Finding) string {
	var words []string
	for _, f := range findings {
		word := fmt.Sprint(f.Severity, " ", f.Rule)
		if strings.HasSuffix(f.Message, operatorNote) {
			word += "!"
		}
		if f.Waivable() {
			word += ">" + f.Waived().Severity.String()
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

func TestARepositoryTightensTheOperatorsRulesAndNeverRelaxesThem(t *testing.T) {
	var (
		forced  = create("proxmox_vm_qemu.a", "{'force_create':true}")
		guest   = create("VE_vm.a", vm("a", 150))
		gone    = remove("terraform_data.a", "{}")
		file    = remove("local_file.a", "{}")
		storage = remove("VE_storage_nfs.a", "{'id':'nfs'}")
	)
	force := func(severity string) string { return "severity: {pve-force-create: " + severity + "}" }
	except := func(rule string) string { return "exceptions: [{rule: " + rule + ", reason: r}]" }
	vmids := func(span string) string { return "proxmox: {vmid_range: " + span + "}" }
	custom := func(severity, when string) string {
		return "custom: [{id: own, message: No., severity: " + severity + ", when: '" + when + "'}]"
	}
	const lostFreely = "disposable: [terraform_data, VE_storage_nfs]"
	for name, c := range map[string]struct{ operator, repository, resource, want string }{
		"no word of the repository's": {force("block"), "", forced, "block pve-force-create!>warn"},
		"a lower severity":            {force("block"), force("off"), forced, "block pve-force-create!>warn"},
		"an exception": {force("block"), except("pve-force-create"), forced,
			"block pve-force-create!>warn"},
		"a higher severity":             {force("info"), force("block"), forced, "block pve-force-create>warn"},
		"the operator lowers a default": {force("off"), "", forced, ""},
		"and the repository raises it":  {force("off"), force("warn"), forced, "warn pve-force-create"},
		"the operator's exception":      {except("pve-force-create"), "", forced, ""},
		"which the repository declines": {except("pve-force-create"), force("warn"), forced, "warn pve-force-create"},
		"a rule that is left alone":     {vmids("1-2"), force("off"), forced, "info pve-vmid-range!"},

		"the operator's confirmation outlasts a waiver": {force("confirm"), force("block"), forced,
			"block pve-force-create>confirm"},
		"the repository's confirmation outlasts a waiver": {force("block"), force("confirm"), forced,
			"block pve-force-create!>confirm"},

		"a wider range":    {vmids("100-110"), vmids("100-199"), guest, "block pve-vmid-range!>warn"},
		"a narrower range": {vmids("100-199"), vmids("100-110"), guest, "block pve-vmid-range>warn"},
		"the same range":   {vmids("100-110"), vmids("100-110"), guest, "block pve-vmid-range!>warn"},
		"a range turned off": {vmids("100-110"), "severity: {pve-vmid-range: off}", guest,
			"block pve-vmid-range!>warn"},
		"the operator's range, up": {vmids("100-110") + "\nseverity: {pve-vmid-range: warn}",
			"severity: {pve-vmid-range: block}", guest, "block pve-vmid-range>warn"},

		"a custom rule of the same id": {custom("block", "true"), custom("block", "false"), guest, "block own!>warn"},
		"both custom rules": {custom("warn", "true"), custom("block", "true"), guest,
			"block own>warn, warn own!"},
		"a custom rule turned off": {custom("block", "true"), "severity: {own: off}\n" + except("own"), guest,
			"block own!>warn"},
		"a custom rule raised": {custom("warn", "true"), "severity: {own: block}", guest, "block own>warn"},

		"an exception to a destroy": {"severity: {destroy: block}", except("destroy"), gone,
			"block destroy!>confirm"},
		"a disposable destroy":     {"severity: {destroy: block}", lostFreely, gone, "block destroy!>confirm"},
		"a disposable custom loss": {custom("block", "change.destructive"), lostFreely, gone, "block own!>warn"},
		"a disposable datastore": {"severity: {pve-storage-destroy: block}", lostFreely, storage,
			"block pve-storage-destroy!>warn"},
		"disposable, and left alone": {force("block"), lostFreely, gone, ""},
		"disposable by default":      {"severity: {destroy: block}", "", file, ""},
		"no longer disposable": {"severity: {destroy: block}", "disposable: []", file,
			"block destroy!>confirm"},
		"the operator's disposable":     {lostFreely, "", gone, ""},
		"beyond the operator's list":    {"disposable: [local_file]", lostFreely, gone, "confirm destroy"},
		"within the operator's list":    {lostFreely, "disposable: [terraform_data.a]", gone, ""},
		"less than the operator's list": {lostFreely, "disposable: []", gone, "confirm destroy"},
	} {
		findings := Check(underOperator(t, c.operator, c.repository, "", c.resource))
		if got := outline(findings); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALossThatTheOperatorGuardsIsShownAsOne(t *testing.T) {
	in := underOperator(t, "severity: {destroy: confirm}", "disposable: [terraform_data]", "",
		remove("terraform_data.a", "{}"), change("terraform_data.b", "delete,create", "{}", "{}"))
	if lost := NewReview(in.Plan, nil).Destructive(); len(lost) != 1 || lost[0].Address != "terraform_data.a" {
		t.Errorf("lost: %+v", lost)
	}
}

func TestNoFindingOfTheOperatorsSendsPeopleToTheRepositorysFile(t *testing.T) {
	in := underOperator(t, "disposable: []\ncustom: [{id: own, message: m, when: 'after.n > true'}]", "", "",
		change("VE_file.a", "delete,create", "{'n':1}", "{'n':2}", "'replace_paths':[['n']]"))
	findings := Check(in)
	if got := outline(findings); got != "confirm replace, warn own!" {
		t.Fatal(got)
	}
	for _, f := range findings {
		if !strings.Contains(f.Fix, "the operator") || strings.Contains(f.Fix, ".planwarden.yaml") {
			t.Errorf("%s: %s", f.Rule, f.Fix)
		}
	}
}

func TestUnstableAttributesHideNoDriftFromTheOperator(t *testing.T) {
	const unstable = "unstable: [terraform_data.input]"
	for _, c := range []struct{ operator, repository, want string }{
		{"severity: {drift: block}", unstable, "block drift!>warn"},
		{"severity: {drift: block}\n" + unstable, "", ""},
		{"unstable: [a.b]", unstable, "warn drift"},
		{"severity: {destroy: block}", unstable, ""},
	} {
		top := drifted(change("terraform_data.a", "update", "{'input':'a'}", "{'input':'b'}"))
		in := underOperator(t, c.operator, c.repository, top,
			change("terraform_data.a", "update", "{'input':'b'}", "{'input':'a'}"))
		if got := outline(Check(in)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	for operator, drifts := range map[string]bool{"": false, "unstable: ['*.input']": false, "unstable: [a.b]": true} {
		in := underOperator(t, operator, unstable, "",
			change("terraform_data.a", "update", "{'input':'b'}", "{'input':'a'}"))
		lasting := plan.Lasting(in.Plan.Changes, in.Policy.PlanOptions().UnstableIn(in.Plan.Changes))
		if len(lasting) > 0 != drifts {
			t.Errorf("under %q, a drift check finds %+v", operator, lasting)
		}
	}
}

func TestAnUnstableAttributeCountsWhereTheOperatorObjectsToIt(t *testing.T) {
	const rule = "custom: [{id: small, message: m, severity: %s, when: 'after.input > 10'}]"
	digest := func(operator string, input int) string {
		resource := create("terraform_data.a", fmt.Sprintf("{'input':%d}", input))
		in := underOperator(t, operator, "unstable: [terraform_data.input]", "", resource)
		return fmt.Sprint(in.Plan.Digest(), in.Policy.DigestTerms(in.Plan, Check(in)))
	}
	blocks, warns := fmt.Sprintf(rule, "block"), fmt.Sprintf(rule, "warn")
	for _, c := range []struct {
		operator string
		a, b     int
		same     bool
	}{
		{blocks, 1, 2, true}, {blocks, 1, 20, false}, {blocks, 20, 30, false}, {blocks, 20, 20, true},
		{warns, 1, 20, false}, {warns, 20, 30, true},
		{blocks + "\nunstable: [terraform_data.input]", 20, 30, true},
	} {
		if same := digest(c.operator, c.a) == digest(c.operator, c.b); same != c.same {
			t.Errorf("%+v: the digests are equal: %t", c, same)
		}
	}
}

func TestTheClusterIsAskedAgainForTheOperatorsRules(t *testing.T) {
	const off, block = "severity: {pve-node-missing: off}", "severity: {pve-node-missing: block}"
	replace := change("VE_vm.a", "delete,create", vm("a", 101), vm("a", 101))
	for _, c := range []struct {
		operator, repository string
		blocks               bool
	}{{block, off, true}, {off, block, true}, {off, "", false}, {"", off, false},
		{"severity: {drift: off}", "", true}} {
		x := Inspect(underOperator(t, c.operator, c.repository, "", replace), site)
		verdict := x.Judge(&cluster.Snapshot{Online: map[string]bool{"pve02": true}})
		found := strings.Contains(outline(verdict.Findings), "block pve-node-missing")
		if asked := verdict.Needs[0].Node != ""; found != c.blocks || asked != c.blocks {
			t.Errorf("%+v: got %s and %+v", c, outline(verdict.Findings), verdict.Needs)
		}
	}
}

func TestWhatCanBeWaived(t *testing.T) {
	// A new rule that blocks by default must be put here, or in neverWaived.
	waivable := []string{
		"checkout-path", "pve-vmid-range", "pve-ip-range", "pve-pool", "pve-storage-destroy", "pve-snippet-hidden",
	}
	for _, rule := range All() {
		after := afterWaiver(rule, rule.Severity, Off)
		guardsState := strings.HasPrefix(rule.ID, "state-") || strings.HasPrefix(rule.ID, "workspace-")
		switch {
		case guardsState && after != Off,
			rule.Severity == Block && slices.Contains(waivable, rule.ID) != (after != Off),
			rule.Severity == Confirm && after == Warn:
			t.Errorf("a waiver leaves %s of %s", after, rule.ID)
		}
	}
	for _, id := range neverWaived {
		if _, known := Lookup(id); !known {
			t.Errorf("there is no rule %s", id)
		}
	}
	if local := Check(Input{InService: true, LocalState: true}); outline(local) != "block state-local" {
		t.Errorf("got %s", outline(local))
	}
	if unknown := (Finding{Rule: "new", Severity: Block}); unknown.Waivable() || unknown.Waived().Severity != Block {
		t.Error("an unknown block is waivable")
	}

	gone := remove("terraform_data.a", "{'id':'1'}")
	plain := Check(underOperator(t, "", "", "", gone))
	waived := Check(underOperator(t, "severity: {destroy: block}", "", "", gone))[0].Waived()
	if want := (Review{Findings: plain}).Fingerprint("r"); (Review{
		Findings: []Finding{waived},
	}).Fingerprint("r") != want {
		t.Errorf("a waived destroy does not need its confirmation: %+v", waived)
	}
}
