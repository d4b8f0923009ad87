package proxmox_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
	"github.com/planwarden/planwarden/rules"
)

var (
	everywhere = fake.Grants{"/": fake.BackingUp + " Sys.Audit"}
	inPool     = fake.Grants{"/pool/terraform": fake.BackingUp, "/storage/pbs": "Datastore.AllocateSpace"}

	templates = []fake.Guest{{VMID: 9000, Name: "debian12-tpl"}, {VMID: 9001, Name: "debian13-tpl"}}
	local     = fake.Storage{
		Name: "local", Content: "vztmpl", Templates: []string{"debian-12-standard_12.7-1_amd64.tar.zst"},
	}
	pbs  = fake.Storage{Name: "pbs", Content: "backup", FreeGB: 900}
	ceph = fake.Storage{Name: "ceph-vm", Content: "images,rootdir", FreeGB: 900}
)

func connect(t *testing.T, pve *fake.Server, grants fake.Grants) *proxmox.Client {
	t.Helper()
	client, err := proxmox.New(proxmox.Login{
		URL: pve.URL(), Token: pve.AddToken("pw@pve!backup", grants), Insecure: true,
	}, &http.Client{Transport: &http.Transport{}})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// scene is a plan of the corpus, a cluster, and what the rules must make of the two.
type scene struct {
	plan string
	// edit replaces its first text in the plan with its second.
	edit     [2]string
	guests   []fake.Guest
	storages []fake.Storage
	bare     bool
	grants   fake.Grants
	backedUp time.Duration
	severity map[string]rules.Severity
	// want has one entry for each finding: "SEVERITY RULE", and after each " | " a part of its text.
	want []string
}

func (s scene) verdict(t *testing.T) (rules.Verdict, *fake.Server) {
	t.Helper()
	pve := fake.New(t, "9.0.3")
	if !s.bare {
		pve.Put(templates...)
		pve.AddStorage(local, pbs, ceph)
	}
	pve.Put(s.guests...)
	pve.AddStorage(s.storages...)
	if s.backedUp > 0 {
		pve.AddArchive("pbs", s.guests[0].VMID, s.backedUp)
		pve.AddArchive("pbs", s.guests[0].VMID, 10*s.backedUp)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, corpus.Load(t, s.plan).JSON); err != nil ||
		!strings.Contains(compact.String(), s.edit[0]) {
		t.Fatalf("the plan lacks %q: %v", s.edit[0], err)
	}
	read, err := plan.Read(strings.NewReader(strings.ReplaceAll(compact.String(), s.edit[0], s.edit[1])),
		rules.Policy{}.PlanOptions())
	if err != nil {
		t.Fatal(err)
	}
	inspection := rules.Inspect(rules.Input{Plan: read, Policy: rules.Policy{Severity: s.severity}},
		rules.Site{URL: pve.URL(), BackupStorage: "pbs"})
	var snapshot *cluster.Snapshot
	if s.grants == nil {
		s.grants = everywhere
	}
	if questions, needed := inspection.Questions(); needed {
		snapshot = connect(t, pve, s.grants).Survey(t.Context(), questions)
	}
	return inspection.Judge(snapshot), pve
}

func TestPlansAgainstTheCluster(t *testing.T) {
	web01 := fake.Guest{VMID: 1201, Name: "web01", Pool: "terraform"}
	with := func(g fake.Guest, change func(*fake.Guest)) []fake.Guest {
		change(&g)
		return []fake.Guest{g}
	}
	const saved = "info pve-last-backup | will be backed up to `pbs` before the apply"
	for name, s := range map[string]scene{
		"bpg is harmless":     {plan: "bpg-create-clean"},
		"Telmate is harmless": {plan: "telmate-create-clean"},
		"VMID taken": {
			plan: "bpg-create-clean", guests: []fake.Guest{{VMID: 1201, Name: "mail", Node: "pve02"}},
			want: []string{"warn pve-vmid-taken | taken by the VM `mail` on `pve02` | /import " +
				"proxmox_virtual_environment_vm.web01 pve02/1201"},
		},
		"the policy decides": {
			plan: "bpg-create-clean", guests: []fake.Guest{{VMID: 1201}},
			severity: map[string]rules.Severity{"pve-vmid-taken": rules.Block},
			want:     []string{"block pve-vmid-taken | a VM on `pve01`"},
		},
		"overwritten": {
			plan: "telmate-create-clean", edit: [2]string{`"force_create":false`, `"force_create":true`},
			guests: []fake.Guest{{VMID: 1210}},
			want:   []string{"block pve-vmid-taken | overwrite | pve01/qemu/1210"},
		},
		"hidden is taken, and never missing": {
			plan: "telmate-create-clean", guests: []fake.Guest{{VMID: 1210, Name: "theirs"}}, grants: inPool,
			want: []string{"warn pve-vmid-taken | token cannot see",
				"info pve-unchecked | template `debian12-tpl` | datastore `ceph-vm`"},
		},
		"deleted": {plan: "bpg-drift-deleted-in-gui"},
		"moved": {
			plan: "bpg-drift-deleted-in-gui", guests: with(web01, func(g *fake.Guest) { g.Node = "pve02" }),
			want: []string{"warn pve-guest-moved | on another node, `pve02` | pve02/1201"},
		},
		"no template, no datastore": {
			plan: "bpg-clone-source-replace", bare: true, guests: []fake.Guest{web01}, storages: []fake.Storage{pbs},
			want: []string{"block pve-template-missing | 9001, which does not exist | destroy the old guest, " +
				"and then fail", "block pve-datastore-missing | `ceph-vm`, which does not exist", saved},
		},
		"no template of that name": {
			plan: "telmate-lxc-guest-range", bare: true, storages: []fake.Storage{ceph, {Name: "local"}},
			want: []string{"warn pve-template-missing | local:vztmpl/debian-12"},
		},
		"template on another node": {
			plan: "bpg-drift-deleted-in-gui", guests: []fake.Guest{{VMID: 9000, Node: "pve02"}},
			want: []string{"warn pve-template-missing | but that is on `pve02`"},
		},
		"no node": {
			plan: "telmate-lxc-guest-range", edit: [2]string{`"pve01"`, `"pve07"`},
			want: []string{"warn pve-node-missing | `pve07`, which does not exist | `pve01` and `pve02`"},
		},
		"datastore on another node": {
			plan: "telmate-lxc-guest-range", bare: true,
			storages: []fake.Storage{local, {Name: "ceph-vm", Node: "pve02"}},
			want:     []string{"warn pve-datastore-missing | which its node does not have"},
		},
		"no room": {
			plan: "telmate-lxc-guest-range", bare: true, storages: []fake.Storage{local, {Name: "ceph-vm", FreeGB: 7}},
			want: []string{"warn pve-datastore-space | takes 8 GB more, and 7 GB are free"},
		},
		"a replace frees its room": {
			plan: "bpg-clone-source-replace", bare: true, guests: append([]fake.Guest{web01}, templates...),
			storages: []fake.Storage{pbs, {Name: "ceph-vm", FreeGB: 1}},
			want:     []string{saved + " | was stopped | no earlier backup"},
		},
		"running, with a disk that is left out": {
			plan: "bpg-clone-source-replace", backedUp: 73 * time.Hour,
			guests: with(web01, func(g *fake.Guest) {
				g.Running, g.Config = true, map[string]string{
					"scsi0": "ceph-vm:vm-1201-disk-0,size=40G", "scsi3": "ceph-vm:vm-1201-disk-3,backup=0",
					"unused0": "ceph-vm:vm-1201-disk-4",
					"scsi4":   "/dev/sdb,backup=0", "scsi5": "ceph-vm:vm-77-disk-0,backup=0",
					"ide2": "local:iso/a.iso,media=cdrom", "scsihw": "virtio-scsi-pci",
				}
			}),
			want: []string{"warn pve-also-lost | its disk `scsi3` on `ceph-vm` and disk `unused0` on `ceph-vm`, which",
				"warn pve-backup-excluded | out: disk `scsi3` on `ceph-vm` and disk `unused0` on `ceph-vm`.",
				"warn pve-running", saved + " | 3 days before"},
		},
		"a mount point is left out": {
			plan: "telmate-lxc-mountpoint-removed", guests: []fake.Guest{{VMID: 1260, Container: true, Running: true}},
			want: []string{"warn pve-backup-excluded | 50 GB disk `mp0`", saved},
		},
		"a disk attached by hand": {
			plan: "bpg-disk-grow", guests: with(web01, func(g *fake.Guest) {
				g.Config = map[string]string{"scsi0": "ceph-vm:vm-1201-disk-0", "scsi7": "ceph-vm:vm-1201-disk-7"}
			}),
			want: []string{"warn pve-unmanaged-disk | disk `scsi7`", saved},
		},
		"backups that may be hidden": {
			plan: "bpg-clone-source-replace", guests: []fake.Guest{web01}, backedUp: time.Hour,
			grants: fake.Grants{"/": fake.Reading},
			want:   []string{saved, "info pve-unchecked | the age of the last backup"},
		},
		"another cluster": {
			plan: "bpg-clone-source-replace", guests: []fake.Guest{{VMID: 1201, Name: "mail"}},
			want: []string{"warn pve-no-backup | its VMID belongs to the VM `mail` | will be refused"},
		},
		"a namesake in another cluster": {
			plan: "bpg-clone-source-replace", guests: with(web01,
				func(g *fake.Guest) { g.Config = map[string]string{"net0": "virtio=BC:24:11:99:99:99,bridge=vmbr0"} }),
			want: []string{"warn pve-no-backup | has other MAC addresses | will be refused"},
		},
		"the same interface, and one more": {
			plan: "bpg-clone-source-replace", want: []string{saved},
			guests: with(web01, func(g *fake.Guest) {
				g.Config = map[string]string{
					"net0": "virtio=BC:24:11:04:B1:00", "net1": "e1000=BC:24:11:99:99:99,tag=2",
				}
			}),
		},
		"no backup storage on the node": {
			plan: "bpg-clone-source-replace", bare: true, guests: append([]fake.Guest{web01}, templates...),
			storages: []fake.Storage{ceph, {Name: "pbs", Node: "pve02"}},
			want: []string{"warn pve-no-backup | its node has no storage `pbs`",
				"info pve-last-backup | was stopped"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			verdict, pve := s.verdict(t)
			var got []string
			for _, f := range verdict.Findings {
				got = append(got, fmt.Sprintln(f.Severity, f.Rule, f.Message, f.Fix))
			}
			if len(got) != len(s.want) {
				t.Fatalf("want %q, got:\n%s", s.want, got)
			}
			for i, want := range s.want {
				for part := range strings.SplitSeq(want, " | ") {
					if !strings.Contains(got[i], part) {
						t.Errorf("want %q in: %s", part, got[i])
					}
				}
			}
			if calls := pve.Calls(); slices.ContainsFunc(calls,
				func(call string) bool { return !strings.HasPrefix(call, "GET ") }) {
				t.Errorf("not only reads: %q", calls)
			}
		})
	}
}

func TestAPlanThatNeedsNothingAsksNothing(t *testing.T) {
	for _, name := range []string{"bpg-noop", "bpg-tag-change", "bpg-network-destroy"} {
		if verdict, pve := (scene{plan: name}).verdict(t); len(pve.Calls())+len(verdict.Findings) > 0 {
			t.Errorf("%s: called %q, found %+v", name, pve.Calls(), verdict.Findings)
		}
	}
}

func TestDoubtsAreSettledAtTheApply(t *testing.T) {
	grow, forced := scene{plan: "bpg-disk-grow"},
		scene{plan: "telmate-create-clean", edit: [2]string{`"force_create":false`, `"force_create":true`}}
	web01 := func(slot string) fake.Guest {
		return fake.Guest{
			VMID: 1201, Name: "web01",
			Config: map[string]string{slot: "ceph-vm:vm-1201-disk-0", "unused0": "ceph-vm:vm-1201-disk-4"},
		}
	}
	for name, c := range map[string]struct {
		scene
		guest  fake.Guest
		grants fake.Grants
		silent bool
		want   string
	}{
		"only its own disk":      {grow, web01("scsi0"), everywhere, false, ""},
		"a disk attached since":  {grow, web01("sata3"), everywhere, false, "1201 [sata3] "},
		"no answer":              {grow, web01("scsi0"), everywhere, true, "1201 [the unmanaged disks] "},
		"the VMID is still free": {forced, fake.Guest{VMID: 100}, everywhere, false, ""},
		"it was taken since":     {forced, fake.Guest{VMID: 1210, Name: "mail"}, everywhere, false, "1210 [] "},
		"by a hidden guest":      {forced, fake.Guest{VMID: 1210}, inPool, false, "1210 [] "},
	} {
		verdict, pve := c.verdict(t)
		pve.Put(c.guest)
		ctx, cancel := context.WithCancel(t.Context())
		if c.silent {
			cancel()
		}
		got := ""
		for _, loss := range connect(t, pve, c.grants).ConfirmLosses(ctx, verdict.PossibleLosses) {
			got += fmt.Sprint(loss.VMID, " ", loss.Disks, " ")
		}
		cancel()
		if got != c.want || len(verdict.Losses) > 0 || len(verdict.PossibleLosses) == 0 {
			t.Errorf("%s: got %q of %+v, want %q", name, got, verdict, c.want)
		}
	}
}

func TestExamine(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.Put(
		fake.Guest{VMID: 101, Running: true, Pool: "terraform", Agent: 1}, fake.Guest{VMID: 102, Pool: "other"},
		fake.Guest{VMID: 103, Running: true, Pool: "terraform"},
		fake.Guest{VMID: 104, Running: true, Pool: "terraform", Agent: 2},
	)
	const well = "[is running is in the pool terraform has an agent that answers] [] []"
	for _, c := range []struct {
		vmid   int64
		grants fake.Grants
		wait   time.Duration
		want   string
	}{
		{101, everywhere, time.Hour, well},
		{104, everywhere, time.Hour, well},
		{102, everywhere, 0, "[] [is not running is not in the pool terraform] []"},
		{102, inPool, 0, "[] [is not in the pool terraform] []"},
		{103, everywhere, 0, "[is running is in the pool terraform] [has an agent that does not answer] []"},
		{105, everywhere, 0, "[] [is not in the cluster] []"},
		{101, fake.Grants{"/vms": "VM.Audit"}, time.Hour,
			"[is running] [] [its pool, since the token lacks Pool.Audit its agent, " +
				"since the token lacks VM.GuestAgent.Audit]"},
		{101, nil, time.Hour, "[] [] [everything, since planwarden's token cannot see it]"},
	} {
		found, err := connect(t, pve, c.grants).Examine(t.Context(),
			[]cluster.DesiredGuest{{VMID: c.vmid, Runs: true, Agent: true, Pool: "terraform"}}, c.wait)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(found[0].Good, found[0].Bad, found[0].Unchecked); got != c.want {
			t.Errorf("%d with %v: got %s, want %s", c.vmid, c.grants, got, c.want)
		}
	}
}

func TestABackupIsFoundAgainAndNoOtherPassesForIt(t *testing.T) {
	pve, ctx := fake.New(t, "9.0.3"), t.Context()
	pve.AddStorage(fake.Storage{Name: "nfs", Content: "backup"})
	pve.Put(fake.Guest{VMID: 100, Container: true})
	client, guest := connect(t, pve, everywhere), cluster.Guest{VMID: 100, Node: "pve01"}
	for i, mark := range []string{"FIRST", "SECOND"} {
		b, err := client.Prepare(ctx, guest, "nfs", mark)
		unstarted, findErr := client.Find(ctx, b)
		task, startErr := client.Start(ctx, b, `before {{x}} \n`)
		if err = cmp.Or(err, findErr, startErr); err != nil || unstarted != "" {
			t.Fatalf("%s is taken for %q: %v", mark, unstarted, err)
		}
		b.Task, findErr = client.Find(ctx, b)
		progress, err := client.Progress(ctx, b)
		archive, archiveErr := client.Archive(ctx, b, progress)
		if all := pve.Archives(100); cmp.Or(findErr, err, archiveErr) != nil || b.Task != task || len(all) != i+1 ||
			archive != all[i] {
			t.Fatalf("%s: found %q of %q, and %q of %q: %v",
				mark, b.Task, task, archive, all, cmp.Or(findErr, err, archiveErr))
		}
	}
}
