package message

import (
	"regexp"
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

func restoreRun(phase record.Phase, progress ...record.RestoreProgress) *record.Run {
	run := &record.Run{Phase: phase, Actor: forge.User{Login: "ana"}, Restore: &record.Restore{}}
	for i, p := range progress {
		guest := &record.GuestRestore{
			Lost: lostGuest([]string{"web01", "db 01"}[i]), Target: "main", RestoreProgress: p,
		}
		run.Restore.Guests = append(run.Restore.Guests, guest)
	}
	return run
}

func TestARestoreShowsItsProgress(t *testing.T) {
	waiting := record.RestoreProgress{Stage: record.RestoreWaiting}
	wantInOrder(t, testReader.Run(restoreRun(record.Queued, waiting)), "⏳ The restore is waiting", "its turn")
	run := restoreRun(record.Preparing, record.RestoreProgress{Stage: record.RestoringArchive, Detail: "42%"}, waiting)
	wantInOrder(t, testReader.Run(run), "⏳ Restoring web01 and db 01", "restoring its backup (42%)", ": waiting")
}

func TestAfterARestoreTheNextStepFitsTheRequest(t *testing.T) {
	run := restoreRun(record.Succeeded, record.RestoreProgress{Stage: record.RestoreDone, Running: true})
	for state, want := range map[forge.State]string{
		forge.Open: "or push the earlier code", forge.Closed: "never merged", forge.Merged: "to open a revert",
	} {
		reader := testReader
		reader.Lookup = func(record.Ref) *record.Request {
			return &record.Request{Reads: 1, Facts: forge.Request{State: state}}
		}
		wantInOrder(t, reader.Run(run), "✅ Restored web01", "It is running", "`pbs:backup/x`", "**Next:**", want)
	}
}

func TestAFailedRestoreSaysWhatItMayHaveDoneToTheGuestInItsWay(t *testing.T) {
	fault := &record.RestoreFault{Stage: record.RestoringArchive}
	run := restoreRun(record.Failed, record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault})
	wantNone(t, testReader.Run(run), "in the way")
	run.Restore.Guests[0].Site = &record.RestoreSite{Displaced: &record.Displaced{}}
	run.Restore.Cleared, run.Restore.Fingerprint = true, "7f3a91c25be0"
	wantInOrder(t, testReader.Run(run), "may be stopped or erased now", "**Next:**", "--confirm 7f3a91c25be0`")
}

func TestAConfirmationThatLacksAnApprovalIsSaidToCount(t *testing.T) {
	refusal := record.Refusal{
		Subject: "7f3a", Fingerprint: "7f3a", Approvals: &record.ApprovalShortfall{Required: 1},
	}
	wantInOrder(t, testReader.overwriteRefusal(refusal, "LINE").Remedy, "LINE", "Your confirmation counts")
}

func TestAFailedRestoreGivesTheCommandsThatRemain(t *testing.T) {
	leftover := record.Leftover{What: "its place in HA", Reason: "permission denied", Command: "ha-manager add vm:101"}
	fault := &record.RestoreFault{Stage: record.RestoringArchive, Command: "qmrestore x 102", Summary: "only root"}
	run := restoreRun(record.Failed,
		record.RestoreProgress{Stage: record.RestoreDone, Leftovers: []record.Leftover{leftover}},
		record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault})
	run.Restore.Skipped = []record.Refusal{{Kind: record.RefuseNoGuest, Root: "web", Subject: "dns.a"}}
	const again = `/restore vm.all["db 01"] --root web`
	wantInOrder(t, testReader.Run(run), "❌ Restored in part: db 01 is not restored",
		"failed while restoring its backup", again,
		"only root", "as root on `pve01`", fault.Command, leftover.Command, "/dismiss dns.a --root web --reason TEXT")
	wantInOrder(t, testWords.outcome(run, false), "Restored in part", "Asked for by ana", leftover.Command,
		fault.Command, again)
	wantInOrder(t, outcomeLines(run), "did not get back its place in HA", "Error: only root", "dns.a: still missing")
}

func TestTheOverwriteRefusalHasACommandToPaste(t *testing.T) {
	waiting := record.RestoreProgress{Stage: record.RestoreWaiting}
	run := restoreRun(record.Refused, waiting, waiting)
	run.Restore.Guests[0].Site = &record.RestoreSite{
		Displaced: &record.Displaced{Loss: cluster.Loss{Label: "new"}, Tainted: true},
	}
	run.Refusals = []record.Refusal{{Kind: record.RefuseOverwrite, Fingerprint: "7f3a91c25be0"}}
	for root, want := range map[string][]string{
		"web": {`vm.all["web01"]`, `vm.all["db 01"]`}, "db": {"web01", "db 01"},
	} {
		run.Restore.Guests[1].Lost.Root = root
		reply := testReader.Run(run)
		wantInOrder(t, reply, "`/restore` was refused", "Nothing was changed",
			"incomplete replacement of web01", "**erased**", "`pbs:backup/x`")
		got := wantCommand(t, regexp.MustCompile("/restore [^`]+").FindString(reply))
		if !slices.Equal(got.Subjects, want) || got.Confirm != "7f3a91c25be0" {
			t.Errorf("got %+v, want the subjects %q", got, want)
		}
	}
}

