package e2e

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// stored returns the records under a prefix, as one text.
func (w *world) stored(prefix string) (text string) {
	w.t.Helper()
	s, err := store.OpenRedis(w.redis.URL())
	must(w.t, err)
	defer func() { _ = s.Close() }()
	records, err := s.List(w.t.Context(), prefix)
	must(w.t, err)
	for _, r := range records {
		text += r.Key + " " + string(r.Value) + "\n"
	}
	return text
}

func (d *datacenter) wantTasks(vmid int, want ...string) {
	d.t.Helper()
	eventually(d.t, fmt.Sprintf("the backups of %d to be %q", vmid, want),
		func() bool { return slices.Equal(d.pve.Tasks(vmid), want) })
}

func wantInOrder(t *testing.T, text string, words ...string) {
	t.Helper()
	rest := text
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Fatalf("%q is missing, or too early, in:\n%s", word, text)
		}
	}
}

func TestABackupOutlivesACrashAndTheTicketRestoresIt(t *testing.T) {
	t.Parallel()
	d := newDatacenter(t, "", "web")
	web01 := proxmox.Guest{
		VMID: 1201, Name: "web01", Pool: "terraform", Running: true, Backup: proxmox.Hangs,
		Config: map[string]string{
			"scsi0": "ceph-vm:vm-1201-disk-0,size=40G", "scsi1": "ceph-vm:vm-1201-disk-1,backup=0,size=100G",
		},
	}
	d.pve.Put(web01)
	old := d.pve.AddArchive("pbs-local", 1201, 75*time.Hour)
	replace := recorded(t, "bpg-replace-create-fails")
	var archives []string
	replace.effect = func() {
		archives = d.pve.Archives(1201)
		d.pve.Remove(1201)
	}
	r := d.open(d.files("web", replace))
	r.planned("was running", "backed up to `pbs-local`", "last backed up 3 days", "a backup leaves out: disk `scsi1`")

	web01.Node = "pve02"
	d.pve.Put(web01)
	command := r.say(testbed.Operator, r.confirm())
	r.reply(command, "waits for the backup of 1 guest", "running on `pve02`: 42%")
	d.service.kill()
	web01.Backup = proxmox.Warns
	d.pve.Put(web01)
	d.service.start()

	reply := r.reply(command, "The apply failed after a destructive step began", "I-000001")
	d.wantTasks(1201, "WARNINGS: 1")
	if d.applies(replace) != 1 || len(archives) != 2 || archives[0] != old {
		t.Fatalf("the apply began with the archives %q", archives)
	}
	steps := []string{"What is down", "Bring back web01", archives[1], "lacks scsi1", "/restore", "Way A", "Way B"}
	wantInOrder(t, html.UnescapeString(d.itop.Tickets()[0].Description), steps...)
	wantInOrder(t, reply, "`/restore` to bring web01 back", "did not freeze")
	wantNone(t, reply+d.service.log()+d.stored("run/"), "CANARY")
}

func TestWithoutItsBackupNothingIsDestroyed(t *testing.T) {
	t.Parallel()
	d := newDatacenter(t, "require_backup: true", "app")
	app01 := proxmox.Guest{VMID: 1210, Name: "app01", Pool: "terraform"}
	d.pve.Put(app01)
	d.pve.AddArchive("pbs-local", 1210, time.Hour)
	replace := recorded(t, "telmate-replace-create-fails")
	r := d.open(d.files("app", replace))
	confirm := r.confirm()
	for _, c := range []struct {
		outcome proxmox.Outcome
		name    string
		words   []string
	}{
		{proxmox.Fails, "app01", []string{"No space left on device", "Make room"}},
		{proxmox.WarnsEmpty, "app01", []string{"lists no new archive", "skipping the guest"}},
		{proxmox.Succeeds, "mail", []string{"another guest has its VMID"}},
	} {
		app01.Backup, app01.Name = c.outcome, c.name
		d.pve.Put(app01)
		r.refused(confirm, append(c.words, "The backup of app01 (VM 1210 on pve01)", "Nothing was changed")...)
	}
	d.pve.Put(proxmox.Guest{VMID: 1210, Name: "app01", Config: map[string]string{"net0": "virtio=BC:24:11:99:99:99"}})
	r.refused(confirm, "another guest has its VMID")
	app01.Name = "app01"
	d.pve.Put(app01)
	for words, grants := range map[string]proxmox.Grants{
		"`VM.Backup` on the guest and `Datastore.AllocateSpace`": {"/": proxmox.Reading},
		"token cannot see the guest":                             {"/pool/other": proxmox.BackingUp},
	} {
		d.pve.AddToken(backupToken, grants)
		r.refused(confirm, words)
	}
	d.pve.AddToken(backupToken, proxmox.Grants{"/": proxmox.BackingUp})
	r.refused(confirm+" --no-backup", "`require_backup` forbids `--no-backup`")
	app01.Backup = proxmox.Hangs
	d.pve.Put(app01)
	command := r.say(testbed.Operator, confirm)
	r.reply(command, "running on `pve01`")
	r.say(testbed.Operator, "/cancel")
	r.outcome(command, "Cancelled")
	d.wantTasks(1210, "job errors", "WARNINGS: 1", "interrupted by signal")

	d.service.stop()
	d.service.configure(strings.Replace(d.config(), "require_backup: true", "backup_timeout: 1s", 1))
	d.service.start()
	r.refused(confirm, "timed out after 1s", "`backup_timeout`", "`--no-backup`")
	d.wantTasks(1210, "job errors", "WARNINGS: 1", "interrupted by signal", "interrupted by signal")
	if d.applies(replace) > 0 {
		t.Fatal("the engine was started")
	}

	r.reply(r.say(testbed.Operator, confirm+" --no-backup"), "`operator` used `--no-backup`", "I-000001")
	// The new backup settings had the root planned again, and that plan found the scheduled job's archive.
	newest := d.pve.Archives(1210)[1]
	wantAll(t, d.itop.Tickets()[0].Description, "operator used --no-backup", "qmrestore "+newest, "/dismiss ")
	if n := strings.Count(d.stored("audit/"), `"event":"no-backup"`); n != 1 || len(d.pve.Tasks(1210)) != 4 {
		t.Fatalf("the audit log has %d skipped backups, and the cluster %q", n, d.pve.Tasks(1210))
	}
}

