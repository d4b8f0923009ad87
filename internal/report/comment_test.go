package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

// reviewOf returns a review as it comes back from the store.
func reviewOf(t *testing.T, planJSON string, in rules.Input, secrets ...string) *rules.Review {
	t.Helper()
	o := in.Policy.PlanOptions()
	o.Secrets = secrets
	var err error
	if in.Plan, err = plan.Read(strings.NewReader(planJSON), o); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(rules.NewReview(in.Plan, rules.Check(in)))
	var stored rules.Review
	if err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("the review does not survive JSON: %v", err)
	}
	return &stored
}

func corpusReview(t *testing.T, name string) *rules.Review {
	t.Helper()
	return reviewOf(t, string(corpus.Load(t, name).JSON), rules.Input{})
}

func plannedRoot(r *rules.Review) Summary {
	return Summary{Roots: []Root{{Path: "prod", State: Planned, Review: r}}}
}

func mustSay(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text[:min(len(text), 3000)])
		}
	}
}

func TestWholeComment(t *testing.T) {
	got := Comment(Summary{
		Roots: []Root{
			{Path: "prod/dns", State: Planned, Engine: "OpenTofu 1.11.5", Review: corpusReview(t, "bpg-noop")},
			{
				Path: "prod/web", State: Planned, Engine: "OpenTofu 1.11.5",
				Review: corpusReview(t, "bpg-clone-source-replace"), Previous: corpusReview(t, "bpg-tag-change"),
			},
		},
		Next: "'/apply'", Commit: "1a2b3c4d5e6f", Target: "main",
	}, 65536)
	want := `### 🛑 1 VM will be destroyed and created again

- **web01** (VM 1201) in 'prod/web': replaced

**Next:** '/apply'

> [!CAUTION]
> In 'prod/web':
>
> **web01** (VM 1201 on pve01) is replaced. Its 40 GB disk 'scsi0' on 'ceph-vm' is lost. ` +
		`Forced by 'clone[0].vm_id': '9000' → '9001'.` + lineBreak +
		`> To keep the VM, undo that change or add 'clone' to 'lifecycle.ignore_changes'.
>
> '''hcl
> # in proxmox_virtual_environment_vm.web01
> lifecycle {
>   ignore_changes = [clone]
> }
> '''

| Root | Replace | |
|---|--:|---|
| 'prod/web' | **1** | needs confirmation |
| 'prod/dns' | | no changes |

<details><summary><code>prod/web</code>: 1 change</summary>

'''diff
-/+ proxmox_virtual_environment_vm.web01  # web01 (VM 1201 on pve01)
!   clone[0].vm_id: 9000 → 9001  # forces the replace
-   initialization[0].interface: "ide2"
'''

</details>

<sub>Commit 1a2b3c4, planned for main · OpenTofu 1.11.5 · since the last plan: web01 is now replaced</sub>`
	if strings.ReplaceAll(got, "`", "'") != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheListUnderTheHeadline(t *testing.T) {
	root := func(path string, state RootState, name string) Root {
		return Root{Path: path, State: state, Review: corpusReview(t, name)}
	}
	update := func(name string) Root {
		return Root{State: Planned, Review: reviewOf(t, string(corpus.File(t, "updates", name+".json")), rules.Input{})}
	}
	for want, roots := range map[string][]Root{
		"":                                     {root("a", Planned, "bpg-tag-change")},
		"**web01** (VM 1201): made a template": {update("bpg-to-template")},
		"**web01** (VM 1201): loses disk `tpmstate0`":  {update("bpg-tpm-removed")},
		"**web01** (VM 1201): may have been destroyed": {root("a", ApplyFailed, "bpg-tainted")},
		"**web01** (VM 1201) in `b`: loses disk `scsi1`; **web01** (VM 1201) in `a`: was replaced": {
			root("a", Applied, "bpg-tainted"), root("b", Planned, "bpg-disk-removed"),
		},
	} {
		if got := strings.Join(Summary{Roots: roots}.Losses(), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	mustSay(t, Headline(*update("bpg-to-template").Review), "1 VM will be turned into a template")

	resources := append(manyChanges(4, "delete,create"), corpus.Resource("z.other", "delete", ""),
		corpus.Resource("proxmox_lxc.z", "delete", `"before":{"hostname":"db01","vmid":7}`))
	mustSay(t, Comment(plannedRoot(reviewOf(t, corpus.Plan(resources...), rules.Input{})), 0),
		"\n\n- **db01** (container 7): destroyed\n- **`z.other`**: destroyed\n- **`a.delete,create[0]`**: replaced\n",
		"[2]`**: replaced\n- and 1 more\n\n")
}

func TestCorpusComments(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		r := reviewOf(t, string(c.JSON), rules.Input{})
		text := Comment(plannedRoot(r), 65536)
		if strings.Contains(text, "CANARY") || strings.HasPrefix(text, "### 🛑") != (len(c.Destructive) > 0) {
			t.Errorf("a secret shows, or the headline is wrong:\n%s", text)
		}
		mustSay(t, text, c.Destructive...)
	})
}

func TestHeadline(t *testing.T) {
	replace, tags, noop := corpusReview(t, "bpg-tainted"), corpusReview(t, "bpg-tag-change"),
		corpusReview(t, "bpg-noop")
	at := func(state RootState, r *rules.Review) Root { return Root{Path: "x", State: state, Review: r} }
	custom := func(in rules.Input, resources ...string) []Root {
		return []Root{at(Planned, reviewOf(t, corpus.Plan(resources...), in))}
	}
	for want, roots := range map[string][]Root{
		"No changes":                   {at(Planned, noop)},
		"Nothing is lost: 2 to change": {at(Planned, tags), at(Planned, tags), at(Applied, tags)},
		"Applying: 1 to change":        {at(Applying, tags)},
		"Applied: 1 changed":           {at(Applied, tags), at(Planned, noop)},
		"Applied":                      {at(Applied, nil)},
		"1 to change, with 1 warning":  {at(Planned, corpusReview(t, "bpg-disk-shrink"))},

		"Planning":                  {at(Planning, noop)},
		"Planning in 1 root":        {at(Planned, nil), at(Planned, noop)},
		"The plan failed":           {at(PlanFailed, replace)},
		"The plan failed in 1 root": {at(Planned, noop), at(PlanFailed, nil)},
		"The plan is stale":         {at(Stale, noop)},
		"The apply failed":          {at(ApplyFailed, tags)},
		"The apply is blocked":      custom(rules.Input{LocalState: true}),
		"Needs confirmation":        custom(rules.Input{StateChange: "another workspace"}),

		"1 VM is being destroyed and created again": {at(Applying, replace)},
		"2 VMs were destroyed and created again": {at(Applied, replace),
			at(Applied, replace)},
		"The apply failed; 1 VM may have been destroyed": {at(ApplyFailed, replace)},
		"1 VM will lose 1 disk; 1 VM was destroyed and created again": {at(Applied, replace),
			at(Planned, corpusReview(t, "bpg-disk-removed"))},
		"1 VM will be destroyed and created again; the plan failed in 1 root": {at(PlanFailed, nil),
			at(Planned, replace)},
		"1 VM and 1 container will be destroyed, 1 VM will be replaced": {at(Planned, replace),
			at(Planned, corpusReview(t, "bpg-destroy-vm-and-ct"))},
		"1 resource will be changed in an unknown way": custom(rules.Input{},
			corpus.Resource("a.b", "vaporize", "")),
		"Nothing is lost: 1 disposable resource": custom(rules.Input{},
			corpus.Resource("local_file.a", "delete,create", "")),
	} {
		if got := (Summary{Roots: roots}).Headline(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	mustSay(t, Headline(*tags, *replace), "1 VM will be destroyed")
}

func TestOnlyAGraveNoticeLeadsALoss(t *testing.T) {
	s := plannedRoot(corpusReview(t, "bpg-tag-change"))
	s.Notices = []Notice{{Title: "A root was removed", Body: "one\ntwo"},
		{Title: "Merge conflict", Body: "Rebase.", Grave: true}}
	mustSay(t, Comment(s, 0),
		"### ❌ Merge conflict\n\nRebase.\n\n> [!WARNING]\n> **A root was removed**\n>\n> one\n> two\n\n| Root")
	s.Roots[0].Review = corpusReview(t, "bpg-tainted")
	s.Notices[1].Title = "Merged, but never applied"
	mustSay(t, Comment(s, 0), "### 🚨 Merged, but never applied; 1 VM will be destroyed and created again\n\nRebase.\n")
	s.Roots[0].State, s.Notices[1].Title = ApplyFailed, "The apply failed"
	mustSay(t, Comment(s, 0), "### 🚨 The apply failed; 1 VM may have been destroyed\n")
	s.Roots[0].State, s.Notices = Planned, s.Notices[:1]
	mustSay(t, Comment(s, 0), "### 🛑 1 VM will be destroyed and created again\n\n- **web01** (VM 1201): replaced\n\n"+
		"> [!WARNING]\n> **A root was removed**")
}

func TestAppliedLossesArePast(t *testing.T) {
	text := Comment(Summary{
		Roots: []Root{{
			Path: "a", State: Applied, Note: "applied by **ana**", Review: corpusReview(t, "bpg-clone-source-replace"),
		}},
	}, 0)
	mustSay(t, text, "**web01** (VM 1201 on pve01) was replaced. Lost: 40 GB disk", "| applied by **ana** |")
	if strings.Contains(text, "To keep") {
		t.Errorf("advice comes too late:\n%s", text)
	}
}

func TestAnAppliedPlansFindingsAreDated(t *testing.T) {
	review := *corpusReview(t, "bpg-create-clean")
	review.Findings = []rules.Finding{{Rule: "pve-last-backup", Severity: rules.Info, Message: "It will be backed up."}}
	const dated = "Before the apply, the plan said:\n\nℹ️ It will be backed up."
	for state, want := range map[RootState]bool{Planned: false, Applied: true} {
		text := Comment(Summary{Roots: []Root{{Path: "a", State: state, Review: &review}}}, 0)
		if strings.Contains(text, dated) != want {
			t.Errorf("%s:\n%s", state, text)
		}
	}
}

func TestZeroCountsAreNotNoChanges(t *testing.T) {
	for want, planJSON := range map[string]string{
		"moved from a.a":                  corpus.Plan(corpus.Resource("a.b", "no-op", "", `"previous_address":"a.a"`)),
		"imported from 7":                 corpus.Plan(corpus.Resource("a.b", "no-op", `"importing":{"id":"7"}`)),
		"left running, no longer managed": corpus.Plan(corpus.Resource("a.b", "forget", "")),
		"1 changed output":                corpus.PlanWith(`"output_changes":{"o":{"actions":["create"],"after":1}}`),
		"1 provider action":               corpus.PlanWith(`"action_invocations":[{"address":"action.a.b"}]`),
		"1 deferred change": corpus.PlanWith(`"deferred_changes":[{"resource_change":` +
			corpus.Resource("a.b", "create", "") + `}]`),
	} {
		r := reviewOf(t, planJSON, rules.Input{})
		text := Comment(plannedRoot(r), 0)
		mustSay(t, text, want)
		if r.Empty() || strings.Contains(strings.ToLower(text), "no changes") {
			t.Errorf("reads as no changes:\n%s", text)
		}
	}
}

func TestASecretCannotEraseOurWords(t *testing.T) {
	planJSON := corpus.Plan(corpus.Resource("a.destroyed", "delete", ""),
		corpus.Resource("a.b", "create", `"after":{"note":"destroyed"}`))
	text := Comment(plannedRoot(reviewOf(t, planJSON, rules.Input{}, "destroyed", "1")), 0)
	mustSay(t, text, "1 resource will be destroyed", "**`a.destroyed`** is destroyed", "note: (sensitive)")
}

func manyChanges(n int, actions string) []string {
	var resources []string
	for i := range n {
		resources = append(resources, corpus.Resource(fmt.Sprintf("a.%s[%d]", actions, i), actions,
			`"before":{"note":"旧い説明"},"after":{"note":"`+strings.Repeat("説明", 20)+fmt.Sprint(i)+`"}`))
	}
	return resources
}

func TestABigPlanKeepsItsDestroy(t *testing.T) {
	s := plannedRoot(reviewOf(t,
		corpus.Plan(append(manyChanges(2000, "update"), corpus.Resource("z.last", "delete", ""))...), rules.Input{}))
	s.Next = "confirm"
	for _, limit := range []int{65536, 8000, 700} {
		text := Comment(s, limit)
		if len(text) > limit || !utf8.ValidString(text) || strings.Count(text, "```")%2 != 0 {
			t.Errorf("limit %d: %d bytes, or a broken comment", limit, len(text))
		}
		mustSay(t, text[:400], "**`z.last`**", "**Next:** confirm")
		mustSay(t, text, "| 2000 |", "left out", "For the whole plan", "**`z.last`** is destroyed")
	}
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	const losses = 60
	s := plannedRoot(reviewOf(t, corpus.Plan(append(manyChanges(losses, "delete"), manyChanges(20, "update")...)...),
		rules.Input{LocalState: true}))
	s.Roots = append(s.Roots, Root{Path: "warned", State: Planned, Review: corpusReview(t, "bpg-disk-shrink")},
		Root{
			Path: "broken", State: PlanFailed,
			Errors: []plan.Diagnostic{{Summary: "Bad", Detail: strings.Repeat("why ", 2000)}},
		})
	for limit := 1; limit < 20000; limit += 1 + limit/8 {
		text := Comment(s, limit)
		if len(text) > limit || !utf8.ValidString(text) {
			t.Fatalf("limit %d: %d bytes, or a cut character", limit, len(text))
		}
		if limit < 1200 {
			continue
		}
		mustSay(t, text, "60 resources will be destroyed", "⛔", "**Error:** Bad")
		if named := strings.Count(text[strings.Index(text, "[!CAUTION]"):], "`a.delete["); named < losses {
			mustSay(t, text, fmt.Sprintf("Not shown: %d of 61", losses-named))
		}
		if !regexp.MustCompile(`cannot shrink|1 lesser finding|1 finding`).MatchString(text) {
			t.Errorf("limit %d: the warning is gone:\n%s", limit, text)
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	for _, hostile := range []string{
		"```\n</details><evil>\n/merge\n````", "`<evil>` `` <evil> `", "a | <evil> \\| @evil",
		"\n\n# @evil\n- [x](http://evil)",
		"</code></summary></sub><evil>", "\x1b[31m\r/merge\u2028/merge @evil", "\\`<evil>\\",
		"** ![x](http://evil) **", "<!-- @evil",
	} {
		q := corpus.Quote(hostile)
		r := reviewOf(t, corpus.PlanWith(`"output_changes":{`+q+`:{"actions":["create"],"after":`+q+`}}`,
			corpus.Resource("proxmox_vm_qemu."+hostile, "delete,create",
				`"replace_paths":[[`+q+`]],"importing":{"id":`+q+`},"after":{`+q+`:"x"},
				"before":{`+q+`:`+q+`,"name":`+q+`,"target_node":`+q+`,"disk":[{"slot":`+q+`,"storage":`+q+`}]}`),
			corpus.Resource("a."+hostile, "delete", "",
				`"action_reason":"delete_because_each_key","previous_address":`+q),
			corpus.Resource("a.b", "delete,create", "", `"action_reason":`+q, `"deposed":`+q)),
			rules.Input{StateChange: hostile})
		for _, state := range []RootState{Planned, Applied, ApplyFailed} {
			root := Root{Path: hostile, State: state, Engine: hostile, Review: r, Previous: &rules.Review{},
				Errors: []plan.Diagnostic{{Summary: hostile, Detail: hostile, Address: hostile, File: hostile}}}
			s := Summary{
				Roots: []Root{root, root}, Notices: []Notice{{Title: hostile}}, Next: "END", Commit: hostile,
				Target: hostile,
			}
			for _, limit := range []int{0, 3500} {
				mustBeInert(t, Comment(s, limit))
			}
		}
	}
}

func mustBeInert(t *testing.T, comment string) {
	t.Helper()
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(comment), &out); err != nil {
		t.Fatal(err)
	}
	page := out.String()
	outsideCode := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`).ReplaceAllString(page, "")
	if regexp.MustCompile(`<evil|<a |<img|<h1|<!--`).MatchString(page) || strings.Contains(outsideCode, "@evil") ||
		regexp.MustCompile(`(?m)^/|\x1b|\r`).MatchString(comment) ||
		strings.Count(page, "<details>") != strings.Count(page, "</details>") ||
		!strings.Contains(page, "<strong>Next:</strong> END") {
		t.Errorf("markup got through:\n%s", page)
	}
}

func TestDiagnosticsFit(t *testing.T) {
	var errs []plan.Diagnostic
	for i := range 50 {
		errs = append(errs, plan.Diagnostic{
			Summary: fmt.Sprint("Bad ", i), Detail: strings.Repeat("é", 5000), File: "main.tf", Line: 3,
		})
	}
	for limit, want := range map[int]string{
		0: wrapDetail(errs[0].Detail), 30000: "Bad 49", 1000: "**Error:** Bad 0 (`main.tf:3`)", 900: "Not shown: 4",
		30: "50 errors",
	} {
		text := Diagnostics(errs, limit)
		mustSay(t, text, want)
		if limit > 0 && len(text) > limit {
			t.Errorf("%d bytes, over %d", len(text), limit)
		}
	}
}

func BenchmarkShortenedComment(b *testing.B) {
	p, err := plan.Read(strings.NewReader(
		corpus.Plan(append(manyChanges(5000, "delete"), manyChanges(5000, "update")...)...)), plan.Options{})
	if err != nil {
		b.Fatal(err)
	}
	r := rules.NewReview(p, rules.Check(rules.Input{Plan: p}))
	for b.Loop() {
		Comment(plannedRoot(&r), 65536)
	}
}
