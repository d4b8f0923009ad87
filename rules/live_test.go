package rules

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// The rules meet a cluster that answers in the tests of package proxmox.

var site = Site{URL: "https://pve01.example.com:8006", BackupStorage: "pbs"}

func inspect(t *testing.T, planJSON string, site Site, snapshot *cluster.Snapshot) (Verdict, string) {
	t.Helper()
	read, err := plan.Read(strings.NewReader(planJSON), plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	verdict := Inspect(Input{Plan: read}, site).Judge(snapshot)
	stored, err := json.Marshal(verdict)
	if err != nil {
		t.Fatal(err)
	}
	return verdict, string(stored)
}

func TestEveryLostGuestOfTheCorpusIsAccountedFor(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		verdict, stored := inspect(t, string(c.JSON), Site{}, nil)
		lost, told := 0, strings.Count(stored, `"pve-no-backup"`)
		for _, address := range c.Destructive {
			if _, name := splitAddress(address); plan.IsGuestType(topName(name)) {
				lost++
			}
		}
		if len(verdict.Losses) != lost || told != lost || lost == 0 && len(verdict.Findings) > 0 {
			t.Errorf("%d guests are lost, and got %s", lost, stored)
		}
		for _, loss := range verdict.Losses {
			if loss.VMID == 0 || !loss.Whole() && len(loss.Disks) == 0 {
				t.Errorf("incomplete: %+v", loss)
			}
		}
		for _, secret := range c.Secrets {
			if strings.Contains(stored, secret) {
				t.Errorf("%q is stored", secret)
			}
		}
	})
}

func TestWithoutAnAnswer(t *testing.T) {
	silent := &cluster.Snapshot{Err: context.DeadlineExceeded}
	for name, c := range map[string]struct {
		resource string
		site     Site
		want     string
	}{
		"a create": {create("VE_vm.a", vm("a", 101, "'clone':[{'vm_id':9000}]")), site,
			"info The Proxmox cluster did not answer in time, so this plan was not checked against it. " +
				"Not checked: whether the VMIDs are free; whether the template 9000 exists; whether the nodes exist; " +
				"whether the datastore `ceph`"},
		"a destroy": {remove("VE_vm.a", vm("a", 101)), site, "warn The Proxmox cluster did not answer in time"},
		"no storage": {remove("VE_vm.a", vm("a", 101)), Site{URL: site.URL},
			"warn a (VM 101 on pve01) is not backed up first: the server's `proxmox` has no `backup_storage`"},
		"no VMID": {remove("VE_vm.a", "{'name':'a'}"), site,
			"warn a (VM) cannot be backed up: the plan does not contain its VMID"},
		"the code leaves a disk out": {
			remove("VE_container.a", "{'vm_id':101,'disk':[{'size':8}],'mount_point':[{'path':'/a',"+
				"'volume':'ceph:vm-101-disk-1'},{'path':'/b','volume':'ceph:vm-101-disk-2','backup':true}]}"),
			site, "leaves out: disk `/a` on `ceph`.",
		},
	} {
		verdict, stored := inspect(t, expand(corpus.Plan(c.resource)), c.site, silent)
		if len(verdict.Findings) == 0 ||
			!strings.Contains(fmt.Sprint(verdict.Findings[0].Severity, " ", verdict.Findings[0].Message), c.want) {
			t.Errorf("%s: want %q in %s", name, c.want, stored)
		}
	}
}

func TestASecretVMIDIsBackedUpAndNeverStored(t *testing.T) {
	const marks = "'before_sensitive':{'vm_id':true,'id':true},'after_sensitive':{'vm_id':true,'id':true}"
	snapshot := &cluster.Snapshot{
		Guests: map[int64]cluster.Guest{
			731: {VMID: 731, Kind: plan.VM, Node: "pve01", Status: cluster.Running},
			732: {VMID: 732, Kind: plan.VM, Node: "pve02"},
		},
		Taken:  map[int64]bool{731: true, 732: true},
		Latest: map[int64]cluster.Archive{731: {ID: "pbs:backup/vm/731/x"}},
	}
	verdict, stored := inspect(t,
		expand(corpus.Plan(change("VE_vm.a", "delete,create", vm("a", 731), vm("a", 732), marks))), site, snapshot)
	if len(verdict.Losses) != 1 || verdict.Losses[0].VMID != 731 || !strings.Contains(stored, "pve-vmid-taken") ||
		strings.Contains(stored, "731") || strings.Contains(stored, "732") {
		t.Errorf("got %+v, stored as %s", verdict.Losses, stored)
	}
}

