package message

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

func wantNone(t *testing.T, got any, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(fmt.Sprintf("%+v", got), word) {
			t.Errorf("%q should not be in:\n%+v", word, got)
		}
	}
}

func wantCommand(t *testing.T, line string) command.Command {
	t.Helper()
	parsed, ok := command.Parse(line)
	if !ok || parsed.Mistake != nil {
		t.Errorf("%q is no command: %+v", line, parsed.Mistake)
	}
	return parsed
}

// addGuest adds to a run a destructive change of a VM that was backed up.
func addGuest(run *record.Run, name string, entry plan.Entry) *record.Backup {
	entry.Address = fmt.Sprintf("vm.all[%q]", name)
	entry.Label = name + " (VM 101)"
	entry.Destructive = true
	step := run.Steps[0]
	step.Ledger.Entries = append(step.Ledger.Entries, entry)
	backup := &record.Backup{Root: step.Root, State: record.BackupDone, Node: "pve02", Archive: "pbs:backup/x",
		Loss: cluster.Loss{
			Address: entry.Address, Label: entry.Label, Action: entry.Action, Datastore: "ceph",
			KeepsVMID: entry.Action == plan.Replace,
			Guest:     plan.Guest{Kind: plan.VM, Name: name, VMID: "101", Node: "pve01"},
		}}
	run.Backups.List = append(run.Backups.List, backup)
	return backup
}

func lostGuest(name string) record.Missing {
	return record.Missing{
		Address: fmt.Sprintf("vm.all[%q]", name), Label: name + " (VM 101 on pve01)", Root: "web",
		Cause: record.NotReplaced,
		Guest: &plan.Guest{Kind: plan.VM, Name: name, VMID: "101", Node: "pve01"}, Archive: "pbs:backup/x",
	}
}
