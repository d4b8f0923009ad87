package message

import (
	"cmp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

var (
	halfReplaced = plan.Entry{Action: plan.Replace, Status: plan.Failed, Gone: true}
	replaced     = plan.Entry{Action: plan.Replace, Status: plan.Done, Gone: true}
	destroyed    = plan.Entry{Action: plan.Delete, Status: plan.Done, Gone: true}
	updated      = plan.Entry{Action: plan.Update, Status: plan.Done}
)

func TestRecoveryCommands(t *testing.T) {
	const (
		named   = `/restore vm.all["a"] --root web; `
		dismiss = `/dismiss vm.all["a"] --root web --reason TEXT; `
		back    = "/rollback; "
	)
	noBackup := func(b *record.Backup) {
		b.State = record.BackupSkipped
		b.Latest.ID = "pbs:old"
	}
	byRoot := func(b *record.Backup) { b.ByHand = &record.ManualRestore{Command: "qmrestore x 101", Running: true} }
	const (
		restore   = "qmrestore x 101 # on pve02; "
		overwrite = "qm stop 101 # on pve02; qmrestore x 101 --force 1 # on pve02; "
		rest      = "/restore; qm start 101 # on pve02; "
	)
	for name, c := range map[string]struct {
		entry plan.Entry
		// A step that succeeded is reported with /incident.
		step       record.Step
		adjust     func(*record.Backup)
		noSnapshot bool
		want       string
	}{
		"a failed replace": {entry: halfReplaced, want: "/restore; " + back},
		"a dead engine": {
			entry: halfReplaced, step: record.Step{
				Phase: record.Interrupted, StateLock: "7f3a", ErroredState: "/my runs/errored.tfstate",
			},
			want: "/force-unlock 7f3a --root web; planwarden unseal '/my runs/errored.tfstate' | tofu state push -; " +
				"/plan; /restore; " + back,
		},
		"an unsaved state in a workspace": {
			entry: halfReplaced, step: record.Step{Phase: record.Failed, ErroredState: "/e", Workspace: "live"},
			want: "planwarden unseal /e | TF_WORKSPACE=live tofu state push -; /plan; /restore; " + back,
		},
		"an unknown outcome": {
			entry: plan.Entry{Action: plan.Delete, Status: plan.NotStarted}, step: record.Step{Phase: record.Unknown},
			want: "/release; /force-unlock ID --root web; qm status 101 # on pve02; /plan; /restore; " + back,
		},
		"never started": {entry: plan.Entry{Action: plan.Delete, Status: plan.NotStarted}, want: back},
		"spared": {
			entry: plan.Entry{Action: plan.Replace, Status: plan.Failed, Spared: true}, want: back,
		},
		"replaced as planned": {entry: replaced, want: named + back},
		"restored since": {
			entry: halfReplaced, step: record.Step{Recovered: []string{`vm.all["a"]`}}, want: back,
		},
		"missing before": {
			entry: halfReplaced, step: record.Step{Recreates: []string{`vm.all["a"]`}}, want: back,
		},
		"destroyed by mistake": {
			entry: destroyed, step: record.Step{Phase: record.Succeeded}, want: dismiss + "/restore; " + back,
		},
		"a template by mistake": {
			entry: updated, step: record.Step{Phase: record.Succeeded},
			adjust: func(b *record.Backup) { b.Alteration = plan.BecomesTemplate },
			want:   dismiss + "/restore; " + back,
		},
		"a disk by mistake": {
			entry: updated, step: record.Step{Phase: record.Succeeded},
			adjust: func(b *record.Backup) { b.Disks = []string{"scsi1"} },
			want:   dismiss + back + "qm config 101; qmrestore pbs:backup/x NEWID --unique 1; " + dismiss,
		},
		"a failed replace that root must restore": {
			entry: halfReplaced, adjust: byRoot, want: restore + rest + "/restore; " + overwrite + rest + back,
		},
		"a destroy that root must restore": {
			entry: destroyed, step: record.Step{Phase: record.Succeeded}, adjust: byRoot,
			want: dismiss + restore + rest + back,
		},
		"a replacement that root must overwrite": {
			entry: replaced, adjust: byRoot, want: named + overwrite + named + "qm start 101 # on pve02; " + back,
		},
		"only an older backup": {
			entry: halfReplaced, adjust: noBackup,
			want: back + "qm stop 101; qmrestore pbs:old 101 --force 1; qm start 101; " + dismiss,
		},
		"no copy of the state": {
			entry: halfReplaced, noSnapshot: true,
			want: back + "qm stop 101; qmrestore pbs:backup/x 101 --force 1; qm start 101; " + dismiss,
		},
		"a container with no backup, whose VMID may be another's by now": {
			entry: halfReplaced,
			adjust: func(b *record.Backup) {
				b.Guest.Kind = plan.Container
				b.State = record.BackupUnconfigured
				b.KeepsVMID = false
			},
			want: back + "pvesm list STORAGE --content backup --vmid 101; " +
				"pct stop NEWID; pct restore NEWID ARCHIVE --storage ceph --force 1; pct start NEWID; " + dismiss,
		},
	} {
		c.step.Root = "web"
		c.step.Phase = cmp.Or(c.step.Phase, record.Failed)
		run := &record.Run{Phase: c.step.Phase, Steps: []*record.Step{&c.step}}
		if backup := addGuest(run, "a", c.entry); c.adjust != nil {
			c.adjust(backup)
		}
		words := testWords
		words.HasSnapshot = func(*record.Run, string) bool { return !c.noSnapshot }
		hit := lostResources(run)
		if !run.WentWrong() {
			hit = reportedLosses([]*record.Run{run})
		}
		got := ""
		for _, section := range words.recovery([]*record.Run{run}, words.withSnapshots(hit)) {
			for _, item := range section.Items {
				got += item + "; "
				if strings.HasPrefix(item, "/") {
					wantCommand(t, item)
				}
			}
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestWhatIsDownComesBeforeWhatWasReplaced(t *testing.T) {
	run := runWith(record.Failed)
	addGuest(run, "healthy", replaced)
	addGuest(run, "broken", halfReplaced)
	got := testWords.failure(run)
	wantInOrder(t, got, "Failed apply: broken (VM 101) is down (infra!7)", "What is down", "broken",
		plannedHeading, "healthy",
		"1. Bring back broken", "[/restore]", "Way A: finish", "Way B: go back",
		`/restore vm.all["healthy"] --root web`, "/rollback")
	wantNone(t, got, "import", "ignore_changes", "runbook", "force-unlock", "qmrestore")
	wantInOrder(t, testReader.Run(run), "**Gone**", "broken", "`/restore` to bring broken back", "Finish", "Go back",
		plannedHeading, "healthy")
}

func TestAGuestThatMayBeIntactIsNotRestoredAtOnce(t *testing.T) {
	run := runWith(record.Failed)
	addGuest(run, "a", plan.Entry{Action: plan.Replace, Destructive: true, Status: plan.Failed})
	wantInOrder(t, testReader.Run(run), "**Next:** wait for the new plan", "may be intact", "`/restore`")
}

func TestTheStepsFitWhereTheRequestStands(t *testing.T) {
	run := runWith(record.Failed)
	addGuest(run, "a", halfReplaced)
	for state, c := range map[forge.State]struct{ want, not []string }{
		forge.Open:   {[]string{"push the fix", "the code of main"}, []string{"Reopen", "revert"}},
		forge.Closed: {[]string{"Reopen", "push the fix", "Reopen"}, []string{"revert"}},
		forge.Merged: {[]string{"open a new merge request", "opens a revert"}, []string{"Reopen", "push"}},
	} {
		words := testWords
		words.Request.State = state
		wantInOrder(t, words.failure(run), c.want...)
		wantNone(t, words.failure(run), c.not...)
	}
}

func TestAnIncidentAfterARollbackDoesNotPlanTheChangeAgain(t *testing.T) {
	apply, rollback := runWith(record.Succeeded), runWith(record.Succeeded)
	addGuest(apply, "a", replaced)
	addGuest(rollback, "a", replaced)
	rollback.Steps[0].Kind = record.Rollback
	got := testWords.incident(record.TicketCommand{}, []*record.Run{apply, rollback})
	wantInOrder(t, got, "/restore", "Go back", "rolled back already")
	wantNone(t, got, "/plan")
	// If only the rollback destroyed it, the guest fits the branch's code.
	wantInOrder(t, testWords.incident(record.TicketCommand{}, []*record.Run{rollback}), "drops the rollback", "/plan")
}

func TestTheWayBackLeadsOnToARestoreByHand(t *testing.T) {
	run := runWith(record.Failed)
	backup := addGuest(run, "a", halfReplaced)
	wantNone(t, testWords.failure(run), "go on with the next step")
	backup.State = record.BackupSkipped
	wantInOrder(t, testWords.failure(run), "Then close", "go on with the next step", "qmrestore")
}

func TestAnAlterationIsNoLostDisk(t *testing.T) {
	run := runWith(record.Succeeded)
	addGuest(run, "a", updated).Alteration = plan.BecomesTemplate
	got := testWords.incident(record.TicketCommand{}, []*record.Run{run})
	wantInOrder(t, got, "changed irreversibly", "turns it into a template")
	wantNone(t, got, "disk")
}

func TestTheTopLevelRootHasAName(t *testing.T) {
	run := runWith(record.Interrupted)
	run.Steps[0].Root = "."
	run.Steps[0].StateLock = "7f3a"
	wantInOrder(t, testWords.failure(run), "the state lock of the top-level root", "/force-unlock 7f3a --root .")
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
		if got := backupRefusal(&record.BackupFault{
			Kind: record.BackupFailed, Cause: cause,
		}); !strings.Contains(got.Remedy, want) || !strings.Contains(got.Reason, cause) {
			t.Errorf("%s: got %+v, want %q", cause, got, want)
		}
	}
}

func TestAfterASecondFailureRootRestoresTheFirstBackup(t *testing.T) {
	run := runWith(record.Failed)
	second := addGuest(run, "a", halfReplaced)
	first := *second
	first.ByHand = &record.ManualRestore{Command: "qmrestore pbs:first 101"}
	second.ByHand = &record.ManualRestore{Command: "qmrestore pbs:backup/x 101"}
	run.Steps[0].Recreates = []string{second.Address}
	run.Steps[0].Originals = map[string]string{second.Address: "pbs:first"}
	words := testWords
	words.EarlierBackup = func(*record.Step, string) *record.Backup { return &first }
	wantInOrder(t, words.failure(run), first.ByHand.Command)
	wantNone(t, words.failure(run), second.Archive, "qm start")
}
