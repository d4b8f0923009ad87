package proxmox_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
	"github.com/planwarden/planwarden/rules"
)

// inspection reads a plan for a cluster that takes backups.
func inspection(t *testing.T, planJSON []byte, pve *fake.Server) (*plan.Plan, *rules.Inspection) {
	t.Helper()
	read, err := plan.Read(bytes.NewReader(planJSON), plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return read, rules.Inspect(rules.Input{Plan: read}, rules.Site{URL: pve.URL(), BackupStorage: "pbs"})
}

func TestTheCommentNamesTheWholeLoss(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.AddStorage(pbs, ceph)
	pve.Put(templates...)
	pve.Put(fake.Guest{VMID: 1201, Name: "web01", Snapshots: []string{"pre-upgrade"}, Config: map[string]string{
		"scsi0": "ceph-vm:vm-1201-disk-0,size=40G", "scsi1": "ceph-vm:vm-1201-disk-1,size=200G",
	}})
	pve.AddEntries(fake.HAResources, fake.Entry{"sid": "vm:1201"})
	pve.AddEntries(fake.Replications, fake.Entry{"id": "1201-0", "target": "pve02"})
	pve.AddEntries(
		fake.BackupJobs,
		fake.Entry{"id": "nightly", "vmid": "100,1201"},
		fake.Entry{"id": "other", "vmid": "12010"},
	)
	comment := func(grants fake.Grants) string {
		read, x := inspection(t, corpus.Load(t, "bpg-clone-source-replace").JSON, pve)
		questions, _ := x.Questions()
		verdict := x.Judge(connect(t, pve, grants).Survey(t.Context(), questions))
		return report.Markdown(
			".",
			rules.NewReview(read, append(rules.Check(rules.Input{Plan: read}), verdict.Findings...)),
		)
	}
	const want = "`9001`. It also loses its 200 GB disk `scsi1` on `ceph-vm`, which the code does not list. " +
		"It loses 1 snapshot that no backup holds (`pre-upgrade`). " +
		"It loses its place in HA, the replication job `1201-0` and the backup job `nightly`. "
	if got := comment(everywhere); !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
	if got := comment(fake.Grants{"/": fake.BackingUp}); !strings.Contains(got, "Not checked: the backup jobs") {
		t.Errorf("the hidden jobs are passed over in:\n%s", got)
	}
}

func TestAReplaceThatCannotSucceed(t *testing.T) {
	const name = "bpg-clone-source-replace"
	web01 := fake.Guest{VMID: 1201, Name: "web01"}
	for _, c := range []struct {
		rule, reason string
		// old and replacement edit the guest as it is planned.
		old, replacement string
		spoil            func(*fake.Server)
	}{
		{"pve-vmid-taken", "the VMID 1300 is taken", `"vm_id":1201`, `"vm_id":1300`, func(pve *fake.Server) {
			pve.Put(fake.Guest{VMID: 1300})
		}},
		{"pve-template-missing", "the template 9001 is not on pve01", "", "", func(pve *fake.Server) {
			pve.Put(fake.Guest{VMID: 9001, Node: "pve02"})
		}},
		{"pve-template-missing", "the template 9002 does not exist", `"vm_id":9001`, `"vm_id":9002`, nil},
		{"pve-node-missing", "the node pve07 is offline or does not exist", `"node_name":"pve01"`,
			`"node_name":"pve07"`, nil},
		{"pve-datastore-missing", "the datastore gone is not active", `"ceph-vm"`, `"gone"`, nil},
		{"pve-datastore-space", "the datastore ceph-vm has too little space", `"size":40`, `"size":941`, nil},
	} {
		pve := fake.New(t, "9.0.3")
		pve.AddStorage(pbs, ceph)
		pve.Put(append(slices.Clone(templates), web01)...)
		client := connect(t, pve, everywhere)
		_, x := inspection(t, editAfter(t, corpus.Load(t, name).JSON, c.old, c.replacement), pve)

		// The cluster was silent as the plan was made.
		var needs []cluster.Need
		stored, err := json.Marshal(x.Judge(nil).Needs)
		if err != nil || json.Unmarshal(stored, &needs) != nil {
			t.Fatal(err)
		}
		if c.spoil != nil {
			if reasons, err := client.Unmet(t.Context(), needs); len(reasons) > 0 || err != nil {
				t.Errorf("%s: a sound cluster gives %q", c.rule, reasons)
			}
			c.spoil(pve)
		}
		if reasons, _ := client.Unmet(t.Context(), needs); !strings.Contains(strings.Join(reasons, " "), c.reason) {
			t.Errorf("want %q in %q", c.reason, reasons)
		}

		questions, _ := x.Questions()
		findings := x.Judge(client.Survey(t.Context(), questions)).Findings
		if !slices.ContainsFunc(
			findings,
			func(f rules.Finding) bool { return f.Rule == c.rule && f.Severity == rules.Block },
		) {
			t.Errorf("%s does not block in %+v", c.rule, findings)
		}
	}
}

// editAfter replaces a text in the planned values of a plan's first resource.
func editAfter(t *testing.T, planJSON []byte, old, replacement string) []byte {
	t.Helper()
	var document map[string]any
	if err := json.Unmarshal(planJSON, &document); err != nil {
		t.Fatal(err)
	}
	change := document["resource_changes"].([]any)[0].(map[string]any)["change"].(map[string]any)
	after, _ := json.Marshal(change["after"]) // what was decoded also encodes
	change["after"] = json.RawMessage(strings.ReplaceAll(string(after), old, replacement))
	edited, err := json.Marshal(document)
	if err != nil {
		t.Fatal(err)
	}
	return edited
}

func TestAHiddenSnippetBlocksTheReplace(t *testing.T) {
	allocating := fake.Grants{"/": fake.BackingUp + " Datastore.Allocate"}
	for name, c := range map[string]struct {
		snippets      []string
		own, provider fake.Grants
		blocked       bool
	}{
		"planwarden sees it":         {[]string{"u.yaml"}, allocating, nil, true},
		"the provider may not list":  {[]string{"u.yaml"}, everywhere, everywhere, true},
		"planwarden sees it is gone": {nil, allocating, everywhere, false},
		"the provider may list":      {nil, everywhere, allocating, false},
		"nobody can tell":            {[]string{"u.yaml"}, everywhere, nil, false},
	} {
		pve := fake.New(t, "9.0.3")
		pve.AddStorage(
			pbs,
			fake.Storage{Name: "local-lvm", FreeGB: 90},
			fake.Storage{Name: "local", Snippets: c.snippets},
		)
		_, x := inspection(t, corpus.File(t, "updates", "hidden-snippet", "plan.json"), pve)
		questions, _ := x.Questions()
		snapshot := connect(t, pve, c.own).Survey(t.Context(), questions)
		if c.provider != nil {
			connect(t, pve, c.provider).SurveyAsProvider(t.Context(), questions, snapshot)
		}
		if findings := x.Judge(snapshot).Findings; (rules.Worst(findings) == rules.Block) != c.blocked {
			t.Errorf("%s: got %+v", name, findings)
		}
	}
}