func TestGuestsAreBackedUpWhereTheyAreAndCheckedAfterwards(t *testing.T) {
	t.Parallel()
	d := newDatacenter(t, "boot_wait: 1s", "web", "app")
	web01 := proxmox.Guest{
		VMID: 1201, Name: "web01", Pool: "terraform", Running: true, Agent: 1, Backup: proxmox.Unanswered,
	}
	d.pve.Put(web01, proxmox.Guest{VMID: 1202, Name: "web02", Pool: "terraform", Running: true},
		proxmox.Guest{VMID: 1250, Name: "dns01", Container: true, Backup: proxmox.Migrates},
		proxmox.Guest{VMID: 1260, Name: "cache01", Container: true})
	// Proxmox chooses the VMID of web03, and that of dns01 is a secret.
	web := recorded(t, "bpg-success", `"vm_id":1203`, `"vm_id":null`, `"variables":{`,
		`"variables":{"dns_token":{"value":"1250"},`)
	web.after = corpus.Plan(corpus.Resource("proxmox_virtual_environment_vm.web03", "no-op",
		`"before":{"id":"1277"},"after":{"id":"1277"}`))
	web.effect = func() { d.pve.Put(proxmox.Guest{VMID: 1277, Name: "web03"}) }
	app := recorded(t, "telmate-success")
	app.effect = func() {
		d.pve.Put(proxmox.Guest{VMID: 1210, Pool: "terraform", Running: true, Agent: 1},
			proxmox.Guest{VMID: 1211, Pool: "terraform", Running: true, Agent: 1})
	}
	files := d.files("web", web)
	maps.Copy(files, d.files("app", app))
	files[".planwarden.yaml"] = "roots: [{path: web, depends_on: [app]}]\n"
	r := d.open(files)
	confirm := r.confirm()
	d.pve.Remove(1260)

	reply := r.applied(confirm, "a guest failed its check", "pbs-local:backup/ct/(sensitive)/",
		"none: the guest was gone already",
		"✅ web01 (VM 1201 on pve01) is running, is in the pool terraform and has an agent that answers",
		"web02 (VM 1202 on pve01) **has an agent that does not answer**",
		"web03 (VM 1277 on pve01) **is not running and is not in the pool terraform**",
		"✅ app02 (VM 1211 on pve01) is running")
	d.wantTasks(1201, "OK")
	d.wantTasks(1250, "OK")
	wantAll(t, reply, d.pve.Archives(1201)[0])
	wantNone(t, reply+r.summary(), "1250")
	wantNone(t, d.stored("run/")+d.stored("plan/"), "/1250/", ":1250:", `"1250"`)

	r.reply(r.say(testbed.Operator, "/incident"), "I-000001")
	ticket := html.UnescapeString(d.itop.Tickets()[0].Description)
	wantAll(t, ticket, "Bring back dns01 and web01", "/restore", d.pve.Archives(1201)[0],
		"pct restore NEWID ARCHIVE --storage ceph-vm")
	wantNone(t, ticket, "/1250/", " 1250")
}

