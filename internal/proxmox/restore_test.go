package proxmox_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

const restoring = fake.Writing + " VM.Backup VM.Replicate"

var (
	// restorer may restore, and read the cluster's configuration. administrator may also change that.
	restorer      = fake.Grants{"/": restoring + " Sys.Audit"}
	administrator = fake.Grants{"/": restoring + " Sys.Audit Sys.Console Sys.Modify Datastore.Allocate Pool.Allocate"}

	webVM = fake.Guest{
		VMID: 100, Name: "web", Pool: "terraform", Running: true,
		Config: map[string]string{
			"bios": "ovmf", "net0": "virtio=BC:24:11:00:00:AA,bridge=vmbr0",
			"scsi0": "ceph-vm:vm-100-disk-0,size=8G", "scsi1": "lvm:vm-100-disk-0,size=50G",
		},
		Data: map[string]string{"scsi0": "system", "scsi1": "files"},
	}
	dnsContainer = fake.Guest{
		VMID: 100, Container: true, Name: "dns", Pool: "terraform", Running: true,
		Config: map[string]string{
			"unprivileged": "1", "net0": "name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:AA",
			"rootfs": "ceph-vm:vm-100-disk-0,size=8G", "mp0": "lvm:vm-100-disk-0,backup=1,mp=/srv,size=512M",
		},
		Data: map[string]string{"rootfs": "system", "mp0": "files"},
	}
)

// incident is a guest that has been backed up and described.
type incident struct {
	t *testing.T
	*fake.Server
	client *proxmox.Client
	guest  fake.Guest
	job    proxmox.Restore
}

func newIncident(t *testing.T, guest fake.Guest, grants fake.Grants, prepare ...func(*fake.Server)) *incident {
	pve := fake.New(t, "9.0.3")
	pve.AddStorage(pbs, ceph, fake.Storage{Name: "lvm", Node: "pve01", Content: "images,rootdir"})
	pve.Put(guest)
	for _, f := range prepare {
		f(pve)
	}
	i := &incident{t: t, Server: pve, client: connectToAll(t, pve, grants)}
	i.guest, _ = pve.Guest(100)
	pve.RunNightlyJob("pbs", 100)
	i.job.Archive = pve.Archives(100)[0]
	original, err := i.client.Describe(t.Context(), 100)
	i.must(err)
	stored, err := json.Marshal(original)
	i.must(err)
	i.must(json.Unmarshal(stored, &i.job.Original))
	return i
}

