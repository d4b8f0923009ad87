package plan

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// outcomes describes a ledger as "web01 failed gone, web02 done; destructive".
func outcomes(l Ledger) string {
	var entries []string
	for _, e := range l.Entries {
		entry := e.Address[strings.LastIndex(e.Address, ".")+1:] + " " + string(e.Status)
		if e.Gone {
			entry += " gone"
		}
		entries = append(entries, entry)
	}
	text := strings.Join(entries, ", ")
	lossBegun := func(e Entry) bool { return e.Destructive && e.Status != NotStarted && !e.Spared }
	if slices.ContainsFunc(l.Entries, lossBegun) {
		text += "; destructive"
	}
	if l.Complete {
		text += "; complete"
	}
	return text
}

func recorded(t *testing.T, name string) ([]Change, string) {
	t.Helper()
	p := read(t, string(corpus.File(t, "applies", name, "plan.json")), Options{})
	return p.Changes, string(corpus.File(t, "applies", name, "apply.jsonl"))
}

func TestRecordedApplies(t *testing.T) {
	want := map[string]string{
		"bpg-agent-403":            "web01 done; complete",
		"bpg-delete-protected":     "web01 failed; destructive",
		"bpg-disk-shrink-refused":  "web01 failed",
		"bpg-interrupted":          "web01 done, web02 done, web03 not_started",
		"bpg-replace-create-fails": "web01 failed gone, web02 done; destructive",
		"bpg-success": "" +
			"dns01 done gone, web01 done gone, web02 done, web03 done; destructive; complete",
		"bpg-vmid-exists":              "web01 failed",
		"telmate-agent-403":            "app01 failed",
		"telmate-delete-protected":     "app01 failed; destructive",
		"telmate-replace-create-fails": "app01 failed gone; destructive",
		"telmate-success":              "cache01 done gone, app01 done, app02 done; destructive; complete",
		"telmate-vmid-exists":          "app01 failed",
	}
	cases, err := os.ReadDir(corpus.Path("applies"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		changes, log := recorded(t, c.Name())
		var l Ledger
		if err := json.Unmarshal(
			[]byte(strings.Trim(stored(t, ReadLedger(changes, strings.NewReader(log), nil)), "[]")), &l); err != nil {
			t.Fatal(err)
		}
		same(t, c.Name(), outcomes(l), want[c.Name()])
		same(t, c.Name()+" has one error", len(l.Errors) == 1, !l.Complete)
	}
}

func TestDamagedLogs(t *testing.T) {
	changes, log := recorded(t, "telmate-replace-create-fails")
	within := func(marker string) string { return log[:strings.Index(log, marker)] }
	for name, c := range map[string]struct{ log, want string }{
		"empty":               {"", "app01 not_started"},
		"cut in the delete":   {within("Destruction complete"), "app01 begun; destructive"},
		"cut between the two": {within("Creating..."), "app01 begun gone; destructive"},
		"other and huge lines": {"noise\n[1]\n" + strings.Repeat("x", 3<<20) + "\n" + log,
			"app01 failed gone; destructive"},
		"a prefix and CRLF": {strings.ReplaceAll(log, "\n", "\r\ntofu: "), "app01 failed gone; destructive"},
	} {
		same(t, name, outcomes(ReadLedger(changes, strings.NewReader(c.log), nil)), c.want)
	}
	l := ReadLedger(changes, strings.NewReader(log), redact.New("quota", "app01"))
	same(t, "entry", []string{l.Entries[0].Address, l.Entries[0].Error},
		[]string{"proxmox_vm_qemu.app01",
			"clone failed: rbd error: rbd: create error: (122) Disk (sensitive) exceeded"})
}

func TestAnUpdateThatTakesADiskIsADestructiveStep(t *testing.T) {
	_, log := recorded(t, "bpg-disk-shrink-refused")
	changes := read(t, string(corpus.Load(t, "bpg-disk-removed").JSON), Options{}).Changes
	same(t, "ledger", outcomes(ReadLedger(changes, strings.NewReader(log), nil)), "web01 failed; destructive")
}

func TestReadDiagnostics(t *testing.T) {
	const failure = `{"@level":"error","type":"diagnostic","diagnostic":{"severity":"error","summary":"Bad hunter22",` +
		`"detail":"d","address":"a.b",` +
		`"range":{"filename":"main.tf","start":{"line":3}},"snippet":{"code":"source"}}}` + "\n"
	for name, c := range map[string]struct {
		log  string
		want []Diagnostic
	}{
		"errors, each once": {"noise\n" + failure + failure,
			[]Diagnostic{{"Bad (sensitive)", "d", "a.b", "main.tf", 3}}},
		"a warning":   {strings.ReplaceAll(failure, `"error"`, `"warning"`), nil},
		"a cut event": {failure[:len(failure)-5], nil},
		"a crash": {"panic: hun\x1b[1mter22\n\ngoroutine 1\n",
			[]Diagnostic{{Summary: "panic: (sensitive)", Detail: "goroutine 1"}}},
		"prose": {"Initializing...\n╷\n│ Error: Bad value\n│ \n│   on main.tf line 3:\n│    3:   key = \"source\"\n" +
			"│     ├────\n│     │ var.x is \"source\"\n│ \n│ Why.\n╵\n",
			[]Diagnostic{{"Bad value", "Why.", "", "main.tf", 3}}},
		"several in prose": {"Error: One\n\n  on my root/a.tf line 2, in terraform:\n   2: source\n\nWhy.\n\n" +
			"Warning: Old\n\nMind.\n\n" +
			"Error: Two\n\n  with a.b[\"x\"],\n  on b.tf line 7, in resource \"a\" \"b\":\n   7: source\n\n" +
			"Error: Three\n\nNo place.\n\nError: Three\n\nNo place.\n",
			[]Diagnostic{{"One", "Why.", "", "my root/a.tf", 2}, {"Two", "", `a.b["x"]`, "b.tf", 7},
				{Summary: "Three", Detail: "No place."}}},
	} {
		same(t, name, ReadDiagnostics(bytes.NewBufferString(c.log), redact.New("hunter22")), c.want)
	}
}

func TestWarningsAreKeptOnce(t *testing.T) {
	changes, log := recorded(t, "bpg-agent-403")
	deprecation := `{"@level":"warn","type":"diagnostic","diagnostic":{"severity":"warning",` +
		`"summary":"Deprecated attribute"}}` + "\n"
	got := ReadLedger(changes, strings.NewReader(deprecation+log+log), redact.New("GuestAgent")).Warnings
	if len(got) != 1 || !strings.Contains(got[0].Summary+got[0].Detail, "VM."+redact.Mask+".Audit") {
		t.Errorf("got %+v", got)
	}
}

func TestTheStoredLedgerMakesUpForALogThatWasCutShort(t *testing.T) {
	order := []Entry{
		{Status: NotStarted}, {Status: Begun, Spared: true}, {Status: Begun}, {Status: Begun, Gone: true},
		{Status: Done, Gone: true},
	}
	for i, logged := range order {
		for j, stored := range order {
			read := Ledger{Entries: []Entry{logged}}
			behind := read.CatchUp(Ledger{Entries: []Entry{stored}})
			if behind != (j > i) || !slices.Equal(read.Entries, order[max(i, j):][:1]) {
				t.Errorf("logged %+v, stored %+v: got %+v, %t", logged, stored, read.Entries, behind)
			}
		}
	}
}
