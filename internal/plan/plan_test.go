package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func read(t testing.TB, planJSON string, o Options) *Plan {
	t.Helper()
	p, err := Read(strings.NewReader(planJSON), o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func stored(t *testing.T, values ...any) string {
	t.Helper()
	data, err := json.Marshal(values)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Disk{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestCorpus(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		p := read(t, string(c.JSON), Options{})
		n := Count(p.Changes)
		same(t, "counts", map[string]int{
			"create": n.Create, "update": n.Update, "replace": n.Replace, "delete": n.Delete, "forget": n.Forget,
			"import": n.Import, "move": n.Move,
		}, c.Counts)
		var destructive []string
		for _, change := range p.Changes {
			if change.Destructive {
				destructive = append(destructive, change.Address)
			}
			same(t, "forced_by", change.ForcedBy, c.ForcedBy[change.Address])
		}
		same(t, "destructive", slices.Sorted(slices.Values(destructive)), slices.Sorted(slices.Values(c.Destructive)))
		for _, secret := range c.Secrets {
			if strings.Contains(stored(t, p), secret) || p.Redact(secret) == secret {
				t.Errorf("%s is not hidden", secret)
			}
		}
	})
}

func TestPlansOfOtherProjects(t *testing.T) {
	files, _ := filepath.Glob(testbed.Outside("plans", "*.json"))
	if len(files) == 0 {
		t.Skip("the published plans are not here")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			p, err := Read(bytes.NewReader(data), Options{})
			if strings.Contains(file, "errored") != errors.Is(err, ErrErrored) ||
				err != nil && !errors.Is(err, ErrErrored) {
				t.Fatal(err)
			} else if err != nil {
				return
			}
			var whole struct {
				Changes []tfjson.ResourceChange `json:"resource_changes"`
			}
			if err := json.Unmarshal(data, &whole); err != nil {
				t.Fatal(err)
			}
			steps := map[tfjson.Action]int{}
			for _, rc := range whole.Changes {
				for _, action := range rc.Change.Actions {
					steps[action]++
				}
			}
			n := Count(p.Changes)
			same(t, "creates, updates, deletes, unknown",
				[]int{n.Create + n.Replace, n.Update, n.Delete + n.Replace, n.Unknown},
				[]int{steps["create"], steps["update"], steps["delete"], 0})
		})
	}
}