func (i *incident) must(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

// replace destroys the guest, and puts an empty one with a MAC address in its place and into the state.
func (i *incident) replace(mac string, edit ...func(*fake.Guest)) {
	i.Remove(100)
	g := i.guest
	g.Config, g.Data = maps.Clone(g.Config), nil
	g.Config["net0"] = strings.Replace(g.Config["net0"], "BC:24:11:00:00:AA", mac, 1)
	for _, f := range edit {
		f(&g)
	}
	i.Put(g)
	current := i.job.Original.Identity
	current.MACs = []string{strings.ToLower(mac)}
	i.job.Current = &current
}

// recover runs the steps, and returns what is left to a person.
func (i *incident) recover(ctx context.Context) ([]proxmox.Leftover, error) {
	if _, err := i.client.Restore(ctx, i.job, nil); err != nil {
		return nil, err
	}
	left, err := i.client.Rejoin(ctx, i.job.Original)
	if err != nil {
		return nil, err
	}
	return left, i.client.StartGuest(ctx, i.job.Original.Identity)
}

func (i *incident) wantBack() []proxmox.Leftover {
	i.t.Helper()
	left, err := i.recover(i.t.Context())
	i.must(err)
	if got, _ := i.Guest(100); !reflect.DeepEqual(got, i.guest) {
		i.t.Errorf("got  %+v\nwant %+v", got, i.guest)
	}
	return left
}

// changes lists the calls so far that were no reads.
func (i *incident) changes() []string {
	return slices.DeleteFunc(i.Calls(), func(call string) bool { return strings.HasPrefix(call, "GET ") })
}

func onBothKinds(t *testing.T, test func(*testing.T, fake.Guest)) {
	t.Parallel()
	for _, guest := range []fake.Guest{webVM, dnsContainer} {
		t.Run(guest.Name, func(t *testing.T) {
			t.Parallel()
			test(t, guest)
		})
	}
}

func TestAGuestComesBackAsItWasAndOnlyOnce(t *testing.T) {
	onBothKinds(t, func(t *testing.T, guest fake.Guest) {
		inPoolOnly := fake.Grants{"/pool/terraform": restoring, "/storage": restoring, "/sdn": "SDN.Use"}
		for _, grants := range []fake.Grants{restorer, inPoolOnly} {
			i := newIncident(t, guest, grants)
			i.Remove(100)
			var steps []string
			started, err := i.client.Restore(t.Context(), i.job, func(step string) { steps = append(steps, step) })
			if !started || err != nil || !slices.Equal(steps, []string{"42%"}) {
				t.Fatalf("started %v, with the steps %q: %v", started, steps, err)
			}
			i.wantBack()
			i.wantBack()
			if got := i.changes(); len(got) != 2 {
				t.Errorf("want a restore and a start, got %q", got)
			}
		}
	})
}

func TestAContainersVolumesAreReadFromAnArchiveThatWasNotDescribed(t *testing.T) {
	i := newIncident(t, dnsContainer, restorer)
	i.Remove(100)
	i.job.Original.Mounts = nil
	i.wantBack()
}

// cutter ends a context once the cluster has answered some calls, and drops the last answer, as a crash does.
type cutter struct {
	http.RoundTripper
	left   int
	cancel context.CancelFunc
}

func (c *cutter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.RoundTripper.RoundTrip(request)
	if request.Method != http.MethodGet {
		c.left--
	}
	if err == nil && c.left == 0 {
		c.cancel()
		return nil, errors.Join(context.Canceled, response.Body.Close())
	}
	return response, err
}

func TestACrashAfterEachChangeIsRecoveredFrom(t *testing.T) {
	onBothKinds(t, func(t *testing.T, guest fake.Guest) {
		// The changes are a stop, a restore and six memberships. HA then starts the guest.
		const changes = 8
		for n := 1; n <= changes; n++ {
			i := newIncident(t, guest, administrator, join(guest))
			before := sectionsOf(i.Server)
			i.replace("BC:24:11:00:00:AA")
			i.job.Overwrite = true

			ctx, cancel := context.WithCancel(t.Context())
			crashing := *i
			transport := &cutter{&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}, n, cancel}
			login := proxmox.Login{URL: i.URL(), Token: i.AddToken("pw@pve!backup", administrator)}
			crashing.client, _ = proxmox.New(login, &http.Client{Transport: transport})
			if _, err := crashing.recover(ctx); !errors.Is(err, context.Canceled) {
				t.Fatalf("no crash after change %d: %v", n, err)
			}

			left := i.wantBack()
			if after := sectionsOf(i.Server); len(left) > 0 || after != before || len(i.changes()) != changes {
				t.Errorf("crash %d: left %+v, changed %q\ngot  %s\nwant %s", n, left, i.changes(), after, before)
			}
		}
	})
}

// join puts the guest into every section.
func join(guest fake.Guest) func(*fake.Server) {
	return func(pve *fake.Server) {
		sid := guest.ServiceID()
		pve.Put(fake.Guest{VMID: 99})
		pve.AddEntries(fake.HAResources, fake.Entry{"sid": "vm:99"}, fake.Entry{"sid": sid, "state": "started"})
		pve.AddEntries(fake.HARules, fake.Entry{"rule": "near", "type": "node-affinity", "resources": "vm:99," + sid})
		pve.AddEntries(fake.Replications, fake.Entry{"id": "100-0", "type": "local", "target": "pve02", "rate": "10"})
		pve.AddEntries(fake.BackupJobs,
			fake.Entry{"id": "alone", "storage": "pbs", "vmid": "100", "prune-backups": "keep-daily=7,keep-last=2"},
			fake.Entry{"id": "shared", "storage": "pbs", "vmid": "99,100"},
			fake.Entry{"id": "others", "storage": "pbs", "vmid": "1000"},
			fake.Entry{"id": "rest", "storage": "pbs", "all": "1", "exclude": "100"},
		)
	}
}

func sectionsOf(pve *fake.Server) string {
	return fmt.Sprint(pve.Entries(fake.HAResources), pve.Entries(fake.HARules),
		pve.Entries(fake.Replications), pve.Entries(fake.BackupJobs))
}

