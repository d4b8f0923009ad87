package e2e

import (
	"fmt"
	"maps"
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
		{"uefi-clone", labSetup{approvals: 1, redis: true, recorded: true}, aFailedReplaceIsRestored},
		{"container", labSetup{example: "bpg-container", recorded: true}, aFailedReplaceIsRestored},
		{"telmate-vm", labSetup{example: "telmate-vm", recorded: true}, aFailedReplaceIsRestored},
		{"telmate-container", labSetup{example: "telmate-container"}, aFailedReplaceIsRestored},
		{"half-made", labSetup{approvals: 1, recorded: true}, aHalfMadeReplacementIsOverwritten},
		{"one-of-nine", labSetup{count: 9, recorded: true}, oneOfNineReplacesFails},
		{"incident", labSetup{approvals: 1, recorded: true}, anIncidentAfterTheMerge},
		{"by-hand", labSetup{recorded: true}, aGuestIsRestoredByHandFirst},
		{"may-not-restore", labSetup{mayNotRestore: true, recorded: true}, theTokenMayNotRestore},
		{"may-not-overwrite", labSetup{example: "bpg-container", mayNotRestore: true}, theTokenMayNotOverwrite},
		{"crashes", labSetup{recorded: true}, aRestoreCrashesAtEachStep},
		{"closed", labSetup{}, aClosedRequestRestores},
		{"fix", labSetup{recorded: true}, aFixCreatesNothingEmptyUnasked},
		{"dismiss", labSetup{}, aMissingGuestIsGivenUp},
		{"retention", labSetup{}, theBackupOutlastsTheRetention},
		{"template-gone", labSetup{}, aTemplateVanishesBeforeTheApply},
		{"may-not-clone", labSetup{recorded: true}, aTemplateIsOutsideThePool},
	} {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			story.tell(newLab(t, story.labSetup))
		})
	}
}

func aFailedReplaceIsRestored(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	wantNone(l.t, r.summary("missing", "I-000001"), "Nothing is lost", "no longer replaced")
	wantAll(l.t, l.ticket(), l.originals[l.VMID].Name, l.pve.Protected(l.VMID)[0])
	wantNone(l.t, l.ticket(), "as root")
	command := l.commandIn(l.ticket(), "/restore")
	r.outcome(r.say(testbed.Reader, command), "was refused")
	l.wantListedAsMissing()

	r.restored(command)
	l.wantListed()
	l.wantOriginal(l.VMID)
	wantAll(l.t, l.logOf(0, 1)[0], l.originals[l.VMID].Name)

	summary := l.awaitPlanAfterRestore(r)
	wantAll(l.t, summary, "/rollback")
	if l.setup.approvals > 0 {
		// The plan is the same as before the failure, but its approval is spent.
		r.refused(confirmationOf.FindString(summary), "needs 1 approval")
	}
	r.outcome(r.say(testbed.Operator, l.commandIn(l.ticket(), "/rollback")), "Planning the rollback")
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
	l.wantListed()
	r.merge()
	r.outcome(r.say(testbed.Operator, "/incident The data is gone"), "I-000001")
	l.wantListedAsMissing()

	// The replacement is whole, so it takes a second person to overwrite it.
	overwrite := l.commandIn(r.refused(l.commandIn(l.ticket(), "/restore")), "/restore", "--confirm")
	r.refused(overwrite, "approv")
	if g := l.guest(l.VMID); len(g.Data) > 0 || !g.Running {
		l.t.Fatalf("on one person's word, the replacement became %+v", g)
	}
	r.outcome(r.say(testbed.Reviewer, overwrite), "Restored")
	l.wantBackups(l.VMID, 2)
	l.wantListed()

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
	wantNone(l.t, r.outcome(r.say(testbed.Operator, "/restore web01"), "web01 was back already"), "Restored")
	l.goBack(r)
}

func theTokenMayNotRestore(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)
	wantAll(l.t, l.follow(r, l.stepsUnder("Bring back")), "Restored", "by hand")
	l.goBack(r)
}

func theTokenMayNotOverwrite(l *lab) {
	r := l.failUpgrade(proxmox.Starting, l.VMID)
	err := l.asRoot(l.stepsUnder("Bring back")[0])
	wantAll(l.t, fmt.Sprint(err), "already exists")

	wantAll(l.t, l.follow(r, l.stepsUnder("already exists")), "Restored", "by hand")
	l.wantBackups(l.VMID, 2)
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
	wantNone(l.t, r.summary("Closed, and what it destroyed is restored"), "is live", "will be destroyed", "failed")
}

func aFixCreatesNothingEmptyUnasked(l *lab) {
	r := l.failUpgrade(proxmox.Creating, l.VMID)

	// The fix has another address, and no `moved` block that planwarden can read, as in a module from a registry.
	fix := maps.Clone(l.code)
	fix[labRoot+"/main.tf"] = strings.Replace(fix[labRoot+"/main.tf"], `"guest"`, `"renamed"`, 1)
	r.push(fix)
	wantNone(l.t, r.planned("web01", "missing", "I-000001", "/restore", ".renamed"), "Nothing is lost")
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
	r.refused(confirm, "9001", "does not exist")
	l.wantOriginal(l.VMID)
	if !slices.Equal(l.states.State(labRoot), state) || len(l.itop.Tickets()) > 0 {
		l.t.Fatal("the apply began")
	}
}

func aTemplateIsOutsideThePool(l *lab) {
	template := l.guest(9001)
	template.Pool = ""
	l.pve.Put(template)
	r, confirm := l.upgrade()
	r.refused(confirm, "the token for applies lacks VM.Clone on /vms/9001")
	l.wantOriginal(l.VMID)
}

func TestAResourceThatIsNoGuestComesBackByHand(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"dns"}, embedded: true})
	zone := vm("zone", "records", "a")
	w.deploy(testbed.Files{"dns/main.tf": zone})
	r := w.open(testbed.Files{"dns/main.tf": vm("zone", "", "b", "exit 1")})
	r.reply(r.say(testbed.Operator, r.confirm()), "The apply failed", "I-000001")
	l := &lab{world: w, t: t}
	wantAll(t, l.ticket(), "Put back the data of terraform_data.zone", "Only if you do not want it back")
	wantNone(t, l.ticket(), "<li>/restore", "as root")

	l.follow(r, l.stepsUnder("Way B"))
	r.applied(confirmationOf.FindString(r.summary("This is a rollback", "--confirm")), "rolled back")
	w.repo.Close(testbed.Operator, r.number)
	w.wantLive("dns", "zone=records")
	wantNone(t, w.open(testbed.Files{"dns/main.tf": zone + "# A comment\n"}).planned("No changes"), "missing")
}
