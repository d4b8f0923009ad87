package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

func TestFortyIdenticalChangesAreOneEntry(t *testing.T) {
	resources := []string{corpus.Resource("a.odd", "update", `"before":{"size":1},"after":{"size":3}`)}
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprintf("a.b[%d]", i), fmt.Sprintf("a.gone[%d]", i))
		resources = append(resources, corpus.Resource(names[2*i], "update", `"before":{"size":1},"after":{"size":2}`),
			corpus.Resource(names[2*i+1], "delete", ""))
	}
	r := reviewOf(t, corpus.Plan(resources...), rules.Input{})
	for _, text := range []string{Markdown(".", *r), Text(".", *r, Terminal{})} {
		mustSay(t, text, append(names, "! 40 × a\n", "Each of 40 resources", "size: 1 → 3")...)
		if strings.Count(text, "size: 1 → 2") != 1 || strings.Count(text, " is destroyed") != 1 {
			t.Errorf("something is said twice:\n%s", text)
		}
	}
	mustSay(t, Markdown(".", *r), ": 81 changes</summary>")
}

func TestDriftHasItsOwnWordsAndIsNoChange(t *testing.T) {
	r := corpusReview(t, "bpg-drift-gui-disk-grown")
	mustSay(t, Markdown(".", *r), "1 object changed outside the code</summary>", "state → found",
		"#   disk[scsi0].size: ")
	if !(rules.Review{Drift: r.Drift}).Empty() {
		t.Error("drift alone needs an apply")
	}
}

func TestSinceTheLastPlan(t *testing.T) {
	update := func(after string) string {
		return corpus.Plan(corpus.Resource("a.b", "update", `"before":{"x":1,"y":1},"after":`+after))
	}
	previous := reviewOf(t, update(`{"x":2,"y":1}`), rules.Input{})
	for want, current := range map[string]*rules.Review{
		"`a.b` now sets `x` to `3`":                          reviewOf(t, update(`{"x":3,"y":1}`), rules.Input{}),
		"`a.b` now clears `x`":                               reviewOf(t, update(`{"y":1}`), rules.Input{}),
		"`a.b` now also changes `y`":                         reviewOf(t, update(`{"x":2,"y":2}`), rules.Input{}),
		"`a.b` now also changes `y` (and 1 more difference)": reviewOf(t, update(`{"x":1,"y":2}`), rules.Input{}),
		"`state-local` is new": reviewOf(t, update(`{"x":2,"y":1}`),
			rules.Input{LocalState: true}),
		"`a.c` is now destroyed, `a.b` is no longer changed": reviewOf(t,
			corpus.Plan(corpus.Resource("a.c", "delete", "")), rules.Input{}),
		"`a.b` is no longer changed, the outputs differ": reviewOf(t,
			corpus.PlanWith(`"output_changes":{"o":{"actions":["create"],"after":1}}`), rules.Input{}),
	} {
		mustSay(t, Comment(Summary{Roots: []Root{{State: Planned, Review: current, Previous: previous}}}, 0),
			"since the last plan: "+want+"</sub>")
	}
	if text := Comment(Summary{Roots: []Root{{State: Planned, Review: previous, Previous: previous}}},
		0); strings.Contains(text, "since") {
		t.Errorf("an equal plan has news:\n%s", text)
	}
}

func TestOnlyAFaultThatIsJudgedAgainIsResolved(t *testing.T) {
	review := func(actions, values string) *rules.Review {
		change := `"before":` + values + `,"after":` + values
		return reviewOf(t, corpus.Plan(corpus.Resource("proxmox_vm_qemu.a", actions, change)), rules.Input{})
	}
	const driveless = `{"os_type":"cloud-init"}`
	previous := review("delete,create", driveless)
	for current, want := range map[*rules.Review]bool{
		review("no-op", driveless): false, review("delete,create", "{}"): true,
	} {
		text := Comment(Summary{Roots: []Root{{State: Planned, Review: current, Previous: previous}}}, 0)
		if strings.Contains(text, "`pve-cloudinit-drive` is resolved") != want {
			t.Errorf("resolved must be %t in:\n%s", want, text)
		}
	}
}