func TestAnotherGuestsBackupIsNotCalledTheLast(t *testing.T) {
	snapshot := &cluster.Snapshot{
		Guests: map[int64]cluster.Guest{731: {VMID: 731, Kind: plan.VM, Node: "pve01"}},
		Latest: map[int64]cluster.Archive{731: {}}, OthersArchives: map[int64]bool{731: true},
	}
	_, stored := inspect(t, expand(corpus.Plan(remove("VE_vm.a", vm("a", 731)))), site, snapshot)
	if !strings.Contains(stored, "of that guest, not of this one") || strings.Contains(stored, "no earlier backup") {
		t.Errorf("got %s", stored)
	}
}

func TestAMountPointOfItsOwnHasItsContainerBackedUp(t *testing.T) {
	verdict, stored := inspect(t,
		expand(corpus.Plan(remove("proxmox_lxc_disk.data",
			"{'container':'pve01/lxc/260','slot':1,'storage':'ceph','size':'8G','backup':true}"))), site, nil)
	if len(verdict.Losses) != 1 || verdict.Losses[0].VMID != 260 || verdict.Losses[0].Whole() ||
		fmt.Sprint(verdict.Losses[0].Disks) != "[mp1]" {
		t.Errorf("got %s", stored)
	}
}

func TestOnlyWhatIsTakenAnewIsClaimed(t *testing.T) {
	old := vm("old", 101, withAddress("10.0.0.1"))
	planJSON := expand(corpus.Plan(
		create("VE_vm.a", vm("a", 102, withAddress("10.0.0.2"))), create("VE_vm.b", "{'name':'b'}"),
		keep("VE_vm.c", vm("c", 103)),
		edit("VE_vm.d", "delete,create", old, "pve01", "pve02"),
		edit("VE_vm.e", "update", vm("e", 104, withAddress("10.0.0.4")), "0.4", "0.5"),
	))
	claims := func(site Site) (text, clusters string) {
		verdict, _ := inspect(t, planJSON, site, nil)
		for _, c := range verdict.Claims {
			text, clusters = text+c.Label+" "+c.Value+", ", clusters+c.Cluster
		}
		return text, clusters
	}
	text, configured := claims(site)
	if text != "a 102, a 10.0.0.2, e 10.0.0.5, " {
		t.Errorf("got %s", text)
	}
	_, same := claims(Site{Endpoint: "https://PVE01.example.com/api2/json"})
	_, other := claims(Site{URL: "https://pve.example.org:8006"})
	if _, none := claims(Site{}); same != configured || other == configured || none != "" {
		t.Errorf("the clusters are %q, %q, %q and %q", configured, same, other, none)
	}
}

func TestOnlyTheConfiguredOfSeveralClustersIsJudged(t *testing.T) {
	providerOf := func(key, host string) string {
		return fmt.Sprintf("'%s':{'name':'proxmox','full_name':'registry.opentofu.org/bpg/proxmox',"+
			"'expressions':{'endpoint':{'constant_value':'https://%s:8006'}}}", key, host)
	}
	config := "'configuration':{'provider_config':{" + providerOf("proxmox", "pve01.example.com") + "," +
		providerOf("proxmox.far", "far.example.com") + "}," +
		"'root_module':{'resources':[{'address':'VE_vm.new'," +
		"'provider_config_key':'proxmox.far'},{'address':'VE_vm.old','provider_config_key':'proxmox.far'}]}}"
	snapshot := &cluster.Snapshot{
		Guests: map[int64]cluster.Guest{101: {VMID: 101, Kind: plan.VM}, 102: {VMID: 102, Kind: plan.VM}},
		Taken:  map[int64]bool{101: true, 102: true},
	}
	verdict, stored := inspect(t, expand(corpus.PlanWith(config, create("VE_vm.new", vm("new", 101)),
		remove("VE_vm.old", vm("old", 102)))), site, snapshot)
	if len(verdict.Findings) != 1 || verdict.Findings[0].Rule != "pve-no-backup" || !verdict.Losses[0].Elsewhere ||
		len(verdict.DesiredGuests) > 0 {
		t.Errorf("got %s", stored)
	}
}

