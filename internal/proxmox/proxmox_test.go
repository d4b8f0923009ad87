package proxmox_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func permissions(login proxmox.Login) (proxmox.Permissions, error) {
	client, err := proxmox.New(login, &http.Client{Transport: &http.Transport{}})
	if err != nil {
		return nil, err
	}
	return client.Permissions(context.Background())
}

func TestJudge(t *testing.T) {
	node := fake.New(t, "9.0.3")
	plans, applies := proxmox.Use{Plans: true}, proxmox.Use{Applies: true}
	both := proxmox.Use{Plans: true, Applies: true}
	const bpg, telmate = proxmox.BPG, proxmox.Telmate
	// with returns the grants of a reader that has a role on a pool and on the bridges.
	with := func(role string) fake.Grants { return fake.Grants{"/vms": "VM.Audit", "/pool/tf": role, "/sdn": role} }
	without := func(privilege string) fake.Grants { return with(strings.Replace(fake.Writing, privilege, "", 1)) }
	const planning = fake.Reading + " VM.Config.Disk"
	for name, c := range map[string]struct {
		provider proxmox.Provider
		grants   fake.Grants
		version  proxmox.Version
		use      proxmox.Use
		// want has the start of each concern, with "!" before a fatal one and "~" before a notable one.
		want []string
	}{
		"Telmate plans":     {telmate, with(fake.Reading), "9.0.3", plans, nil},
		"bpg plans":         {bpg, with(planning), "9.0.3", plans, []string{"~has VM.Config.Disk"}},
		"bpg only audits":   {bpg, with(fake.Reading), "9.0.3", plans, []string{"lacks VM.Config.Disk"}},
		"Telmate has disks": {telmate, with(planning), "9.0.3", plans, []string{"can change guests"}},
		"bpg applies":       {bpg, with(fake.Writing), "9.0.3", applies, nil},
		"Telmate applies":   {telmate, with(fake.Writing), "9.0.3", applies, []string{"!lacks Sys.Audit on /"}},
		"no agent on 8":     {bpg, without("VM.GuestAgent.Audit"), "8.4.1", applies, nil},
		"no agent on 9":     {bpg, without("VM.GuestAgent.Audit"), "9.0.3", applies, []string{"!lacks VM.GuestAgent"}},
		"no clone":          {bpg, without("VM.Clone"), "9.0.3", applies, []string{"lacks VM.Clone"}},
		"no allocation":     {bpg, without("VM.Allocate"), "9.0.3", applies, []string{"!lacks VM.Allocate"}},
		"no storage":        {bpg, without("Datastore.Audit"), "9.0.3", applies, []string{"lacks Datastore.Audit"}},
		"no bridge on 7":    {bpg, without("SDN.Use"), "7.4.1", applies, nil},
		"separated":         {bpg, nil, "9.0.3", plans, []string{"!has no privilege"}},
		"a writer plans":    {bpg, with(fake.Writing), "9.0.3", both, []string{"can change guests"}},
		"a planner applies": {bpg, with(planning), "9.0.3", both, []string{"can only read", "~has VM.Config.Disk"}},
		"a pool holds no bridge": {
			bpg, fake.Grants{"/pool/tf": fake.Writing}, "8.4.1", applies, []string{"!lacks SDN.Use"},
		},
		"bpg sees only the pool": {
			bpg, fake.Grants{"/pool/tf": planning}, "9.0.3", plans,
			[]string{"lacks VM.Audit on /vms", "~has VM.Config"},
		},
		"on the wrong path": {
			telmate, fake.Grants{"/storage/local": fake.Reading}, "8.4.1", plans, []string{"!lacks VM.Audit"},
		},
		"too broad": {
			bpg, fake.Grants{"/": fake.Writing + " Sys.Modify", "/storage/pbs": "Datastore.Allocate"}, "9.0.3", applies,
			[]string{"has Sys.Modify", "can destroy any guest", "has Datastore.Allocate on /storage/pbs"},
		},
	} {
		login := proxmox.Login{Provider: c.provider, URL: node.URL(), Token: node.AddToken("svc@pve!ci", c.grants)}
		login.Insecure = true
		held, err := permissions(login)
		if err != nil {
			t.Fatal(err)
		}
		concerns := proxmox.EngineToken{Login: login, Use: c.use, Version: c.version, Permissions: held}.Judge()
		if len(concerns) != len(c.want) {
			t.Errorf("%s: got %+v, want %q", name, concerns, c.want)
			continue
		}
		marks := map[proxmox.Severity]string{proxmox.Fatal: "!", proxmox.Notable: "~"}
		for i, got := range concerns {
			unexplained := got.Remedy == "" && got.Severity != proxmox.Notable
			if !strings.HasPrefix(marks[got.Severity]+got.Text, c.want[i]) || unexplained {
				t.Errorf("%s: got %+v, want %q", name, got, c.want[i])
			}
		}
	}
}

func TestLoginsThatFail(t *testing.T) {
	node := fake.New(t, "9.0.3")
	id, secret, _ := strings.Cut(node.AddToken("svc@pve!ci", nil), "=")
	try := func(id, secret, insecure string) error {
		login := proxmox.Logins(map[string]string{
			"PM_API_URL": node.URL() + "/api2/json", "PM_API_TOKEN_ID": id, "PM_API_TOKEN_SECRET": secret,
			"PM_TLS_INSECURE": insecure,
		})[0]
		_, err := permissions(login)
		if strings.Contains(login.Name(), "CANARY") || err != nil && strings.Contains(err.Error(), "CANARY") {
			t.Errorf("the secret shows in %q or %v", login.Name(), err)
		}
		return err
	}
	if err := try(id, secret, "1"); err != nil {
		t.Errorf("a good token: %v", err)
	}
	if err := try(id, "wrong", "1"); !errors.Is(err, proxmox.ErrRefused) {
		t.Errorf("a wrong secret: %v", err)
	}
	if err := try(secret, id, "1"); err == nil || !strings.Contains(err.Error(), "USER@REALM!NAME=SECRET") {
		t.Errorf("id and secret swapped: %v", err)
	}
	if err := try(id, secret, ""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown CA: %v", err)
	}
}

func TestADisksSizeWithoutAUnitIsInBytes(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.Put(fake.Guest{VMID: 100, Config: map[string]string{
		"scsi0": "nfs:100/vm-100-disk-0.raw,size=2G", "scsi1": "nfs:100/vm-100-disk-1.raw,size=5000192",
	}})
	config, err := connect(t, pve, everywhere).Config(t.Context(), cluster.Guest{VMID: 100, Node: "pve01"})
	if err != nil || len(config.Disks) != 2 || config.Disks[0].Bytes != 2<<30 || config.Disks[1].Bytes != 5000192 {
		t.Errorf("got %+v, %v", config, err)
	}
}