func TestTextFromAPlanCannotDriveTheTerminal(t *testing.T) {
	const hostile = "x\x1b]0;title\x07\x1b[2J\r\u009b\u202e\nconfirm y"
	q := corpus.Quote(hostile)
	var resources []string
	for i := range 4 {
		resources = append(resources,
			corpus.Resource(fmt.Sprint("proxmox_vm_qemu.", hostile, i), []string{"delete,create", "update"}[min(i, 1)],
				`"before":{"name":`+q+`,`+q+`:"a\nb"},"after":{"name":`+q+`,`+q+`:`+q+`},"replace_paths":[[`+q+`]]`))
	}
	r := reviewOf(t, corpus.Plan(resources...), rules.Input{})
	r.Findings = append(r.Findings, rules.Finding{
		Rule: hostile, Severity: rules.Warn, Message: hostile, Fix: hostile, Steps: []string{hostile}, Snippet: hostile,
		File: hostile,
	})
	if text := Text(".", *r, Terminal{}); strings.ContainsAny(text, "\x1b\r\a\u009b\u202e") ||
		strings.Contains(text, "\nconfirm y") {
		t.Errorf("%q", text)
	}
	r.Findings[len(r.Findings)-1].Snippet = "```\n</details><evil>\n/merge @evil"
	mustBeInert(t, Comment(Summary{Roots: []Root{{State: Planned, Review: r}}, Next: "END"}, 0))
}

func TestSentencesWrapOutsideCode(t *testing.T) {
	got := Terminal{Width: 20}.sentences("  → ", "Add `a = [b, c]` to the block and plan again.")
	if want := "  → Add `a = [b, c]`\n    to the block and\n    plan again."; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestWhyARootWasPlanned(t *testing.T) {
	changing := reviewOf(t, corpus.Plan(corpus.Resource("a.b", "create", `"after":{"x":1}`)), rules.Input{})
	s := Summary{Next: "END", Roots: []Root{
		{
			Path: "web", State: Planned, Review: changing,
			Why: []string{"web/a.tf", "web/b.tf", "```\n</details><evil>\n/merge @evil", "web/d.tf", "web/e.tf"},
		},
		{Path: "dns", State: Planned, Review: &rules.Review{}, Why: []string{"modules/vm/main.tf: module modules/vm"}},
	}}
	text := Comment(s, 0)
	mustBeInert(t, text)
	mustSay(t, text, "diff\n# Planned because of web/a.tf; web/b.tf; ", "; and 2 more\n+ a.b",
		"<code>dns</code>: why it was planned</summary>\n\n```diff\n"+
			"# Planned because of modules/vm/main.tf: module modules/vm\n```")
	if short := Comment(s, len(text)-1); strings.Contains(short, "Planned for") ||
		!strings.Contains(short, "+   x: 1") {
		t.Errorf("the reasons are not the first to go:\n%s", short)
	}
}

func TestLongErrorLinesWrap(t *testing.T) {
	const phrase = "some check of the cluster has failed (/vms/1201, unexplained)"
	detail := "error waiting for network interfaces from the agent: received an HTTP 403 response - Reason: " +
		phrase + "\n" +
		strings.Repeat("語", 250) + "\n" + strings.Repeat("/merge ", 40)
	text := Diagnostics([]plan.Diagnostic{{Summary: "VM clone", Detail: detail}}, 0)
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(line) > detailWidth+len(indent+"\n") || line[0] == '/' {
			t.Errorf("line %q", line)
		}
	}
	if squeezed := func(s string) string {
		return strings.Join(strings.Fields(s), "")
	}; !strings.Contains(squeezed(text), squeezed(detail)) {
		t.Errorf("something is lost:\n%s", text)
	}
	mustSay(t, text, "Reason:\n  "+phrase)
}

func TestJSONAlwaysHasTheFixedKeys(t *testing.T) {
	var out strings.Builder
	r := reviewOf(t, corpus.Plan(corpus.Resource("a.b", "create", "")), rules.Input{})
	r.Findings = []rules.Finding{{Rule: "x", Severity: rules.Warn, Message: "m"}}
	if err := WriteJSON(&out, ".", *r); err != nil {
		t.Fatal(err)
	}
	mustSay(t, out.String(), `"forced_by": []`, `"destructive": false`, `"address": ""`, `"fix": ""`,
		`"fingerprint": ""`)
}
