package message

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/rules"
)

var testWords = ticketWriter{
	Request: forge.Request{Repo: "infra", Number: 7, Title: "Tidy", Target: "main"}, Dialect: testReader.Dialect,
	HasSnapshot:   func(*record.Run, string) bool { return true },
	EarlierBackup: func(*record.Step, string) *record.Backup { return nil },
}

func wantInOrder(t *testing.T, got any, words ...string) {
	t.Helper()
	rest := fmt.Sprintf("%+v", got)
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Fatalf("%q is missing, or too early, in:\n%+v", word, got)
		}
	}
}

func runWith(phase record.Phase, entries ...plan.Entry) *record.Run {
	return &record.Run{
		Phase: phase, Steps: []*record.Step{{Root: "web", Phase: phase, Ledger: plan.Ledger{Entries: entries}}},
	}
}

func TestAnIncidentListsTheLossesOfEveryRun(t *testing.T) {
	first := runWith(record.Succeeded,
		plan.Entry{
			Address: "vm.a", Label: "web01", Action: plan.Delete, Destructive: true, Status: plan.Done, Gone: true,
		},
		plan.Entry{Address: "vm.harmless", Action: plan.Create, Status: plan.Done})
	second := runWith(record.Failed,
		plan.Entry{
			Address: "vm.b", Label: "db01", Action: plan.Replace, Destructive: true, Status: plan.Failed, Gone: true,
		},
		plan.Entry{Address: "vm.harmless2", Action: plan.Delete, Destructive: true, Status: plan.NotStarted})
	got := testWords.incident(record.TicketCommand{Actor: "ana", Text: "Wrong VM"}, []*record.Run{first, second})
	wantInOrder(t, got, "Incident: db01 is down (infra!7)", "db01, vm.b", "web01, vm.a, in web: destroyed",
		"ana reports", "Wrong VM")
	if strings.Contains(fmt.Sprint(got), "harmless") {
		t.Errorf("lists what was not lost: %+v", got)
	}
}

func TestARepairInTheLog(t *testing.T) {
	run := &record.Run{Phase: record.Failed, Actor: forge.User{Login: "ana"}, Repair: &record.Repair{
		Command: "untaint", Subject: "vm.a", Root: "web",
		Errors: []plan.Diagnostic{{Summary: "HTTP remote state already locked: ID=abc"}},
	}}
	wantInOrder(t, testWords.outcome(run, false), "ana asked for `/untaint vm.a` in web", "infra!7", "failed",
		"/force-unlock abc", "already locked")
}

func TestACauseStandsAboveItsError(t *testing.T) {
	locked := plan.Diagnostic{Summary: "VM is locked (backup)"}
	errors := []plan.Diagnostic{{Summary: "Mystery"}, locked, locked}
	run := runWith(record.Failed)
	run.Steps[0].Ledger.Errors = errors
	for _, got := range []any{testWords.failure(run), testReader.Run(run), report.Diagnostics(errors, 0)} {
		wantInOrder(t, got, "Mystery", "Cause:", "Remedy:", "qm unlock", locked.Summary, locked.Summary)
		if n := strings.Count(fmt.Sprint(got), "Cause:"); n != 1 {
			t.Errorf("%d causes in %v", n, got)
		}
	}
	for limit := 30; limit < 600; limit += 10 {
		if got := report.Diagnostics(errors[1:], limit); len(got) > limit ||
			limit > 80 && !strings.Contains(got, locked.Summary) {
			t.Errorf("in %d bytes: %q", limit, got)
		}
	}
}

func TestOnlyKnownWarningsReachTheReply(t *testing.T) {
	run := runWith(record.Succeeded)
	run.Steps[0].Ledger.Warnings = []plan.Diagnostic{{Summary: "Chatter"},
		{Summary: "timeout while waiting for the QEMU agent"}}
	reply := testReader.Run(run)
	wantInOrder(t, reply, "Applied", "Warnings in `web`", "qemu-guest-agent", "timeout while waiting")
	if strings.Contains(reply, "Chatter") {
		t.Error(reply)
	}
}

func TestChatHearsWhereAnApplyFailedAndWhy(t *testing.T) {
	for summary, want := range map[string]string{
		"VM is locked (backup)":  "Cause: The guest is locked",
		"The hook bridge failed": "Error: The hook bridge failed",
	} {
		run := runWith(record.Failed)
		run.Steps[0].Ledger.Errors = []plan.Diagnostic{{Summary: summary}}
		wantInOrder(t, outcomeLines(run), "web: failed", want)
	}
}

func TestTheReplySaysWhyChangesRemain(t *testing.T) {
	run := runWith(record.Succeeded)
	cause := rules.Finding{Message: "vm.a leaves out `vm_state`.", Fix: "Set it.", Snippet: `vm_state = "running"`}
	run.Steps[0].Check = &record.Check{Remains: []string{"update vm.a: vm_state"}, Causes: []rules.Finding{cause}}
	wantInOrder(t, testReader.Run(run), "does not match its code yet", "pve-never-settles", "`vm_state`",
		cause.Snippet, "**Next:**")
}

func TestATicketHasWhatPeopleCopyAsCode(t *testing.T) {
	const task = "UPID:pve01:0000000F:00000001:6B36E489:qmstart:1201:tf-apply@pve!apply:"
	run := runWith(record.Failed)
	addGuest(run, "web01", plan.Entry{Action: plan.Replace, Status: plan.Failed, Gone: true})
	step := run.Steps[0]
	step.ErroredState, step.Folder = "errored", "sites/@eu"
	step.Ledger.Errors = []plan.Diagnostic{
		{Summary: `task "` + task + `" failed to complete with exit code: start failed: QEMU exited with code 1`},
		{Summary: "QEMU guest agent is not running", Address: "vm.a[\"“b”`\"]"},
	}
	wantInOrder(t, testWords.failure(run), "`infra!7`", "`infra!7`", "`sites/@eu`", "`pbs:backup/x`",
		"`pvenode task log '"+task+"'`", "``/untaint vm.a[\"“b”`\"]``")

	fault := &record.RestoreFault{Summary: "Proxmox reported an error", Cause: task, Remedy: "Fix the cause."}
	restore := restoreRun(record.Failed, record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault})
	wantInOrder(t, testWords.outcome(restore, false), "Pre:"+task, fault.Remedy)
}
