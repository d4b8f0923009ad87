package proxmox

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// session calls a cluster with one token.
type session struct {
	t *testing.T
	*Server
	token string
}

func newSession(t *testing.T, grants Grants) session {
	s := New(t, "9.0.3")
	s.AddStorage(
		Storage{Name: "ceph", Content: "images,rootdir"},
		Storage{Name: "lvm", Content: "images,rootdir"},
		Storage{Name: "pbs", Content: "backup", KeepDaily: 2, MaxProtected: 1},
	)
	return session{t, s, s.AddToken("svc@pve!test", grants)}
}

// do makes a call such as "POST /path?a=b". It returns the reason of a refusal, how a task ended, or the data.
func (s session) do(call string) string {
	s.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+apiRoot+path, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Authorization", "PVEAPIToken="+s.token)
	response, err := s.servers[nodes[0]].Client().Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Data any }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return response.Status
	}
	upid, isTask := answer.Data.(string)
	if !isTask {
		return fmt.Sprint(answer.Data)
	}
	for range 2 {
		s.do("GET /nodes/pve01/tasks/" + upid + "/status")
	}
	return s.do("GET /nodes/pve01/tasks/" + upid + "/log")
}

func (s session) want(call, text string) {
	s.t.Helper()
	if got := s.do(call); !strings.Contains(got, text) {
		s.t.Errorf("%s: got %s, want %q", call, got, text)
	}
}

func TestRetentionAndProtection(t *testing.T) {
	s := newSession(t, Grants{"/": BackingUp})
	s.Put(Guest{VMID: 100})
	const backup = "POST /nodes/pve01/vzdump?vmid=100&storage=pbs&remove=0"
	s.AddArchive("pbs", 100, 48*time.Hour)
	s.want(backup, "TASK OK")
	s.want(backup, "There is a max backup limit of 2")
	s.want(backup+"&protected=1", "TASK OK")
	s.want(backup+"&protected=1", "protected backups per guest is limited to 1")

	before := s.Archives(100)
	s.RunNightlyJob("pbs", 100)
	if after := s.Archives(100); len(after) != 3 || !slices.Contains(after, before[2]) {
		t.Errorf("the nightly job made %q of %q", after, before)
	}
}

func TestAPoolsPrivilegesGoWithItsGuest(t *testing.T) {
	s := newSession(t, Grants{"/pool/tf": Writing + " VM.Backup", "/storage/pbs": BackingUp})
	s.Put(Guest{VMID: 100, Pool: "tf"})
	archive := s.AddArchive("pbs", 100, time.Hour)
	s.want("GET /nodes/pve01/storage/pbs/content", archive)
	s.want("DELETE /nodes/pve01/qemu/100", "TASK OK")
	s.want("GET /nodes/pve01/storage/pbs/content", "[]")
	s.want("GET /nodes/pve01/qemu/100/config", "403 Permission check failed (/vms/100, VM.Audit)")
}

func TestAPurgeEmptiesEverySection(t *testing.T) {
	s := newSession(t, Grants{"/": Writing})
	s.Put(Guest{VMID: 100})
	s.AddEntries(HAResources, Entry{"sid": "vm:100"})
	s.AddEntries(HARules, Entry{"rule": "near", "resources": "vm:100"})
	s.AddEntries(Replications, Entry{"id": "100-0"})
	s.AddEntries(BackupJobs, Entry{"id": "alone", "vmid": "100"}, Entry{"id": "shared", "vmid": "100,1000"})
	s.want("DELETE /nodes/pve01/qemu/100", "used in HA resources")
	s.want("DELETE /nodes/pve01/qemu/100?purge=1", "TASK OK")
	got := fmt.Sprint(s.Entries(HAResources), s.Entries(HARules), s.Entries(Replications), s.Entries(BackupJobs))
	if want := "map[] map[] map[] map[shared:map[id:shared vmid:1000]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARestoreBringsBackOnlyWhatTheBackupHolds(t *testing.T) {
	s := newSession(t, Grants{"/": Writing})
	s.Put(Guest{
		VMID: 100, Container: true, Snapshots: []string{"before"},
		Config: map[string]string{
			"unprivileged": "1",
			"rootfs":       "ceph:vm-100-disk-0,size=8G",
			"mp0":          "lvm:vm-100-disk-0,backup=1,mp=/srv,size=50G",
			"mp1":          "lvm:vm-100-disk-1,mp=/cache,size=10G",
		},
		Data: map[string]string{"rootfs": "system", "mp0": "files", "mp1": "cache"},
	})
	restore := "POST /nodes/pve01/lxc?vmid=100&restore=1&storage=ceph&ostemplate=" + s.AddArchive("pbs", 100, time.Hour)
	s.want(restore, "already exists")
	s.want(restore+"&force=1", "TASK OK")
	g, _ := s.Guest(100)
	saved := map[string]string{"rootfs": "system", "mp0": "files"}
	if !maps.Equal(g.Data, saved) || len(g.Snapshots) > 0 || !strings.HasPrefix(g.Config["mp0"], "ceph:") {
		t.Errorf("got %+v", g)
	}
}