func wantLeft(t *testing.T, left []proxmox.Leftover, want ...string) {
	t.Helper()
	var got []string
	for _, leftover := range left {
		got = append(got, leftover.What+": "+leftover.Command)
		if leftover.Reason == "" {
			t.Errorf("%s has no reason", leftover.What)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("left are:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestWhatTheTokenCannotPutBackIsListed(t *testing.T) {
	t.Parallel()
	i := newIncident(t, webVM, restorer, join(webVM))
	i.Remove(100)
	wantLeft(t, i.wantBack(),
		"its place in HA: pvesh create /cluster/ha/resources --sid vm:100 --state started",
		"its place in the HA rule near: pvesh set /cluster/ha/rules/near"+
			" --resources 'vm:99,vm:100' --type node-affinity",
		"its place in the backup job alone: pvesh create /cluster/backup --id alone"+
			" --prune-backups 'keep-daily=7,keep-last=2' --storage pbs --vmid 100",
		"its place in the backup job shared: pvesh set /cluster/backup/shared --vmid '99,100'",
		"its place in the exclusions of the backup job rest: pvesh set /cluster/backup/rest --exclude 100",
	)
	if i.Entries(fake.Replications)["100-0"] == nil {
		t.Error("the replication job is not back")
	}

	blind := newIncident(t, webVM, fake.Grants{"/": restoring}, join(webVM))
	blind.Remove(100)
	wantLeft(t, blind.wantBack(), "its place in HA: ", "its place in any backup job: ")

	bound := dnsContainer
	bound.Config = maps.Clone(bound.Config)
	bound.Config["mp1"] = "/tank/media,mp=/media"
	i = newIncident(t, bound, restorer)
	i.Remove(100)
	delete(i.guest.Config, "mp1")
	wantLeft(t, i.wantBack(), "the mount point mp1: pct set 100 --mp1 '/tank/media,mp=/media'")
}

func TestAJobThatNowSelectsByPoolIsLeftAlone(t *testing.T) {
	i := newIncident(t, webVM, administrator, func(pve *fake.Server) {
		pve.AddEntries(fake.BackupJobs, fake.Entry{"id": "nightly", "storage": "pbs", "vmid": "100"})
	})
	i.Remove(100)
	job := fake.Entry{"id": "nightly", "storage": "pbs", "pool": "terraform"}
	i.AddEntries(fake.BackupJobs, job)
	if left := i.wantBack(); len(left) > 0 || !maps.Equal(i.Entries(fake.BackupJobs)["nightly"], job) {
		t.Errorf("left %+v, and the jobs are %v", left, i.Entries(fake.BackupJobs))
	}
}

func TestAGuestThatWasRestoredByHandKeepsWhatWasWrittenSince(t *testing.T) {
	onBothKinds(t, func(t *testing.T, guest fake.Guest) {
		for _, mac := range []string{"BC:24:11:00:00:AA", "BC:24:11:00:00:BB"} {
			i := newIncident(t, guest, administrator)
			i.replace(mac)
			i.job.Overwrite = true
			i.RestoreByHand(i.job.Archive, "")
			g, _ := i.Guest(100)
			g.Data["new"], i.guest.Data["new"] = "written since", "written since"
			i.Put(g)
			i.wantBack()
		}
	})
}

func TestOnlyTheStatesOwnGuestIsOverwritten(t *testing.T) {
	t.Parallel()
	const same, other = "BC:24:11:00:00:AA", "BC:24:11:00:00:BB"
	noAudit := fake.Grants{"/": restoring}
	for name, c := range map[string]struct {
		grants fake.Grants
		then   func(*incident)
		want   proxmox.Occupancy
	}{
		"the replacement":           {noAudit, func(i *incident) { i.replace(other) }, proxmox.Replacement},
		"one with the same address": {restorer, func(i *incident) { i.replace(same) }, proxmox.Replacement},
		"and no tasks to tell by":   {noAudit, func(i *incident) { i.replace(same) }, proxmox.Uncertain},
		"and a node is offline": {restorer, func(i *incident) {
			i.replace(same)
			i.SetNode("pve02", fake.Crashed)
		}, proxmox.Uncertain},
		"one on another node": {restorer, func(i *incident) {
			i.replace(other, func(g *fake.Guest) { g.Node = "pve02" })
		}, proxmox.Replacement},
		"one in HA": {administrator, func(i *incident) {
			i.replace(other)
			i.AddEntries(fake.HAResources, fake.Entry{"sid": "vm:100", "state": "started"})
		}, proxmox.Replacement},
		"never destroyed": {restorer, func(i *incident) { i.job.Current = &i.job.Original.Identity }, proxmox.Intact},
		"a namesake": {restorer, func(i *incident) {
			i.replace(other)
			i.job.Current.MACs = []string{"bc:24:11:00:00:cc"}
		}, proxmox.Unrelated},
		"another name": {restorer, func(i *incident) {
			i.replace(other, func(g *fake.Guest) { g.Name = "mail" })
		}, proxmox.Unrelated},
		"a twin that the state lacks": {restorer, func(i *incident) {
			i.replace(same)
			i.job.Current = nil
		}, proxmox.Unrelated},
		"a twin that the state lacks, and a node is offline": {restorer, func(i *incident) {
			i.replace(same)
			i.job.Current = nil
			i.SetNode("pve02", fake.Crashed)
		}, proxmox.Uncertain},
		"a twin that the state lacks, with another UUID": {noAudit, func(i *incident) {
			i.job.Original.UUID = "a1"
			i.replace(same, func(g *fake.Guest) { g.Config["smbios1"] = "uuid=b2" })
			i.job.Current = nil
		}, proxmox.Unrelated},
		"the replacement, restored from its own backup": {restorer, func(i *incident) {
			i.replace(same)
			i.RestoreByHand(i.AddArchive("pbs", 100, time.Hour), "terraform")
			var err error
			i.job.Superseded, err = i.client.LastTaskTime(i.t.Context(), cluster.Guest{VMID: 100, Node: "pve01"})
			i.must(err)
		}, proxmox.Replacement},
		"another restore": {restorer, func(i *incident) {
			i.replace(other)
			i.RestoreByHand(i.AddArchive("pbs", 100, time.Hour), "")
		}, proxmox.Uncertain},
		"being cloned": {restorer, func(i *incident) {
			i.replace(other, func(g *fake.Guest) { g.Config["lock"] = "clone" })
		}, proxmox.Locked},
		"outside the pool": {fake.Grants{"/pool/terraform": restoring}, func(i *incident) {
			i.replace(other, func(g *fake.Guest) { g.Pool = "" })
		}, proxmox.Hidden},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := newIncident(t, webVM, c.grants)
			c.then(i)
			ours := c.want == proxmox.Replacement || c.want == proxmox.Intact
			i.job.Overwrite = !ours
			_, err := i.client.Restore(t.Context(), i.job, nil)
			occupied, _ := errors.AsType[*proxmox.OccupiedError](err)
			if occupied == nil || occupied.Occupancy != c.want || len(i.changes()) > 0 {
				t.Fatalf("got %v, and the changes %q", err, i.changes())
			}
			if ours {
				i.job.Overwrite = true
				i.wantBack()
			}
		})
	}
}

func TestNothingIsStoppedForARestoreThatCannotWork(t *testing.T) {
	i := newIncident(t, webVM, restorer)
	i.job.Overwrite = true
	i.replace("BC:24:11:00:00:BB", func(g *fake.Guest) { g.Config["protection"] = "1" })
	if _, err := i.client.Restore(t.Context(), i.job, nil); !errors.Is(err, proxmox.ErrProtected) {
		t.Errorf("a protected guest: %v", err)
	}
	i.replace("BC:24:11:00:00:BB")
	i.job.Archive += "x"
	if _, err := i.client.Restore(t.Context(), i.job, nil); err == nil || !strings.Contains(err.Error(), "not exist") {
		t.Errorf("a missing archive: %v", err)
	}
	if len(i.changes()) > 0 {
		t.Errorf("changed %q", i.changes())
	}
}

func TestARestoreThatFailedCanBeRepeated(t *testing.T) {
	onBothKinds(t, func(t *testing.T, guest fake.Guest) {
		i := newIncident(t, guest, restorer)
		i.Remove(100)
		i.Fail(fake.Restoring, 100, "no space left")
		_, err := i.recover(t.Context())
		if !errors.Is(err, proxmox.ErrTaskFailed) || !strings.Contains(err.Error(), "no space left") {
			t.Fatal(err)
		}
		i.Fail(fake.Restoring, 100, "")
		i.Fail(fake.Starting, 100, "cannot allocate memory")
		if _, err := i.recover(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot allocate memory") {
			t.Fatal(err)
		}
		i.Fail(fake.Starting, 100, "")
		i.wantBack()
	})
}

func TestOnlyTheGuestThatIsMeantIsShutDown(t *testing.T) {
	i := newIncident(t, webVM, restorer)
	other := i.job.Original.Identity
	other.Name = "mail"
	if err := i.client.ShutDownGuest(t.Context(), other); !errors.Is(err, proxmox.ErrOtherGuest) {
		t.Errorf("another guest: %v", err)
	}
	i.must(i.client.ShutDownGuest(t.Context(), proxmox.Identity{VMID: 555}))
	for range 2 {
		i.must(i.client.ShutDownGuest(t.Context(), i.job.Original.Identity))
	}
	if g, _ := i.Guest(100); g.Running || len(i.changes()) != 1 {
		t.Errorf("got %+v after %q", g, i.changes())
	}
}
