package message

import (
	"cmp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

func TestRecoveryCommands(t *testing.T) {
	const (
		address = `vm.web["a"]`
		unlock  = "/force-unlock ID --root prod; "
		restore = "qmrestore pbs:backup/x 101 --pool tf; qm start 101; "
		keep    = "lifecycle { ignore_changes = [clone] } # in vm.web; "
		adopt   = "/import " + address + " pve02/101 --root prod; "
	)
	failed, done := plan.Entry{Status: plan.Failed, Gone: true}, plan.Entry{Status: plan.Done, Gone: true}
	for name, c := range map[string]struct {
		action plan.Action
		entry  plan.Entry
		step   record.Step
		adjust func(*record.Backup)
		want   string
	}{
		"a dead engine": {
			action: plan.Delete, entry: done, step: record.Step{Phase: record.Interrupted, StateLock: "7f3a", ErroredState: "/data/my runs/errored.tfstate"},
			want: "/force-unlock 7f3a --root prod; tofu state push '/data/my runs/errored.tfstate'; " + restore + keep + adopt,
		},
		"a destroy that succeeded": {action: plan.Delete, entry: done, step: record.Step{Phase: record.Succeeded}, want: restore + keep + adopt},
		"a destroy that failed":    {action: plan.Delete, entry: plan.Entry{Status: plan.Failed}, want: unlock + "qm status 101; " + restore + keep + adopt},
		"an unknown outcome": {
			action: plan.Delete, entry: plan.Entry{Status: plan.NotStarted}, step: record.Step{Phase: record.Unknown},
			want: "/release; " + unlock + "qm status 101; " + restore + keep + adopt,
		},
		"never started": {action: plan.Delete, entry: plan.Entry{Status: plan.NotStarted}, want: unlock},
		"spared":        {action: plan.Replace, entry: plan.Entry{Status: plan.Failed, Spared: true}, want: unlock},
		"half made":     {action: plan.Replace, entry: failed, want: unlock + "qm status 101; " + restore + keep + adopt + "/untaint " + address + " --root prod; "},
		"replaced": {
			action: plan.Replace, entry: done, step: record.Step{Phase: record.Succeeded},
			want: "qm stop 101; qmrestore pbs:backup/x 101 --force 1; qm start 101; " + keep,
		},
		"replaced under another VMID": {
			action: plan.Replace, entry: done, step: record.Step{Phase: record.Succeeded}, adjust: func(b *record.Backup) { b.KeepsVMID = false },
			want: restore + keep + "tofu state rm '" + address + "'; " + adopt,
		},
		"a disk": {action: plan.Update, entry: plan.Entry{Status: plan.Done}, want: unlock + "qm config 101; qmrestore pbs:backup/x NEWID --unique 1; "},
		"a container with no backup": {
			action: plan.Delete, entry: done, step: record.Step{Phase: record.Succeeded},
			adjust: func(b *record.Backup) {
				b.Type, b.Guest.Kind, b.State, b.Node, b.Ignore = "proxmox_lxc", plan.Container, record.BackupUnconfigured, "", nil
			},
			want: "pvesm list STORAGE --content backup --vmid 101; pct restore 101 ARCHIVE --storage ceph --pool tf; pct start 101; /import " + address + " pve01/lxc/101 --root prod; ",
		},
	} {
		backup := &record.Backup{Root: "prod", State: record.BackupDone, Node: "pve02", Archive: "pbs:backup/x", Loss: cluster.Loss{
			Address: address, Label: "web", Action: c.action, Guest: plan.Guest{Kind: plan.VM, VMID: "101", Node: "pve01"},
			Pool: "tf", Datastore: "ceph", KeepsVMID: true, Ignore: []string{"clone"},
		}}
		if c.adjust != nil {
			c.adjust(backup)
		}
		c.entry.Address, c.entry.Label = address, "web"
		c.step.Root, c.step.Phase, c.step.Ledger.Entries = "prod", cmp.Or(c.step.Phase, record.Failed), []plan.Entry{c.entry}
		run := &record.Run{Phase: c.step.Phase, Steps: []*record.Step{&c.step}, Backups: record.Backups{List: []*record.Backup{backup}}}
		got := ""
		for _, section := range recovery(run, forge.Dialect{Noun: "merge request"}, "RB-12") {
			for _, item := range section.Items {
				got += item + "; "
				if cmd, ok := command.Parse(item); strings.HasPrefix(item, "/") && (!ok || cmd.Mistake != nil) {
					t.Errorf("%s: %q is no command: %+v", name, item, cmd.Mistake)
				}
			}
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestABackupsCauseChoosesItsRemedy(t *testing.T) {
	const call = "GET https://pve/api2/json/nodes/a/storage/pbs/content: HTTP "
	for cause, want := range map[string]string{
		"The number of protected backups per guest is limited to 5 on storage 'pbs'": "max-protected-backups",
		"VM is locked (snapshot)": "qm unlock",
		call + "403 Permission check failed (/storage/pbs, Datastore.Audit)":     "Grant planwarden's token",
		call + "500 storage 'pbs' does not exist":                                "pvesm status",
		call + "595 No route to host":                                            "Read the task's log",
		`Get "https://pve/nodes/a/storage/pbs/content": connection refused`:      "Read the task's log",
		`Get "https://pve/cluster": tls: failed to verify certificate: x509: no`: "ca_file",
	} {
		if got := backupRefusal(&record.BackupFault{Kind: record.BackupFailed, Cause: cause}); !strings.Contains(got.Remedy, want) || !strings.Contains(got.Reason, cause) {
			t.Errorf("%s: got %+v, want %q", cause, got, want)
		}
	}
}
