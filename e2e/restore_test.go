package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// TestWithProviders has the stories of lost guests. `make test-providers` runs them with the real providers.
// Without those, the recorded ones are replayed.
func TestWithProviders(t *testing.T) {
	t.Parallel()
	for _, story := range []struct {
		name string
		labSetup
		tell func(*lab)
	}{
		{"uefi-clone", labSetup{approvals: 1, recorded: true}, aFailedReplaceIsRestored},
		{"container", labSetup{example: "bpg-container"}, aFailedReplaceIsRestored},
		{"telmate-vm", labSetup{example: "telmate-vm"}, aFailedReplaceIsRestored},
		{"telmate-container", labSetup{example: "telmate-container"}, aFailedReplaceIsRestored},
		{"half-made", labSetup{approvals: 1, recorded: true}, aHalfMadeReplacementIsOverwritten},
		{"one-of-nine", labSetup{count: 9}, oneOfNineReplacesFails},
		{"incident", labSetup{approvals: 1, recorded: true}, anIncidentAfterTheMerge},
		{"by-hand", labSetup{}, aGuestIsRestoredByHandFirst},
		{"may-not-restore", labSetup{mayNotRestore: true}, theTokenMayNotRestore},
		{"crashes", labSetup{}, aRestoreCrashesAtEachStep},
		{"closed", labSetup{}, aClosedRequestRestores},
		{"fix", labSetup{recorded: true}, aFixCreatesNothingEmptyUnasked},
		{"dismiss", labSetup{}, aMissingGuestIsGivenUp},
		{"retention", labSetup{}, theBackupOutlastsTheRetention},
		{"template-gone", labSetup{}, aTemplateVanishesBeforeTheApply},
	} {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			story.tell(newLab(t, story.labSetup))
		})
	}
}

func aFailedReplaceIsRestored(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	wantNone(l.t, r.summary("missing", "I-000001"), "Nothing is lost")
	wantAll(l.t, l.ticket(), l.originals[l.VMID].Name, l.pve.Protected(l.VMID)[0])
	command := l.commandIn(l.ticket(), "/restore")
	r.outcome(r.say(testbed.Reader, command), "was refused")

	r.restored(command)
	l.wantOriginal(l.VMID)
	wantAll(l.t, l.logOf(0, 1)[0], l.originals[l.VMID].Name)

	summary := l.awaitPlanAfterRestore(r)
	wantAll(l.t, summary, "/rollback")
	if l.setup.approvals > 0 {
		// The plan is the same as before the failure, but its approval is spent.
		r.refused(confirmationOf.FindString(summary), "needs 1 approval")
	}
	r.outcome(r.say(testbed.Operator, l.commandIn(l.ticket(), "/rollback")), "the way back")
	eventually(l.t, "a rollback with nothing to apply", func() bool {
		return slices.ContainsFunc(l.repo.Comments(r.number), func(c testbed.Comment) bool {
			return strings.Contains(c.Body, "Nothing to roll back")
		})
	})
	l.repo.Close(testbed.Operator, r.number)
	l.wantAllBack(l.openHarmless())
}

func aHalfMadeReplacementIsOverwritten(l *lab) {
	r := l.failUpgrade(proxmox.Starting, l.VMID)
	halfMade := l.guest(l.VMID)
	refusal := r.refused(l.commandIn(l.ticket(), "/restore"))
	r.refused("/restore --confirm 0123456789ab")
	if got := l.guest(l.VMID); got.Config["net0"] != halfMade.Config["net0"] {
		l.t.Fatalf("without a confirmation, the replacement became %+v", got)
	}

	// It needs no approval, but the replacement is backed up too.
	r.restored(l.commandIn(refusal, "/restore", "--confirm"))
	l.wantBackups(l.VMID, 2)
	l.goBack(r)
}

func oneOfNineReplacesFails(l *lab) {
	const down = 1205
	r := l.failUpgrade(proxmox.Creating, down)
	ticket := l.ticket()
	wantAll(l.t, l.itop.Tickets()[0].Title, "web05")
	before, _, _ := strings.Cut(ticket, "web05")
	wantNone(l.t, before, "web0")

	// The eight that were replaced as planned are left alone, until someone names them.
	r.restored(l.commandIn(ticket, "/restore"))
	l.wantOriginal(down)
	for _, vmid := range l.vmids {
		if g := l.guest(vmid); vmid != down && (len(g.Data) > 0 || !g.Running) {
			l.t.Fatalf("a healthy replacement became %+v", g)
		}
	}
	refusal := r.refused(l.commandIn(ticket, "/restore", "guest[0]"))
	r.restored(l.commandIn(refusal, "/restore", "--confirm"))
	l.goBack(r)
}

func anIncidentAfterTheMerge(l *lab) {
	r, confirm := l.upgrade()
	r.applied(confirm)
	r.status("apply", "success")
	r.merge()
	r.outcome(r.say(testbed.Operator, "/incident The data is gone"), "I-000001")

	// The replacement is whole, so it takes a second person to overwrite it.
	overwrite := l.commandIn(r.refused(l.commandIn(l.ticket(), "/restore")), "/restore", "--confirm")
	r.refused(overwrite, "approv")
	if g := l.guest(l.VMID); len(g.Data) > 0 || !g.Running {
		l.t.Fatalf("on one person's word, the replacement became %+v", g)
	}
	r.outcome(r.say(testbed.Reviewer, overwrite), "Restored")
	l.wantBackups(l.VMID, 2)

	r.outcome(r.say(testbed.Operator, l.commandIn(l.ticket(), "/rollback")), "Opened a revert")
	l.wantAllBack(l.revert())
}