func TestAClusterThatFaltersAndLacksCalls(t *testing.T) {
	t.Parallel()
	d := newDatacenter(t, "backup_timeout: 1s, require_backup: true", "web")
	d.pve.Refuse(http.StatusNotImplemented, proxmox.ListTasks, proxmox.Ping)
	d.pve.Refuse(http.StatusNotFound, proxmox.StopTask, proxmox.Permissions)
	web01 := proxmox.Guest{
		VMID: 1201, Name: "web01", Pool: "terraform", Running: true,
		Config: map[string]string{"scsi0": "ceph-vm:vm-1201-disk-0"},
	}
	d.pve.Put(web01)
	grow := &recording{plan: string(corpus.Load(t, "bpg-disk-grow").JSON)}
	r := d.open(d.files("web", grow))
	wantNone(t, r.planned("Nothing is lost"), "⚠️")

	// No plan shows that the apply now detaches a disk.
	web01.Config = map[string]string{
		"scsi0": "ceph-vm:vm-1201-disk-0", "scsi5": "ceph-vm:vm-1201-disk-5",
		"scsi6": "ceph-vm:vm-1201-disk-6,backup=0",
	}
	d.pve.Put(web01)
	const unreachable = 595
	d.pve.Refuse(unreachable, proxmox.TaskStatus)
	r.refused("/apply --no-backup", "could not be taken", "No route to host", "could not be stopped")

	d.service.stop()
	d.service.configure(strings.Replace(d.config(), "backup_timeout: 1s", "backup_timeout: 1h", 1))
	d.service.start()
	web01.Backup = proxmox.Unanswered
	d.pve.Put(web01)
	command := r.say(testbed.Operator, "/apply")
	d.wantTasks(1201, "running", "running", "running")
	polls := len(d.pve.Calls())
	eventually(t, "more calls to fail than end a backup that has not started",
		func() bool { return len(d.pve.Calls()) > polls+3 })
	if d.applies(grow) > 0 {
		t.Fatal("the engine was started")
	}
	d.pve.Refuse(0, proxmox.TaskStatus)
	reply := r.outcome(command, " Applied", "without `scsi6`", "Not checked: its agent")
	wantAll(t, reply, d.pve.Archives(1201)[0])
	d.wantTasks(1201, "running", "running", "OK")
}

func TestPlansMeetTheClusterAndEachOther(t *testing.T) {
	t.Parallel()
	d := quietDatacenter(t, "", "a", "b")
	other := *d.world
	other.repo = d.forge.NewRepo(t, testbed.Files{"c/backend.tf": d.backend("c")})
	other.listen()
	d.service.configure(strings.Replace(d.config(), "repos:\n", "repos:\n  - match: "+other.repo.Path()+"\n", 1))
	d.service.start()
	exits(t, d.inFolder("", "", "doctor"), 0, "planwarden@pve!backup has the privileges",
		"pbs-local answers on pve01, pve02, with 900 GB free")

	first := d.open(d.files("a", recorded(t, "bpg-vmid-exists")))
	wantNone(t, first.planned("Nothing is lost"), "⚠️", "ℹ️")
	second := d.open(d.files("b", recorded(t, "bpg-vmid-exists")))
	second.planned("claims the same VMID and address", "The VMID `1201` of `web01`", "The address `10.20.0.121`",
		fmt.Sprintf("!%d]", first.number))
	first.summary(fmt.Sprintf("!%d]", second.number))

	second.push(d.files("a", recorded(t, "bpg-vmid-exists", "10.20.0.121", "10.20.0.124", `"web01"`, `"web09"`)))
	wantNone(t, second.planned("Two roots claim the same VMID",
		"`1201` is claimed by `web09` in `a` and by `web01` in `b`"), "`10.20.0.121` is claimed")
	second.push(d.files("a", &recording{plan: corpus.Plan()}))

	d.pve.Put(proxmox.Guest{VMID: 1222, Name: "mail", Node: "pve02"})
	d.pve.Remove(9000)
	second.push(d.files("b", recorded(t, "bpg-vmid-exists", "1201", "1222", "10.20.0.121", "10.20.0.122")))
	wantNone(t, second.planned("taken by the VM `mail` on `pve02`", "template 9000, which does not exist"), "Two roots")
	first.await("summary", "the notice to go", func(body string) bool { return !strings.Contains(body, "claim") })

	d.pve.Silence(true)
	foreign := other.open(d.files("c", recorded(t, "bpg-vmid-exists", "10.20.0.121", "10.20.0.123")))
	summary := foreign.planned("did not answer in time", "Not checked: whether the VMIDs are free",
		"in another repository on this cluster")
	wantNone(t, summary, d.repo.Path())
	wantNone(t, first.summary("in another repository on this cluster"), other.repo.Path(), "The address")

	first.merge()
	foreign.await("summary", "the notice to go", func(body string) bool { return !strings.Contains(body, "claim") })
	d.repo.Close(testbed.Author, second.number)
	other.repo.Close(testbed.Author, foreign.number)
	eventually(t, "the claims to go", func() bool { return d.stored("claim") == "" })
}
