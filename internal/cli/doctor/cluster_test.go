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

func TestBackupTokenAndStorage(t *testing.T) {
	pve := proxmox.New(t, "9.0.3")
	pve.AddStorage(proxmox.Storage{Name: "pbs", Content: "backup"}, proxmox.Storage{Name: "usb", Node: "pve01", Content: "backup"}, proxmox.Storage{Name: "ceph", Content: "images"})
	d := doctor{Options{Client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}}}
	good := proxmox.Grants{"/": proxmox.BackingUp}
	for _, c := range []struct {
		grants  proxmox.Grants
		storage string
		want    []string
	}{
		{proxmox.Grants{"/": proxmox.Reading, "/pool/tf": "VM.Backup", "/storage/pbs": "Datastore.AllocateSpace"}, "pbs", []string{"ok has the privileges", "ok answers on pve01, pve02"}},
		{proxmox.Grants{"/": proxmox.Reading}, "pbs", []string{"FAIL lacks VM.Backup", "FAIL lacks Datastore.AllocateSpace on /storage/pbs", "ok answers"}},
		{proxmox.Grants{"/": proxmox.BackingUp + " Datastore.Allocate VM.Allocate"}, "pbs", []string{"warn can delete any backup", "warn can destroy guests", "ok answers"}},
		{good, "usb", []string{"ok has", "warn on pve02 cannot be backed up", "ok answers on pve01"}},
		{good, "typo", []string{"ok has", "warn on pve01", "warn on pve02", "FAIL no node can use"}},
		{good, "ceph", []string{"ok has", "FAIL does not take backups"}},
		{good, "", []string{"ok has", "warn no backup_storage"}},
	} {
		results := d.checkCluster(t.Context(), "Proxmox", &config.Proxmox{URL: pve.URL(), Token: pve.AddToken("pw@pve!b", c.grants), BackupStorage: c.storage})
		if len(results) != len(c.want) {
			t.Errorf("%q: got %+v, want %q", c.storage, results, c.want)
			continue
		}
		for i, got := range results {
			if status, text, _ := strings.Cut(c.want[i], " "); fmt.Sprint(got.Status) != status || !strings.Contains(got.Text, text) || got.Status != OK && got.Remedy == "" {
				t.Errorf("%q: got %+v, want %q", c.storage, got, c.want[i])
			}
		}
	}
	if got := d.checkCluster(t.Context(), "Proxmox", &config.Proxmox{URL: pve.URL(), Token: "pw@pve!b=wrong"}); len(got) != 1 || !strings.HasSuffix(got[0].Text, "is refused") {
		t.Errorf("a wrong secret: got %+v", got)
	}
}