func TestWhatIsNoPlanIsAnError(t *testing.T) {
	whole := corpus.Plan(corpus.Resource("a.b", "delete", ""))
	for input, want := range map[string]string{
		"": "empty", " \n": "empty", "{}": "not a plan", "null": "not plan JSON", "[]": "not plan JSON",
		"Plan: 1 to add":     "not plan JSON",
		whole[:len(whole)/2]: "halfway", whole[:len(whole)-1]: "halfway", whole + whole: "more than one plan",
		corpus.PlanWith(`"errored":true`):                "errored",
		corpus.Plan("null"):                              "lacks",
		corpus.Plan(`{"address":"a.b"}`):                 "lacks",
		corpus.PlanWith(`"output_changes":{"a":null}`):   "lacks",
		`{"format_version":"1.0"}`:                       "not a plan",
		`{"format_version":"1.0","values":{}}`:           "a state",
		`{"version":4,"lineage":"x"}`:                    "a state",
		`{"format_version":"2.0","resource_changes":[]}`: "version",
		"{\"@level\":\"info\"}\n{\"@level\":\"info\"}\n": "event log",
	} {
		if _, err := Read(strings.NewReader(input), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func TestActionsDecideAndReasonsDoNot(t *testing.T) {
	for actions, want := range map[string]struct {
		counts      Counts
		destructive bool
	}{
		"delete,create": {Counts{Replace: 1}, true}, "create,delete": {Counts{Replace: 1}, true},
		"delete": {Counts{Delete: 1}, true},
		"forget": {Counts{Forget: 1}, false}, "forget,create": {Counts{Create: 1, Forget: 1}, false},
		"create,forget": {Counts{Create: 1, Forget: 1}, false},
		"vaporize":      {Counts{Unknown: 1}, true}, "update,delete": {Counts{Unknown: 1}, true},
		"": {Counts{Unknown: 1}, true},
	} {
		for _, reason := range []string{"", "replace_because_tainted", "replace_by_request",
			"replace_by_triggers", "invented"} {
			p := read(t, corpus.Plan(corpus.Resource("a.b", actions, "", `"action_reason":`+corpus.Quote(reason))),
				Options{})
			same(t, actions, Count(p.Changes), want.counts)
			same(t, actions, p.Changes[0].Destructive, want.destructive)
		}
	}
}

func TestDisposable(t *testing.T) {
	o := Options{Disposable: []string{"local_file", "terraform_data.up*", "null_resource.a", "proxmox_*"}}
	for address, want := range map[string]bool{
		"local_file.x": true, "terraform_data.upload[0]": true, `null_resource.a["k]"]`: true,
		"null_resource.ab": false, "local_filer.x": false, "proxmox_vm_qemu.x": false,
	} {
		c := read(t, corpus.Plan(corpus.Resource(address, "delete", "")), o).Changes[0]
		same(t, address, []bool{c.Disposable, c.Destructive}, []bool{want, !want})
	}
}

func TestDigest(t *testing.T) {
	update := func(address, after string) string {
		return corpus.Resource(address, "update", `"before":{"id":"1"},"after_sensitive":{"pin":true},"after":`+after)
	}
	digest := func(planJSON string) string {
		return read(t, planJSON, Options{Unstable: []string{"a.b.salt"}}).Digest()
	}
	one, other := update("a.b[0]", `{"pin":"x1","n":9007199254740992,"salt":1}`), update("a.c", `{"salt":1}`)
	edited := func(old, replacement string) string {
		return corpus.Plan(strings.Replace(one, old, replacement, 1), other)
	}
	for name, c := range map[string]struct {
		plan  string
		equal bool
	}{
		"another order":         {corpus.Plan(other, one), true},
		"another time":          {corpus.PlanWith(`"timestamp":"later"`, one, other), true},
		"an untouched resource": {corpus.Plan(one, other, corpus.Resource("a.d", "no-op", "")), true},
		"an unstable attribute": {edited(`"salt":1`, `"salt":2`), true},
		"its namesake":          {corpus.Plan(one, update("a.c", `{"salt":2}`)), false},
		"a hidden value":        {edited("x1", "x2"), false},
		"a large number":        {edited("992", "993"), false},
		"another object":        {edited(`"id":"1"`, `"id":"2"`), false},
		"another action":        {edited(`"update"`, `"delete","create"`), false},
		"a move": {corpus.Plan(one, other,
			corpus.Resource("a.d", "no-op", "", `"previous_address":"a.e"`)), false},
		"an import": {corpus.Plan(one, other, corpus.Resource("a.d", "no-op", `"importing":{"id":"7"}`)),
			false},
		"an output": {corpus.PlanWith(`"output_changes":{"o":{"actions":["create"],"after":1}}`, one,
			other), false},
		"a provider action": {corpus.PlanWith(`"action_invocations":[{"address":"action.a.b"}]`, one, other),
			false},
	} {
		same(t, name, digest(c.plan) == digest(corpus.Plan(one, other)), c.equal)
	}
}

func TestSecretsAreHiddenWhereverTheyAreCopied(t *testing.T) {
	const text = "LEAK-variable LEAK-data LEAK-module LEAK-provider LEAK-option LEAK-marked LEAK-output"
	planJSON := corpus.PlanWith(`"variables":{"v":{"value":{"a":["LEAK-variable"]}},"open":{"value":"public"}},
		"output_changes":{"o":{"actions":["create"],"after":"LEAK-output","after_sensitive":true}},
		"prior_state":{"values":{"root_module":{"child_modules":[{"resources":[
			{"values":{"d":"LEAK-data"},"sensitive_values":{"d":true}}]}]}}},
		"configuration":{"provider_config":{"p":{
			"expressions":{"ssh":[{"password":{"constant_value":"LEAK-provider"}}]}}},
			"root_module":{"variables":{"v":{"sensitive":true}},
			"module_calls":{"m":{"expressions":{"in":{"constant_value":"LEAK-module"}},
				"module":{"variables":{"in":{"sensitive":true}}}}}}}`,
		corpus.Resource("a.quiet", "no-op", `"before":{"x":"LEAK-marked"},"before_sensitive":{"x":true}`),
		corpus.Resource("proxmox_vm_qemu.b", "delete,create",
			`"importing":{"id":"LEAK-data"},"replace_paths":[["map","LEAK-data"],["hidden","LEAK-key"]],
			"before":{"id":"LEAK-data","name":"LEAK-data","was_open":"LEAK-old",
				"disk":[{"slot":"LEAK-data","storage":"LEAK-data"}]},
			"after":{"note":"public `+text+
				`","map":{"LEAK-data":1},"hidden":{"LEAK-key":1},"was_open":"x",
				"user_data":"a: b\npassword: LEAK-plain\n","admin_password":"LEAK-named"},
			"after_sensitive":{"hidden":true,"was_open":true}`))
	p := read(t, planJSON, Options{Secrets: []string{"LEAK-option"}})
	if got := stored(t, p); strings.Contains(got, "LEAK") || !strings.Contains(got, "public (sensitive)") {
		t.Error(got)
	}
	same(t, "variables", []string{p.Variable("v").String(), p.Variable("open").String()},
		[]string{"(sensitive)", `"public"`})
	errored := strings.Replace(planJSON, "{", `{"errored":true,`, 1)
	same(t, "an errored plan's secrets", SecretsIn([]byte(errored)), p.Secrets())
	if cut := planJSON[:strings.Index(planJSON, `"prior_state"`)]; !slices.Contains(SecretsIn([]byte(cut)),
		"LEAK-variable") {
		t.Error("half a plan gives no secrets")
	}
}

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct {
		actions, change string
		want            []Attribute
	}{
		"a create has what is known and not empty": {"create",
			`"after":{"a":1,"b":"","c":[],"d":null,"e":[{"f":"x"}]},"after_unknown":{"id":true}`,
			[]Attribute{{Path: "a", After: "1"}, {Path: "e[0].f", After: `"x"`}}},
		"an update has what changes": {"update",
			`"before":{"a":1,"b":null,"ip":"x","m":{"k.1":1},"s":1},"after":{"a":2,"b":[],"m":{},"s":1},` +
				`"after_unknown":{"ip":true}`,
			[]Attribute{{Path: "a", Before: "1", After: "2"}, {Path: "ip", Before: `"x"`, After: NotKnown},
				{Path: `m["k.1"]`, Before: "1"}}},
		"a replace has its cause and no noise": {"delete,create",
			`"before":{"id":"1","off":false,"c":[{"f":"x"}]},"after":{"c":[{}]},"after_unknown":{"id":true,` +
				`"c":[{"f":true}]},"replace_paths":[["c",0,"f"]]`,
			[]Attribute{{Path: "c[0].f", Before: `"x"`, After: NotKnown, Forces: true}}},
		"text has its changed lines": {"update", `"before":{"t":"a\nb\nc\n"},"after":{"t":"a\n- x\nc\n"}`,
			[]Attribute{{Path: "t", Lines: []string{" a", "-b", "+- x", " c"}}}},
		"a changed secret is still a change": {"update",
			`"before":{"t":"a\npassword: one\n"},"after":{"t":"a\npassword: two\n"}`,
			[]Attribute{{Path: "t", Lines: []string{"#a hidden value changes"}}}},
	} {
		same(t, name, read(t, corpus.Plan(corpus.Resource("a.b", c.actions, c.change)), Options{}).Changes[0].Diff,
			c.want)
	}
}

func TestExcerptsKeepTheDifferenceInSight(t *testing.T) {
	start := strings.Repeat("é", 500)
	before, after := Attribute{Before: start + "old", After: start + "new"}.Excerpts(40)
	same(t, "excerpts", []string{before, after}, []string{"…éééééold", "…ééééénew"})
}

func TestDriftLeavesOutNoise(t *testing.T) {
	for name, want := range map[string]int{
		"bpg-noop-refresh-noise": 0, "bpg-drift-deleted-in-gui": 1, "bpg-drift-gui-disk-grown": 1,
	} {
		same(t, name, len(read(t, string(corpus.Load(t, name).JSON), Options{}).Drift), want)
	}
}

func BenchmarkRead(b *testing.B) {
	planJSON := string(corpus.Load(b, "bpg-large-200").JSON)
	b.SetBytes(int64(len(planJSON)))
	b.ReportAllocs()
	for b.Loop() {
		read(b, planJSON, Options{})
	}
}
