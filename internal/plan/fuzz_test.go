package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func FuzzRead(f *testing.F) {
	for _, file := range savedForms() {
		f.Add(file[:min(len(file), 4096)])
	}
	f.Add(corpus.Plan(corpus.Resource("proxmox_vm_qemu.a", "update",
		`"before":{"disk":[{"slot":"scsi0","size":"8G"}]},"after":{"disk":[]},"after_unknown":{"id":true},`+
			`"before_sensitive":{"disk":[{"size":true}]}`)))
	f.Add(corpus.PlanWith(`"output_changes":{"o":{"actions":["create"],"after":1}},` +
		`"action_invocations":[{"address":"a"}],"deferred_changes":[],"variables":{"v":{"value":1}}`))
	f.Fuzz(func(t *testing.T, file string) {
		SecretsIn([]byte(file))
		p, err := Read(strings.NewReader(file), Options{Unstable: []string{"a.b.note"}})
		if err != nil {
			return
		}
		stored(t, p, p.Digest())
		for _, c := range p.Changes {
			if (c.Action == Delete || c.Action == Replace || c.Action == Unknown) && !c.Destructive {
				t.Errorf("%s of %s is not destructive", c.Action, c.Address)
			}
		}
	})
}

// The reader of objects must change nothing that a JSON decoder can see.
func FuzzObjects(f *testing.F) {
	f.Add(`{"a":  ["}\\", "\"  {"],` + "\r\n" + `"b": {}}`)
	f.Fuzz(func(t *testing.T, object string) {
		var want, got map[string]any
		if json.Unmarshal([]byte(object), &want) != nil || want == nil || depth(want) > maxDepth/2 {
			return
		}
		text, err := plainText(strings.NewReader("before\n"+object+"\nafter"), MaxBytes)
		if err != nil {
			t.Fatal(err)
		}
		found := &objects{text: text}
		if err := found.next(); err != nil {
			t.Fatal(err)
		}
		if err := json.NewDecoder(found).Decode(&got); err != nil {
			t.Fatal(err)
		}
		same(t, "object", got, want)
	})
}

// Whatever two texts hold, a difference between them is shown.
func FuzzTextDiff(f *testing.F) {
	f.Add("a: 1\nb: [x, {y: z}]\nc: |\n  d\n", "a: 2\nb: &e !t []\n? k\n: v\n")
	f.Add(`{"a":[1,{"b":null}]}`, "[\n]")
	f.Add("a: 1\nb: 2\n", "b: 2\na: 1\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		if before == after || !utf8.ValidString(before) || !utf8.ValidString(after) {
			return
		}
		diff := textDiff(t, before, after)
		if len(diff) != 1 || len(diff[0].Lines) == 0 && diff[0].Before+diff[0].After == "" {
			t.Fatalf("the difference is not shown: %+v", diff)
		}
		for _, line := range diff[0].Lines {
			if line == "" || !strings.Contains("-+! #", line[:1]) {
				t.Errorf("%q has no sign", line)
			}
		}
	})
}

func FuzzLog(f *testing.F) {
	f.Add(`{"@level":"info","type":"apply_start","hook":{"resource":{"addr":"a.b"},"action":"delete"}}` + "\n")
	f.Add(`{"@level":"error","type":"diagnostic","diagnostic":{"severity":"error","summary":"s",` +
		`"range":{"filename":"f","start":{"line":1}}}}`)
	f.Add("╷\n│ Error: Bad\n│ \n│   on main.tf line 2:\n╵\n")
	f.Fuzz(func(t *testing.T, log string) {
		changes := []Change{{Address: "a.b", Action: Replace, Destructive: true}}
		if got := stored(t, ReadLedger(changes, strings.NewReader(log), nil),
			ReadDiagnostics(strings.NewReader(log), nil)); !strings.Contains(got, `"a.b"`) {
			t.Errorf("the ledger lost its change: %s", got)
		}
	})
}