func TestWhatMayBeLostIsBackedUp(t *testing.T) {
	for name, c := range map[string]struct{ resource, want string }{
		"disks known after the apply": {change("VE_vm.a", "update", vm("a", 101), "{'name':'a','vm_id':101}",
			"'after_unknown':{'disk':true}"), "101[scsi0]"},
		"an unknown action":        {change("VE_vm.a", "rebuild", vm("a", 101), vm("a", 101)), "101[]"},
		"one on what is not there": {change("VE_vm.a", "conjure", "null", vm("a", 101)), ""},
		"a deposed object": {strings.Replace(remove("VE_vm.a", vm("a", 101)), "{", "{'deposed':'00ab',", 1),
			"101[]"},
		"an import that is replaced": {change("VE_vm.a", "delete,create", vm("a", 101), vm("a", 101),
			"'importing':{'id':'pve01/101'}"), "101[]"},
	} {
		verdict, stored := inspect(t, expand(corpus.Plan(c.resource)), Site{}, nil)
		got := ""
		for _, loss := range verdict.Losses {
			got += fmt.Sprint(loss.VMID) + fmt.Sprint(loss.Disks)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q, in %s", name, got, c.want, stored)
		}
	}
}

func TestTelmatesMountPointIsSavedOnlyIfTheClusterSaysSo(t *testing.T) {
	const container = "{'vmid':260,'hostname':'cache','target_node':'pve01'," +
		"'mountpoint':[{'key':'0','slot':0,'storage':'ceph','size':'8G','mp':'/srv','backup':true}]}"
	live := func(saved bool) *cluster.Snapshot {
		return &cluster.Snapshot{
			Guests:  map[int64]cluster.Guest{260: {VMID: 260, Kind: plan.Container, Name: "cache", Node: "pve01"}},
			Configs: map[int64]cluster.Config{260: {Disks: []cluster.Disk{{Slot: "mp0", Path: "/srv", Saved: saved}}}},
		}
	}
	for name, c := range map[string]struct {
		snapshot *cluster.Snapshot
		leftOut  bool
	}{
		"a silent cluster":     {&cluster.Snapshot{Err: context.DeadlineExceeded}, true},
		"as Telmate made it":   {live(false), true},
		"turned on in Proxmox": {live(true), false},
	} {
		verdict, stored := inspect(t, expand(corpus.Plan(remove("proxmox_lxc.a", container))), site, c.snapshot)
		warned := strings.Contains(stored, "does not send `backup = true` to Proxmox")
		if warned != c.leftOut || (len(verdict.Losses[0].Unsaved) > 0) != c.leftOut {
			t.Errorf("%s: got %s", name, stored)
		}
	}
}

func TestTheRightsOfAReplaceAreKnownOnlyForALoginByTheEnvironment(t *testing.T) {
	guest := vm("a", 101, "'pool_id':'tf'", "'clone':[{'vm_id':9000}]")
	replace := change("VE_vm.a", "delete,create", guest, guest)
	const all = "[{VM.Clone [/vms/9000]  } {VM.Allocate [/pool/tf /vms]  } {Datastore.AllocateSpace [/storage/ceph]  }]"
	for name, c := range map[string]struct {
		arguments string
		resources []string
		want      string
	}{
		"by the environment": {"", []string{replace}, all},
		"by its own token":   {"'api_token':{'references':['var.token']}", []string{replace}, "[]"},
		"beside a new grant": {"", []string{replace, create("VE_acl.a", "{}")}, "[]"},
	} {
		configuration := "'configuration':{'provider_config':{'proxmox':{'name':'proxmox'," +
			"'full_name':'registry.opentofu.org/bpg/proxmox','expressions':{" + c.arguments + "}}}," +
			"'root_module':{'resources':[{'address':'VE_vm.a','provider_config_key':'proxmox'}]}}"
		verdict, _ := inspect(t, expand(corpus.PlanWith(configuration, c.resources...)), site, nil)
		if got := fmt.Sprint(verdict.Needs[0].Rights); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