func TestAnIntactGuestIsNotCalledAReplacement(t *testing.T) {
	run := restoreRun(record.Refused, record.RestoreProgress{Stage: record.RestoreWaiting})
	run.Restore.Guests[0].Site = &record.RestoreSite{Displaced: &record.Displaced{Intact: true}}
	run.Refusals = []record.Refusal{{Kind: record.RefuseOverwrite, Fingerprint: "7f3a91c25be0"}}
	wantInOrder(t, testReader.Run(run), "never destroyed", "go back")
	wantNone(t, testReader.Run(run), "replacement", "Another")
}

func TestARestoresFailedBackupNamesNoApply(t *testing.T) {
	run := restoreRun(record.Refused, record.RestoreProgress{Stage: record.RestoreWaiting})
	run.Refusals = []record.Refusal{{
		Kind: record.RefuseBackupFailed, Backup: &record.BackupFault{Kind: record.BackupFailed},
	}}
	wantInOrder(t, testReader.Run(run), "repeat your `/restore` command")
	wantNone(t, testReader.Run(run), "/apply", "--no-backup")
}

func TestACommandInAFaultsRemedyStaysWhole(t *testing.T) {
	const line = "`/force-unlock dd53da50-0000-0000-0000-000000000000`"
	fault := &record.RestoreFault{
		Stage: record.RestoringState, Summary: "The state is locked", Remedy: "Comment " + line + ".",
	}
	reply := testReader.Run(restoreRun(record.Failed,
		record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault}))
	wantInOrder(t, reply, "The state is locked.", line)
	wantNone(t, reply, "```")
}

func TestARestoreNamesTheRevertThatExists(t *testing.T) {
	run := restoreRun(record.Succeeded, record.RestoreProgress{Stage: record.RestoreDone})
	for state, want := range map[forge.State]string{
		forge.Open: "of the revert [infra!8]", forge.Closed: "reopen the revert", forge.Merged: "is reverted",
	} {
		reader := testReader
		reader.Revert = func(record.Ref) *forge.Request { return &forge.Request{Number: 8} }
		reader.Lookup = func(ref record.Ref) *record.Request {
			if ref.Number == 8 {
				facts := forge.Request{Repo: "infra", Number: 8, URL: "https://f/8", State: state}
				return &record.Request{Reads: 1, Facts: facts}
			}
			return &record.Request{Reads: 1, Facts: forge.Request{State: forge.Merged}}
		}
		wantInOrder(t, reader.Run(run), want)
		wantNone(t, reader.Run(run), "/rollback")
	}
}

func TestACancelledRestoreHasNotFailed(t *testing.T) {
	done := record.RestoreProgress{Stage: record.RestoreDone}
	waiting := record.RestoreProgress{Stage: record.RestoreWaiting}
	run := restoreRun(record.Failed, done, waiting)
	run.CancelledBy = forge.User{ID: 2, Login: "bo"}
	for _, text := range []any{testReader.Run(run), testWords.outcome(run, false)} {
		wantInOrder(t, text, "The restore was cancelled: db 01 is not restored", "restore the rest")
		wantNone(t, text, "cause", "failed", "❌")
	}
	wantNone(t, cancelled(&record.Stopped{Restoring: 1}), "engine")
}

func TestARestoreSaysWhatItWaitsFor(t *testing.T) {
	run := restoreRun(record.Queued, record.RestoreProgress{Stage: record.RestoreWaiting})
	run.Wait = &record.Wait{Kind: record.WaitLock, Restore: true}
	wantInOrder(t, testReader.Run(run), "It waits for the restore")
}

func TestNamesakesAreToldApart(t *testing.T) {
	a, b := lostGuest("web01"), lostGuest("web01")
	b.Root = "dr"
	b.Guest.VMID = "901"
	wantInOrder(t, fewNames([]record.Missing{a, b}), "web01 in web and web01 in dr")
	wantInOrder(t, restoreLine([]record.Missing{a, b}), "/restore 101 901")
}

func TestAClosedRequestSaysWhatWasRestored(t *testing.T) {
	callout := &record.Callout{Kind: record.ClosedAfterApply, Roots: []string{"web"}, Restored: []string{"web01"}}
	wantInOrder(t, testReader.calloutNotice(callout).Body,
		"`web01` was restored. Everything else that was applied to `web` is live")
}