func aGuestIsRestoredByHandFirst(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	l.pve.RestoreByHand(l.pve.Protected(l.VMID)[0], "terraform")
	g := l.guest(l.VMID)
	g.Running = true
	g.Data["scsi1"] = "written since the restore"
	l.pve.Put(g)
	l.originals[l.VMID].Data["scsi1"] = g.Data["scsi1"]

	r.restored(l.commandIn(l.ticket(), "/restore"))
	l.goBack(r)
}

func theTokenMayNotRestore(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	reply := r.outcome(r.say(testbed.Operator, "/restore"))
	if g, exists := l.pve.Guest(l.VMID); exists {
		l.t.Fatalf("there is %+v", g)
	}
	r.summary("missing")

	var archive, pool string
	command := l.commandIn(reply, "qmrestore")
	if _, err := fmt.Sscanf(command, "qmrestore %s 1201 --pool %s", &archive, &pool); err != nil {
		l.t.Fatalf("%s: %v", command, err)
	}
	l.pve.RestoreByHand(strings.Trim(archive, "'"), pool)

	// The token may not start the guest either.
	reply = r.restored(l.commandIn(reply, "/restore"))
	l.commandIn(reply, "pvesh", "create /nodes/pve01/qemu/1201/status/start")
	g := l.guest(l.VMID)
	g.Running = true
	l.pve.Put(g)
	l.goBack(r)
}

// aRestoreCrashesAtEachStep kills the service twice at each write: before that takes effect, and after.
func aRestoreCrashesAtEachStep(l *lab) {
	l.pve.AddEntries(proxmox.Replications, proxmox.Entry{"id": "1201-0", "type": "local", "target": "pve02"})
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	if jobs := l.pve.Entries(proxmox.Replications); len(jobs) > 0 {
		l.t.Fatalf("the destroy left %v", jobs)
	}

	l.wire.armed.Store(true)
	command := r.say(testbed.Operator, l.commandIn(l.ticket(), "/restore"))
	for _, step := range []string{"/nodes/pve01/qemu", "/cluster/replication", "/" + labRoot, "/1201/status/start"} {
		for _, takesEffect := range []bool{false, true} {
			held := l.wire.next(l.t)
			if !strings.HasSuffix(held.name, step) {
				l.t.Fatalf("the next write is %s, want %s", held.name, step)
			}
			l.service.kill()
			if takesEffect {
				held.deliver()
			}
			held.answer()
			l.service.start()
		}
	}
	// The wire would hold any write that is done again.
	r.outcome(command, "Restored")
	l.wire.armed.Store(false)
	if jobs := l.pve.Entries(proxmox.Replications); jobs["1201-0"]["target"] != "pve02" {
		l.t.Fatalf("the replication jobs are %v", jobs)
	}
	l.goBack(r)
}

func aClosedRequestRestores(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	l.repo.Close(testbed.Author, r.number)

	// The loss outlasts its request.
	other := l.openHarmless()
	wantNone(l.t, other.planned("missing", "I-000001"), "Nothing is lost")
	r.restored(l.commandIn(l.ticket(), "/restore"))
	l.wantAllBack(other)
}

func aFixCreatesNothingEmptyUnasked(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	r.push(l.code)
	wantNone(l.t, r.planned("web01", "missing", "I-000001", "/restore"), "Nothing is lost")
	refusal := r.refused("/apply", "needs confirmation")
	if g, exists := l.pve.Guest(l.VMID); exists {
		l.t.Fatalf("there is %+v", g)
	}

	r.applied(l.commandIn(refusal, "/apply", "--confirm"))
	if g := l.guest(l.VMID); len(g.Data) > 0 || !g.Running {
		l.t.Fatalf("the new guest is %+v", g)
	}
	r.status("apply", "success")
	wantNone(l.t, r.summary(), "missing")
}

func aMissingGuestIsGivenUp(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	l.itop.Resolve("I-000001")
	r.push(l.code)
	r.planned("missing")
	r.outcome(r.say(testbed.Operator, "/dismiss "+l.Address), "--reason")
	r.refused("/apply", "needs confirmation")

	r.outcome(r.say(testbed.Operator, "/dismiss "+l.Address+" --reason It held only a cache"), "web01")
	wantNone(l.t, r.summary("Nothing is lost"), "missing", "--confirm")
	r.applied("/apply")
	r.status("apply", "success")
	l.wantBackups(l.VMID, 1)
}

func theBackupOutlastsTheRetention(l *lab) {
	const keptDays = 7
	for day := range keptDays {
		l.pve.AddArchive("pbs-local", l.VMID, time.Duration(day+1)*24*time.Hour)
	}
	r := l.failUpgrade(proxmox.Starting, l.VMID)
	l.wantBackups(l.VMID, keptDays+1)
	ours := l.pve.Archives(l.VMID)[keptDays]

	// The night's backup is of the empty replacement, and is the newest of its day.
	l.pve.RunNightlyJob("pbs-local", l.VMID)
	if kept := l.pve.Archives(l.VMID); len(kept) != keptDays+1 || !slices.Contains(kept, ours) {
		l.t.Fatalf("%s must outlast the pruning, which left %q", ours, kept)
	}
	r.restored(l.commandIn(r.refused(l.commandIn(l.ticket(), "/restore")), "/restore", "--confirm"))
	l.goBack(r)
}

func aTemplateVanishesBeforeTheApply(l *lab) {
	r, confirm := l.upgrade()
	state := l.states.State(labRoot)
	l.pve.Remove(9001)
	r.refused(confirm, "9001")
	l.wantOriginal(l.VMID)
	if !slices.Equal(l.states.State(labRoot), state) || len(l.itop.Tickets()) > 0 {
		l.t.Fatal("the apply began")
	}
}
