package doctor

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

const noRestore = "ok cannot restore a guest, since it lacks VM.Allocate"

func TestBackupTokenAndStorage(t *testing.T) {
	pve := proxmox.New(t, "9.0.3")
	pve.AddStorage(proxmox.Storage{Name: "pbs", Content: "backup"},
		proxmox.Storage{Name: "usb", Node: "pve01", Content: "backup"},
		proxmox.Storage{Name: "ceph", Content: "images"})
	d := trustingDoctor()
	good := proxmox.Grants{"/": proxmox.BackingUp}
	for _, c := range []struct {
		grants  proxmox.Grants
		storage string
		want    []string
	}{
		{proxmox.Grants{"/": proxmox.Reading, "/pool/tf": "VM.Backup", "/storage/pbs": "Datastore.AllocateSpace"},
			"pbs", []string{"warn lacks VM.Backup on /vms", noRestore, "ok answers on pve01, pve02"}},
		{proxmox.Grants{"/": proxmox.Reading}, "pbs",
			[]string{"FAIL lacks VM.Backup", "FAIL lacks Datastore.AllocateSpace on /storage/pbs", noRestore,
				"ok answers"}},
		{proxmox.Grants{"/": proxmox.BackingUp + " Datastore.Allocate VM.Allocate"}, "pbs",
			[]string{"warn can delete any backup", "warn can destroy guests but cannot restore", "ok answers"}},
		{good, "usb", []string{"ok has", noRestore, "warn on pve02 cannot be backed up", "ok answers on pve01"}},
		{good, "typo", []string{"ok has", noRestore, "warn on pve01", "warn on pve02", "FAIL no node can use"}},
		{good, "ceph", []string{"ok has", noRestore, "FAIL does not allow backups"}},
		{good, "", []string{"ok has", "warn no backup_storage"}},
	} {
		results := d.checkCluster(t.Context(), "Proxmox",
			&config.Proxmox{
				URLs: config.Addresses{pve.URL()}, Token: pve.AddToken("pw@pve!b", c.grants), BackupStorage: c.storage,
			})
		wantResults(t, results, c.want...)
	}
	if got := d.checkCluster(t.Context(), "Proxmox",
		&config.Proxmox{URLs: config.Addresses{pve.URL()}, Token: "pw@pve!b=wrong"}); len(got) != 1 ||
		!strings.HasSuffix(got[0].Text, "is refused") {
		t.Errorf("a wrong secret: got %+v", got)
	}
}

func TestEachAddressOfAClusterIsTried(t *testing.T) {
	pve, other := proxmox.New(t, "9.0.3"), proxmox.New(t, "9.0.3")
	pve.AddStorage(proxmox.Storage{Name: "pbs", Content: "backup"})
	pve.SetNode("pve01", proxmox.Crashed)
	section := &config.Proxmox{
		URLs:          config.Addresses{pve.NodeURL("pve01"), pve.NodeURL("pve02"), other.URL()},
		Token:         pve.AddToken("pw@pve!b", proxmox.Grants{"/": proxmox.BackingUp}),
		BackupStorage: "pbs",
	}
	wantResults(t, trustingDoctor().checkCluster(t.Context(), "Proxmox", section),
		"ok has the privileges", noRestore, "skip pve01 is offline", "ok answers on pve02",
		"warn "+section.URLs[0]+" cannot be used", "ok "+section.URLs[1]+" answers", "FAIL "+other.URL()+" refuses")
}

// trustingDoctor accepts the fake cluster's certificate.
func trustingDoctor() doctor {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	return doctor{Options{Client: &http.Client{Transport: transport}}}
}

// wantResults takes, for each result, its status and a part of its text.
func wantResults(t *testing.T, results []Result, want ...string) {
	t.Helper()
	if len(results) != len(want) {
		t.Errorf("got %+v, want %q", results, want)
		return
	}
	for i, got := range results {
		status, text, _ := strings.Cut(want[i], " ")
		unexplained := (status == "warn" || status == "FAIL") && got.Remedy == ""
		if fmt.Sprint(got.Status) != status || !strings.Contains(got.Text, text) || unexplained {
			t.Errorf("got %+v, want %q", got, want[i])
		}
	}
}
